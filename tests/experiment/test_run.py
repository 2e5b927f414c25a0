import json
import multiprocessing
import threading

import pytest

from harnessdoc.proof.experiment.definition import read_experiment
from harnessdoc.proof.experiment.results import as_json, run_experiment
from harnessdoc.proof.measure import measure
from harnessdoc.validation import validate
from simulated import Broken, Failure, Thinking

FULL_REPLY = "word" * 100
FULL_CALL = (100 * 20 + 2 * 4) / 1e6  # On claude-opus-5-5.


def results_of(path, budget=10, **options):
    return as_json(run_experiment(read_experiment(path), budget, **options))


def test_a_cheaper_model_ships_and_a_tight_cap_is_rejected(project, server, run, tmp_path):
    server.respond = lambda request: Thinking("MARKER OK", 20)
    variants = {"haiku": {"model_overrides": {"*": "claude-haiku-4-5"}, "env": {"TOKEN": "MARKER"}}}
    app = "import llm\ndef answer(text):\n    print(text)\n    return llm.ask(text)"
    project(app, cases=80, check="contains", variants=variants | {"tight": {"max_tokens": 10}, "same": None})
    given = set(tmp_path.rglob("*"))
    done = run("harnessdoc", "experiment", "run", "--budget", "1", "--json", input="y\n")
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    validate(results, "experiment-results", "stdout")
    summary = [(each["verdict"], each["cut_off_replies"]) for each in results["variants"]]
    assert summary == [("SHIP", 0), ("REJECT", 80), ("NO CLEAR SAVING", 0)]
    assert results["spent_usd"] == pytest.approx(server.cost_usd())

    folder = tmp_path / results["folder"]
    assert json.loads((folder / "results.json").read_text()) == results
    assert measure([folder / "haiku.jsonl"]).cost_per_success.value == pytest.approx(
        results["variants"][0]["cost_per_success"]
    )
    written = [path.read_bytes() for path in set(tmp_path.rglob("*")) - given if path.is_file()]
    for content in [*written, done.stdout.encode(), done.stderr.encode()]:
        assert b"MARKER" not in content
        assert b"simulated-key" not in content


def test_variants_take_turns_case_by_case(project, server):
    results = results_of(project(cases=2, repeats=2))
    assert "".join(each.body["messages"][0]["content"][-1] for each in server.requests) == "00110011"
    assert [each.model.split("-")[1] for each in server.requests[:4]] == ["opus", "haiku", "haiku", "opus"]
    assert (results["cases"], results["baseline"]["runs"]) == (2, 4)


def test_reading_what_another_variant_cached_is_no_saving(project, server):
    app = """
        import llm
        def answer(text):
            return llm.ask(text + " and so on" * 2000, cache_control={"type": "ephemeral"})
    """
    variants = {"same": None, "haiku": {"model_overrides": {"*": "claude-haiku-4-5"}}}
    results = results_of(project(app, cases=120, variants=variants))
    assert [each["verdict"] for each in results["variants"]] == ["NO CLEAR SAVING", "SHIP"]


def test_a_variant_that_shares_the_applications_cache_of_replies_cannot_ship(project, server):
    server.respond = lambda request: "OK" if "opus" in request.model else "Wrong"
    app = """
        import pathlib, llm
        def answer(text):
            cached = pathlib.Path(__file__).with_name(text)
            if not cached.exists():
                cached.write_text(llm.ask(text))
            return cached.read_text()
    """
    [haiku] = results_of(project(app, cases=120))["variants"]
    assert haiku["verdict"] == "INCONCLUSIVE"
    assert "cache of replies" in haiku["blockers"][0]


@pytest.mark.parametrize("old", ["anthropic/claude-opus-5-5", "claude-opus-5-5", "*"])
def test_models_may_be_named_as_litellm_names_them(old, project, server):
    results_of(project(cases=1, variants={"small": {"model_overrides": {old: "anthropic/claude-haiku-4-5"}}}))
    assert sorted(each.model for each in server.requests) == ["claude-haiku-4-5", "claude-opus-5-5"]


def test_a_call_that_litellm_sends_from_native_code_is_unpriced(project, server):
    app = """
        import os, litellm, llm
        async def answer(text):
            request = llm.request(text, model="anthropic/claude-opus-5-5")
            await litellm.anthropic.messages.acreate(**request, api_base=os.environ["ANTHROPIC_BASE_URL"])
    """
    assert results_of(project(app))["stopped"]["kind"] == "unpriced"
    assert not server.requests


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_no_call_is_made_from_a_process_of_the_applications(method, project, server):
    app = f"""
        import multiprocessing, llm
        def answer(text):
            llm.ask(text)
            return multiprocessing.get_context({method!r}).Pool(1).map(llm.ask, [text] * 4)
    """
    assert "from another process" in results_of(project(app))["stopped"]["reason"]
    assert len(server.requests) == 1


