"""The tools. Each docstring is what an agent reads."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from harnessdoc.errors import HarnessdocError
from harnessdoc.mcp_server.commands import Answer, options, run_command
from harnessdoc.mcp_server.confinement import Confinement
from harnessdoc.mcp_server.paging import page, shortened
from harnessdoc.proof import goals as goals_file
from harnessdoc.proof import guard
from harnessdoc.proof.experiment.definition import FILE_NAME as EXPERIMENT_FILE
from harnessdoc.proof.report.render import SUFFIXES

Document = dict[str, Any]
Offset = Annotated[int, Field(ge=0, description="`page.next_offset` of the last result, to get the next page")]
Count = Annotated[int, Field(ge=0)]
Logs = Annotated[list[str] | None, Field(description="Usage logs, as files or folders")]
Outcomes = Annotated[str | None, Field(description="A CSV file with the columns task_id and success")]
Rules = Annotated[list[str] | None, Field(description="Only these rules, such as HD001")]
_RESULTS_FOLDER = ".harnessdoc/experiments"


class Tools:
    def __init__(self, project: Confinement) -> None:
        self._project = project

    async def scan(self, path: str = ".", select: Rules = None, logs: Logs = None, offset: Offset = 0) -> Document:
        """List every call to a model and every finding, those in the baseline too. No project code is run.

        With `logs`, the models seen there fill in those that the code leaves open.
        """
        given = options(select=select, logs=self._project.logs(logs or ()))
        return page((await self._run("scan", "--json", *given, path=path)).document, offset)

    async def check(self, path: str = ".", select: Rules = None, offset: Offset = 0) -> Document:
        """Run the gate that the commit hook runs: the findings that are not in the baseline. Use it after each edit."""
        answer = await self._run("check", *options(output_format="json", select=select), path=path)
        return page({"passed": answer.status == 0, **answer.document}, offset)

    async def explain_rule(self, rule: Annotated[str, Field(pattern=r"^\w[\w-]*$")]) -> str:
        """Describe a rule, given as HD001 or volatile-prefix: what it finds, why that costs money, and the cure."""
        return (await self._run("explain", rule)).text

    async def price(
        self,
        model: str,
        input_tokens: Annotated[Count, Field(description="Those that are neither read from a cache nor written")] = 0,
        output_tokens: Count = 0,
        cache_read_tokens: Count = 0,
        cache_write_tokens: Count = 0,
        ttl: Literal["5m", "30m", "1h", "12h"] | None = None,
        tier: Annotated[str | None, Field(description="batch, flex or priority, say")] = None,
        on: Annotated[str | None, Field(description="A UTC day, as YYYY-MM-DD. The default is today")] = None,
    ) -> Document:
        """Price one request in dollars. A model with no known price is an error: never guess one."""
        tokens = {"in": input_tokens, "out": output_tokens}
        given = options(
            **tokens, cache_read=cache_read_tokens, cache_write=cache_write_tokens, ttl=ttl, tier=tier, on=on
        )
        return (await self._run("cost", "--json", *given, "--", model)).document

    async def measure(
        self, logs: Logs = None, outcomes: Outcomes = None, savings: bool = False, offset: Offset = 0
    ) -> Document:
        """Price usage logs (by default, the goals'): spend by model, site and day, and cost per successful task.

        Dollars leave out `unpriced` requests. With `savings`, each finding gets an estimate of what a fix would save.
        """
        paths = self._project.logs(logs or self._goals().logs)
        if not paths:
            raise HarnessdocError("name the logs, or set `logs` with write_goals")
        given = options(outcomes=self._optional(outcomes), scan="." if savings else None)
        return page((await self._run("measure", "--json", *given, *paths)).document, offset)

    async def compare(
        self,
        before: Annotated[list[str], Field(min_length=1, description="Logs from before the change")],
        after: Annotated[list[str], Field(min_length=1, description="Logs from after it")],
        outcomes: Outcomes = None,
        before_outcomes: Annotated[str | None, Field(description="The same, for `before` alone")] = None,
        after_outcomes: Annotated[str | None, Field(description="The same, for `after` alone")] = None,
        max_drop: Annotated[float | None, Field(description="In percentage points. The default is the goals'")] = None,
    ) -> Document:
        """Judge whether a change made each successful task cheaper. Only the verdict SHIP shows that it did."""
        given = options(
            before=self._project.logs(before),
            after=self._project.logs(after),
            outcomes=self._optional(outcomes),
            before_outcomes=self._optional(before_outcomes),
            after_outcomes=self._optional(after_outcomes),
            max_drop=max_drop,
        )
        return (await self._run("compare", "--json", *given)).document

    async def read_goals(self) -> Document:
        """Read what the user said the application is for and may cost. If `exists` is false, ask them."""
        return {"exists": (self._project.root / goals_file.FILE_NAME).exists(), "goals": self._goals()._asdict()}

    async def write_goals(self, goals: Document) -> Document:
        """Save the user's goals. Keys that are left out keep their values, and null unsets one.

        Keys: app, success (what makes a task a success), task_key, monthly_tasks, max_success_rate_drop (percentage
        points), target_cost_per_success (dollars), and the lists priorities, constraints and logs.
        """
        given = goals_file.parse_goals(goals, "goals")
        for path in given.logs:
            self._project.inside(path)
        changes = {key: value for key, value in given._asdict().items() if key in goals}
        goals_file.write_goals(self._project.root, self._goals()._replace(**changes))
        return await self.read_goals()

    async def write_report(
        self, logs: Logs = None, outcomes: Outcomes = None, format: Literal["markdown", "html"] = "markdown"
    ) -> Document:
        """Write the report that ranks the findings by estimated dollars a month. By default it uses the goals' logs."""
        file = f"harnessdoc-report.{SUFFIXES[format]}"
        self._project.inside(file)
        paths = self._project.logs(logs or self._goals().logs)
        given = options(logs=paths, outcomes=self._optional(outcomes), format=format, output=file)
        answer = await self._run("report", *given)
        return {"file": file, "summary": answer.text.strip(), "messages": answer.notes}

    async def scaffold_guard(
        self,
        function: Annotated[str, Field(description="func, pkg.mod:func, pkg/mod.py:Class.func or FILE:LINE")],
        name: Annotated[str | None, Field(description="What to call the two files")] = None,
    ) -> str:
        """Write a pytest eval and an empty cases file for a function that calls a model. Nothing is overwritten."""
        file = function.rpartition(":")[0] or "."
        self._project.check_settings(file)
        self._project.inside(self._project.root_of(file) / guard.FOLDER)
        return (await run_command(self._project.root, "guard", "scaffold", *options(name=name), "--", function)).text

    async def plan_experiment(self, file: str = EXPERIMENT_FILE) -> Document:
        """Give an experiment's runs, estimated cost and warnings. It calls no model. Show the result to the user."""
        self._project.experiment(file)
        return (await self._run("experiment", "plan", "--json", path=file)).document

    async def run_experiment(
        self,
        file: str = EXPERIMENT_FILE,
        budget_usd: Annotated[float | None, Field(strict=True, description="The cap that the user set")] = None,
        user_approved: Annotated[
            StrictBool, Field(description="The user saw the plan and agreed to this budget")
        ] = False,
    ) -> Document:
        """Replay an experiment's cases through the project's code. This calls real models and spends the user's money.

        Show the user the result of plan_experiment first, and ask them for a budget. Each run needs its own approval.
        """
        if not user_approved or budget_usd is None:
            raise HarnessdocError(
                "nothing was run: show the user the plan, and pass user_approved=true and budget_usd if they agree"
            )
        folder = self._project.inside(self._project.experiment(file).root / _RESULTS_FOLDER)
        given = options(budget=budget_usd, out=folder)
        results = (await self._run("experiment", "run", "--json", "--yes", *given, path=file)).document
        return results | {"variants": list(map(shortened, results["variants"]))}

    async def _run(self, *arguments: str, path: str | None = None) -> Answer:
        paths = [] if path is None else [self._project.argument(path)]
        self._project.check_settings(*paths)
        return await run_command(self._project.root, *arguments, *paths)

    def _goals(self) -> goals_file.Goals:
        self._project.inside(goals_file.FILE_NAME)
        return goals_file.read_goals(self._project.root)

    def _optional(self, path: str | None) -> str | None:
        return None if path is None else self._project.argument(path)
