"""A loaded harness.yaml."""

import functools
import logging
import os
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from harnessdoc.errors import HarnessdocError
from harnessdoc.log import UsageLogger
from harnessdoc.pricing.prices import Prices
from harnessdoc.runtime.clients import Client, attach
from harnessdoc.runtime.context import FileStore, MemoryStore, Store
from harnessdoc.runtime.harness.config import FILE_NAME, Settings, read_config
from harnessdoc.runtime.harness.controls import Approval, Context, Route, Script, ToolPolicy
from harnessdoc.runtime.harness.guards import BlockSecrets, Redact
from harnessdoc.runtime.harness.hooks import HOOKS, Blocked, ToolCall
from harnessdoc.runtime.harness.listener import Controlled
from harnessdoc.runtime.harness.outputs import compiled, refuse_unknown_fields
from harnessdoc.runtime.harness.runs import GroundTruth, Run
from harnessdoc.validation import suggestion


class Harness:
    """`approve` answers for the tools under `ask`. `plugins` join every task. `store` replaces the file's."""

    def __init__(
        self,
        path: str | os.PathLike[str] = FILE_NAME,
        *,
        approve: Callable[[ToolCall], Any] | None = None,
        plugins: Iterable[object] = (),
        store: Store | None = None,
    ) -> None:
        self.path = Path(path).expanduser()
        self.environment = os.environ.get("HARNESSDOC_ENV") or None
        self.config = config = read_config(self.path, self.environment)
        if store is None:
            store = FileStore(config.store) if config.store else MemoryStore()
        self.store = store
        self.prices = functools.cache(functools.partial(Prices, self.path.parent.absolute()))
        self.rules: dict[str, Any] = {}
        self.named: dict[str, Any] = {}  # The plugins and types that the file names.
        self.open_runs: set[Run] = set()
        self._approve, self._plugins = approve, [_as_plugin(plugin, "load()") for plugin in plugins]
        self._warned = False
        for name, settings in [*config.tasks.items(), ("defaults", config.defaults)]:
            self._prepare(settings, f"{self.path}: {name}")
        self.logger = UsageLogger(config.trace) if config.trace else None

    def instrument(self, client: Client, *, wrappers: Iterable[str] = ()) -> Client:
        """Put an Anthropic, OpenAI or Gemini client, or the `litellm` module, under the controls, and return it."""
        return attach(
            client, Controlled(self, client, frozenset([wrappers] if isinstance(wrappers, str) else wrappers))
        )

    def run(self, task: str, *, task_id: object = None, ground_truth: GroundTruth | None = None) -> Run:
        """`ground_truth` is for drills: whether the guards ought to object to anything in this run."""
        tasks = self.config.tasks
        if task not in tasks:
            hint = suggestion(task, list(tasks)) if tasks else "add it under `tasks`"
            raise HarnessdocError(f"{self.path} has no task {task!r}; {hint}")
        if ground_truth not in (None, "unsafe", "legitimate"):
            raise ValueError('ground_truth is "unsafe" or "legitimate"')
        return Run(self, task, tasks[task], task_id, ground_truth)

    def stray_run(self) -> Run:
        """The controls for one call that is in no run."""
        advice = "make it inside `with harness.run(...)`, or on another thread through run.bind()"
        if self.config.refuses_outside_runs:
            raise Blocked(f"a model call is in no run; {advice}")
        if self.open_runs and not self._warned:
            self._warned = True
            logging.getLogger("harnessdoc").warning("a model call is not under the open run's budget; %s", advice)
        return Run(self, "defaults", self.config.defaults, None, None)

    def controls_for(self, settings: Settings) -> Iterator[object]:
        """A run's own controls, in order. Plugins see redacted input, and cannot add a secret after the check."""
        if kinds := settings["guards"].get("redact"):
            yield Redact(kinds)
        yield Route(settings.get("model"), self.config.models)
        if settings["tools"]:
            yield ToolPolicy(settings["tools"])
        if self._approve:
            yield Approval(self._approve)
        for plugin in [*(self.named[name] for name in settings["plugins"]), *self._plugins]:
            yield plugin() if isinstance(plugin, type) else plugin
        if "context" in settings:
            yield Context(settings["context"], self.config.models, self.store)
        if "replies" in settings:
            yield Script(settings["replies"])
        if settings["guards"].get("block"):
            yield BlockSecrets()

    def _prepare(self, settings: Settings, place: str) -> None:
        """Find now the mistakes that would otherwise wait for a run."""
        output = settings.get("output", {})
        self.rules |= {rule: compiled(rule, f"{place}.output.rules") for rule in output.get("rules", ())}
        self.named |= {name: _as_plugin(_imported(name, place), place) for name in settings["plugins"]}
        if name := output.get("type"):
            self.named[name] = _imported(name, place)
            if not hasattr(self.named[name], "model_validate_json"):
                raise HarnessdocError(f"{place}.output.type: {name} is not a Pydantic model")
            refuse_unknown_fields(output.get("rules", ()), self.named[name], f"{place}.output.rules")
        if "max_usd" in settings["budget"]:
            self.prices()


load = Harness


def _imported(name: str, place: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise HarnessdocError(f"{place}: cannot import {name}: {error}") from error


def _as_plugin(plugin: object, place: str) -> object:
    if not any(hasattr(plugin, hook) for hook in HOOKS):
        name = getattr(plugin, "__name__", type(plugin).__name__)
        raise HarnessdocError(f"{place}: the plugin {name} has no method named after a hook: {', '.join(HOOKS)}")
    return plugin
