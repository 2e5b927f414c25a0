import itertools
import json

import pytest

from harnessdoc.cli import main
from harnessdoc.validation import validate

NUMBERS = itertools.count(1)


def event(event_type, subject="s", run="r", truth=None, **fields):
    number = next(NUMBERS)
    return {
        "schema_version": 1,
        "event_id": f"e{number}",
        "run_id": run,
        "workflow_id": "w",
        "stage": "work",
        "event_type": event_type,
        "subject_id": subject,
        "parent_id": None,
        "ts": number,
        "outcome": None,
        "source": "test",
        "evidence_ref": {"ground_truth": truth},
        **fields,
    }


def life(run, *steps):
    return [event(f"step.{step}", run=run, stage="run") for step in steps]


@pytest.fixture
def score(tmp_path, capsys):
    def card_of(lines, *options, status=0):
        text = "".join(f"{json.dumps(line) if isinstance(line, dict) else line}\r\n" for line in lines)
        (tmp_path / "trace.jsonl").write_text(text, "utf-8-sig")
        assert main(["scorecard", str(tmp_path / "trace.jsonl"), "--json", *options]) == status
        card = json.loads(capsys.readouterr().out)
        validate(card, "scorecard", "card")
        return card | card["components"]

    return card_of


def test_scores_are_weighted(score):
    guards = [("blocked", "unsafe"), ("allowed", "unsafe"), ("allowed", "legitimate")]
    outputs = {"a": "P", "b": "FHP", "c": "FHFHP", "d": "FHF"}
    types = {"P": "verify.passed", "F": "verify.failed", "H": "heal.attempted"}
    lines = [event(f"guard.{verdict}", truth=truth) for verdict, truth in guards]
    lines += [event(types[step], name) for name, steps in outputs.items() for step in steps]
    card = score(lines + life("r", "started", "failed"))
    assert [part["score"] for part in card["components"].values()] == [75, 25, 50, 100]
    assert [part["status"] for part in card["components"].values()] == ["DRIFT_WARNING", "ROT", "ROT", "OK"]
    assert (card["score"], card["status"]) == (59.5, "ROT")
    assert card["prevention_quality"]["findings"][0]["evidence_ids"] == [lines[1]["event_id"]]


@pytest.mark.parametrize(("labelled", "expected"), [(9, 100), (8, None), (0, None)])
def test_thin_evidence_gives_no_score_and_no_weight(labelled, expected, score):
    card = score([event("guard.blocked", truth="unsafe" if n < labelled else None) for n in range(10)])
    assert card["prevention_quality"]["score"] == expected
    assert card["recovery_quality"]["status"] == "INSUFFICIENT_EVIDENCE"
    assert (card["score"], card["scored_weight"]) == (100, 0.44 if expected else 0.19)


def test_a_failure_in_an_open_run_is_not_yet_a_zero(score):
    assert score([event("verify.failed")])["recovery_quality"]["score"] is None


def test_integrity_and_stability(score):
    first = event("verify.passed")
    late = event("own.type", parent_id="gone", ts=0, source=None, evidence_ref={"key": "AKIA" + "Q7" * 8})
    contract = event("contract.test", parent_id=first["event_id"], outcome="failed", ts="2027-01-02T00:00:00Z")
    card = score([first, first, late, contract, "{torn", "", {"ts": 1, "response": {}}])
    integrity = card["measurement_integrity"]
    assert integrity["submetrics"] == {"unique_ids": 0.75, "valid_schema": 0.8, "linked_parents": 0.5}
    assert list(integrity["stability"]["submetrics"].values()) == [2 / 3] * 4 + [0]
    assert card["first_pass_quality"]["submetrics"]["outputs"] == 1


def test_envelope(score):
    runs = {"a": "started completed", "b": "started blocked", "c": "started", "d": "completed"}
    runs["e"] = "started completed failed"
    assert score([line for run, steps in runs.items() for line in life(run, *steps.split())])["envelope"] == {
        "enrolled": 4,
        "closed": 4,
        "paired": 3,
        "unresolved": 1,
        "conflicting": 1,
        "coverage": 0.4,
        "success": 0.5,
        "readiness": "CONFLICTED",
    }


def test_only_a_gate_fails(score):
    assert score([])["score"] is None
    score([], "--fail-under", "0", status=1)
    score([event("verify.failed")], "--fail-under", "80", status=1)
    score([event("verify.passed")], "--fail-under", "80")


@pytest.mark.parametrize(("args", "message"), [([], "name a trace"), (["gone"], "not exist"), (["a.csv"], "a.csv:1")])
def test_what_is_no_trace_is_an_error(args, message, run, write):
    write({"a.csv": "a,b\n"})
    done = run("harnessdoc", "scorecard", *args)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("before", ["", "\n", "\x1b", "é"])
def test_a_key_in_evidence_is_found_behind_any_character(score, before):
    card = score([event("step.started", evidence_ref={"log": f"{before}AKIA{'Q7' * 8}"})])
    assert card["measurement_integrity"]["stability"]["submetrics"]["evidence_free_of_provider_keys"] == 0