def test_env_is_set_before_the_import_and_kwargs_reach_the_function(project, server):
    app = """
        import os, llm
        MODEL = os.getenv("MODEL", "claude-opus-5-5")
        class Bot:
            def answer(self, text, system="long"):
                yield from llm.ask(text, model=MODEL, system=system)
    """
    variants = {"small": {"env": {"MODEL": "claude-haiku-4-5"}, "kwargs": {"system": "short"}}}
    results = results_of(project(app, cases=1, call="app:Bot.answer", variants=variants))
    sent = [(each.model, each.body["system"]) for each in server.requests]
    assert sent == [("claude-opus-5-5", "long"), ("claude-haiku-4-5", "short")]
    assert results["variants"][0]["success_rate"] == 1


def test_every_sdk_is_overridden_and_billed(project, server):
    app = """
        import anthropic, litellm, openai
        from google import genai
        gemini = genai.Client()
        async def answer(text):
            messages = [{"role": "user", "content": text}]
            await anthropic.AsyncAnthropic().messages.create(model="claude-opus-5-5", max_tokens=9, messages=messages)
            next(openai.OpenAI().chat.completions.create(model="gpt-5", messages=messages, stream=True))
            await litellm.acompletion(model="anthropic/claude-opus-5-5", messages=messages)
            gemini.models.generate_content(model="gemini-2.5-pro", contents=text)
            async for chunk in await gemini.aio.models.generate_content_stream(model="gemini-2.5-pro", contents=text):
                yield chunk.text
    """
    overrides = {"claude-opus-5-5": "claude-haiku-4-5", "gpt-5": "gpt-5-mini", "gemini-2.5-pro": "gemini-2.5-flash"}
    results = results_of(project(app, cases=1, variants={"small": {"model_overrides": overrides}}))
    assert [each.model for each in server.requests[5:]] == [overrides[each.model] for each in server.requests[:5]]
    assert (results["variants"][0]["calls"], results["variants"][0]["success_rate"]) == (5, 1)
    assert (results["spent_usd"], results["unpriced_calls"]) == (pytest.approx(server.cost_usd()), 0)


@pytest.mark.parametrize(
    "app",
    [
        """
        from concurrent.futures import ThreadPoolExecutor
        import llm
        def answer(text):
            return list(ThreadPoolExecutor(50).map(llm.ask, [text] * 200))
        """,
        """
        import asyncio, httpx2, llm
        async def answer(text):
            client = httpx2.AsyncClient(verify=False, timeout=120)
            await asyncio.gather(*(client.post(llm.URL, json=llm.request(text)) for _ in range(200)))
        """,
        """
        import asyncio, httpx2, llm
        async def answer(text):
            client = httpx2.AsyncClient(verify=False, trust_env=False, timeout=120)
            url = llm.URL.replace("127.0.0.1", "localhost")
            threads = [asyncio.to_thread(llm.ask, text) for _ in range(100)]
            await asyncio.gather(*threads, *(client.post(url, json=llm.request(text)) for _ in range(100)))
        """,
        """
        import llm
        def answer(text):
            while True:
                try:
                    llm.ask(text)
                except:
                    pass
        """,
        """
        import anthropic, llm
        client = anthropic.Anthropic()
        def answer(text):
            while True:
                try:
                    client.messages.create(**llm.request(text), stream=True)
                except Exception:
                    pass
        """,
    ],
    ids=[
        "threads",
        "tasks",
        "tasks that need a thread",
        "a loop that swallows everything",
        "an SDK's streams, never read",
    ],
)
def test_the_budget_is_overshot_by_one_call_at_most(app, project, server):
    server.respond, server.delay = lambda request: FULL_REPLY, 0.01
    results = results_of(project(app), budget=0.05)
    assert 0.05 <= server.cost_usd() <= 0.05 + FULL_CALL
    assert (results["stopped"]["kind"], results["unpriced_calls"]) == ("budget", 0)
    assert results["spent_usd"] == pytest.approx(server.cost_usd())


def test_calls_run_side_by_side_while_the_budget_allows(project, server):
    together = threading.Barrier(8, timeout=20)
    server.respond = lambda request: str(together.wait())
    app = """
        from concurrent.futures import ThreadPoolExecutor
        import llm
        def answer(text):
            return len(set(ThreadPoolExecutor(8).map(llm.ask, [text] * 8)))
    """
    assert results_of(project(app, cases=[{"input": "a", "expected": 8}]))["baseline"]["success_rate"] == 1


def test_calls_that_outlive_their_run_stay_within_the_budget(project, server):
    server.respond, server.delay = lambda request: FULL_REPLY, 0.01
    app = """
        import threading, llm
        def keep_asking(text):
            while True:
                llm.ask(text)
        def answer(text):
            threading.Thread(target=keep_asking, args=[text], daemon=True).start()
            return llm.ask(text)
    """
    results = results_of(project(app, cases=100), budget=0.05)
    assert results["spent_usd"] == pytest.approx(server.cost_usd())
    assert 0.05 <= server.cost_usd() <= 0.05 + FULL_CALL


def test_a_stop_keeps_the_results_so_far_but_never_ships(project, server):
    results = results_of(project(cases=200), budget=0.004)
    [haiku] = results["variants"]
    assert 73 <= results["cases"] < 200
    assert (haiku["quality"], haiku["cost"], haiku["verdict"]) == ("PASS", "LOWER", "INCONCLUSIVE")


def test_an_unpriced_model_is_not_called_unless_allowed(project, server, run):
    path = project(variants={"new": {"model_overrides": {"*": "claude-unheard-of"}}})
    done = run("harnessdoc", "experiment", "run", "--budget", "1", "--yes")
    assert done.returncode == 2
    assert "--allow-unpriced" in done.stderr
    assert [each.model for each in server.requests] == ["claude-opus-5-5"]
    [new] = results_of(path, allow_unpriced=True)["variants"]
    assert (new["unpriced_calls"], new["cost"], new["cost_per_success"]) == (3, "UNCLEAR", None)


def test_a_lost_answer_is_unknown_spend(project, server):
    server.script += ["OK", Broken("OK", 2)]
    app = """
        import llm
        def answer(text):
            llm.client.post(llm.URL, json=llm.request(text, stream=True))
            return "OK"
    """
    results = results_of(project(app))
    assert (results["stopped"], results["cases"]) == (None, 3)
    assert "1 call of haiku could not be priced." in results["variants"][0]["blockers"]


def test_a_judge_is_paid_from_the_budget_but_not_changed_or_charged_to_the_variant(project, server):
    app = "from llm import ask as answer\ndef judge(output, expected):\n    return answer(output) == expected"
    results = results_of(project(app, cases=1, check="app:judge"))
    assert [each.model.split("-")[1] for each in server.requests] == ["opus", "opus", "haiku", "opus"]
    assert results["spent_usd"] == pytest.approx(server.cost_usd())
    assert (results["variants"][0]["calls"], results["variants"][0]["success_rate"]) == (1, 1)


def test_replays_stay_out_of_the_applications_own_log(project, server, tmp_path):
    app = f"""
        import harnessdoc, llm
        log = harnessdoc.UsageLogger({str(tmp_path / "own.jsonl")!r})
        def answer(text):
            log.outcome(text, success=True)
            return llm.ask(text)
    """
    assert results_of(project(app))["baseline"]["success_rate"] == 1
    assert not (tmp_path / "own.jsonl").exists()


def test_results_that_cannot_be_saved_are_still_shown(project, server, run):
    app = """
        import pathlib
        from llm import ask as answer
        for folder in pathlib.Path("out").iterdir():
            (folder / "results.json").mkdir(exist_ok=True)
    """
    project(app)
    done = run("harnessdoc", "experiment", "run", "--budget", "1", "--yes", "--json", "--out", "out")
    assert json.loads(done.stdout)["cases"] == 3
    assert "could not be saved" in done.stderr


def test_a_baseline_that_never_passes_points_at_the_check(project, server):
    server.respond = lambda request: "OK."
    assert results_of(project())["baseline"]["notes"][0].startswith("No output passed the check.")


def test_a_check_that_cannot_be_called_stops_the_run_before_it_spends(project, server):
    results = results_of(project("from llm import ask as answer\ndef judge(output): pass", check="app:judge"))
    assert "must take two arguments" in results["stopped"]["reason"]
    assert not server.requests


def test_an_error_fails_its_run_and_its_message_is_not_kept(project, server):
    app = "import llm\ndef answer(text):\n    llm.ask(text)\n    raise ValueError(text)"
    results = results_of(project(app))
    assert results["baseline"]["errors"] == {"ValueError in app:answer": 3}
    assert "MARKER" not in json.dumps(results)


@pytest.mark.parametrize(
    ("app", "settings", "reason"),
    [
        ("import absent", {}, "No module named 'absent'"),
        ("def answer(text): pass", {"variants": {"odd": {"kwargs": {"size": 1}}}}, "odd: the case on line 1"),
        ("import os, llm\ndef answer(text): os.wait() if os.fork() else llm.ask(text)", {}, "from another process"),
        ("import os\ndef answer(text): os._exit(7)", {}, "ended with status 7"),
        ("def answer(text): pass\ndef judge(a, b): pass", {"check": "app:judge"}, "not True or False"),
        (
            "from llm import ask as answer",
            {"cases": 50},
            "HTTPStatusError in llm:ask, HTTP 401); see that the provider's key",
        ),
        (
            "import llm\ndef answer(text):\n    while True: llm.client.post(llm.URL, json=llm.request(text))",
            {},
            "100 calls in a row failed",
        ),
        (
            "import llm, urllib.request\ndef answer(text): urllib.request.urlopen(llm.URL, b'{}')",
            {},
            "does not go through httpx",
        ),
    ],
    ids=["import", "arguments", "fork", "crash", "check", "key", "endless failures", "urllib"],
)
def test_a_run_that_cannot_work_stops_and_says_why(app, settings, reason, project, server):
    server.respond = lambda request: Failure(401)
    assert reason in results_of(project(app, **settings))["stopped"]["reason"]


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_nothing_runs_without_a_yes(answer, project, server, run, tmp_path):
    project("open('imported', 'w')")
    done = run("harnessdoc", "experiment", "run", "--budget", "1", input=answer)
    assert (done.returncode, done.stdout) == (2, "")
    assert "6 runs" in done.stderr
    assert not (tmp_path / "imported").exists()
