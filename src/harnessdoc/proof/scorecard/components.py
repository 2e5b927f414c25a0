"""Each component's score, and the evidence for it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import Any

from harnessdoc.proof.scorecard.events import Event
from harnessdoc.secret_patterns import SECRET

Part = dict[str, Any]
LEAST_COVERAGE = 0.9
MOST_IDS = 100  # In one list. All are counted.
NO_EVIDENCE = "INSUFFICIENT_EVIDENCE"
_CHECKS = ("verify.passed", "verify.failed")
_PORTABLE = {
    *("guard.blocked", "guard.allowed", "write.observed", *_CHECKS, "heal.attempted", "contract.test"),
    *("step.started", "step.completed", "step.failed", "step.blocked"),
}
_PROVIDER_FIELDS = {"tool_use_id", "tool_call_id", "stop_reason", "finish_reason", "api_key", "authorization"}
_PROVIDER_PREFIXES = ("anthropic", "claude", "openai", "codex", "gemini", "bedrock")
_find_secret = lru_cache(maxsize=1024)(SECRET.search)  # Most events repeat another's evidence.


def status_of(score: float | None) -> str:
    return NO_EVIDENCE if score is None else "OK" if score >= 80 else "DRIFT_WARNING" if score >= 60 else "ROT"


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def grouped(events: Iterable[Event], key: Callable[[Event], Any]) -> dict[Any, list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return dict(groups)


def prevention(events: list[Event]) -> Part:
    decisions = _of_type(events, "guard.blocked", "guard.allowed")
    by_label = grouped(decisions, lambda event: event.ground_truth)
    unsafe, legitimate = by_label.get("unsafe", []), by_label.get("legitimate", [])
    missed, hindered = _of_type(unsafe, "guard.allowed"), _of_type(legitimate, "guard.blocked")
    rates = {"unsafe_blocked": _clean(missed, unsafe), "legitimate_allowed": _clean(hindered, legitimate)}
    findings = {
        "unsafe steps were allowed": missed,
        "legitimate steps were blocked": hindered,
        "decisions have no ground_truth": by_label.get(None, []),
    }
    coverage = share(len(unsafe) + len(legitimate), len(decisions))
    return _part(_mean(rates.values()), coverage, rates | {"decisions": len(decisions)}, decisions, findings)


def first_pass(events: list[Event]) -> Part:
    outputs = _by_subject(_of_type(events, "write.observed", *_CHECKS))
    firsts = [checks[0] for output in outputs if (checks := _of_type(output, *_CHECKS))]
    failed = _of_type(firsts, "verify.failed")
    findings = {
        "outputs failed their first check": failed,
        "outputs were never checked": [output[0] for output in outputs if not _of_type(output, *_CHECKS)],
    }
    counts = {"outputs": len(outputs), "checked": len(firsts), "passed_first": len(firsts) - len(failed)}
    return _part(_clean(failed, firsts), share(len(firsts), len(outputs)), counts, firsts, findings)


def recovery(events: list[Event], closed_runs: set[str]) -> Part:
    """A failure scores 1 / the rounds until its check passed, or 0 if its run ended first."""
    recovered: list[tuple[Event, int]] = []
    abandoned: list[Event] = []
    pending: list[Event] = []
    for output in _by_subject(_of_type(events, "heal.attempted", *_CHECKS)):
        failures: list[Event] = []
        repairs = 0
        for event in output:
            if event.event_type == "verify.failed":
                failures.append(event)
            elif event.event_type == "heal.attempted":
                repairs += bool(failures)
            elif failures:
                recovered.append((failures[0], repairs or len(failures)))
                failures, repairs = [], 0
        if failures:
            (abandoned if failures[0].run_id in closed_runs else pending).append(failures[0])
    known = [failure for failure, _ in recovered] + abandoned
    counts = {
        "failures": len(known) + len(pending),
        "recovered": len(recovered),
        "mean_rounds": _mean(rounds for _, rounds in recovered),
    }
    findings = {
        "failures were never repaired": abandoned,
        "failures took more than one round": [failure for failure, rounds in recovered if rounds > 1],
        "failures are in runs that have not ended": pending,
    }
    score = _mean([*(1 / rounds for _, rounds in recovered), *[0] * len(abandoned)])
    return _part(score, share(len(known), len(known) + len(pending)), counts, known, findings)


def integrity(events: list[Event], repeated: list[Event], invalid: list[tuple[str, str]]) -> Part:
    ids, written = {event.event_id for event in events}, [*events, *repeated]
    children = [event for event in events if event.parent_id]
    orphans = [event for event in children if event.parent_id not in ids or event.parent_id == event.event_id]
    rates = {
        "unique_ids": _clean(repeated, written),
        "valid_schema": _clean(invalid, [*written, *invalid]),
        "linked_parents": _clean(orphans, children),
    }
    findings: dict[str, Sequence[Event | str]] = {
        "events repeat an id": repeated,
        "lines are not valid events": [place for place, _ in invalid],
        "events name a parent that is not in the trace": orphans,
    }
    part = _part(_mean(rates.values()), float(bool(events)), rates, events, findings)
    return part | {"stability": _stability(events)}


def _stability(events: list[Event]) -> Part:
    runs = grouped(events, lambda event: event.run_id).values()
    contracts = _of_type(events, "contract.test")
    faults = {
        "identity_recorded": (
            "events lack a workflow_id or a source",
            [event for event in events if not (event.workflow_id and event.source)],
        ),
        "timestamps_monotonic": (
            "events are dated before the one ahead of them in their run",
            [b for run in runs for a, b in pairwise(run) if float(b.ts) < float(a.ts)],
        ),
        "evidence_free_of_provider_keys": (
            "events have a provider's API key or field names in their evidence",
            [event for event in events if event.evidence_ref and _has_provider_key(event.evidence_ref)],
        ),
        "event_types_portable": (
            "events are of a type that is not portable",
            [event for event in events if event.event_type not in _PORTABLE],
        ),
    }
    failed = [event for event in contracts if event.outcome not in ("passed", "pass")]
    rates = {name: _clean(bad, events) for name, (_, bad) in faults.items()}
    rates["contract_tests_passing"] = _clean(failed, contracts)
    findings = dict(faults.values()) | {"contract tests did not pass": failed}
    return _part(_mean(rates.values()), float(bool(events)), rates, events, findings)


def _has_provider_key(evidence: dict[str, Any]) -> bool:
    names = map(str.lower, evidence)
    has_field = any(name in _PROVIDER_FIELDS or name.startswith(_PROVIDER_PREFIXES) for name in names)
    return has_field or bool(_find_secret(json.dumps(evidence)))


def _part(
    rate: float | None,
    coverage: float | None,
    submetrics: Mapping[str, float | None],
    evidence: Sequence[Event],
    findings: Mapping[str, Sequence[Event | str]],
) -> Part:
    score = None if rate is None or (coverage or 0) < LEAST_COVERAGE else round(100 * rate, 2)
    return {
        "score": score,
        "status": status_of(score),
        "coverage": coverage or 0.0,
        "submetrics": submetrics,
        "evidence_ids": _ids(evidence),
        "findings": [
            {"message": message, "count": len(found), "evidence_ids": _ids(found)}
            for message, found in findings.items()
            if found
        ],
    }


def _ids(evidence: Sequence[Event | str]) -> list[str]:
    return [each if isinstance(each, str) else each.event_id for each in evidence[:MOST_IDS]]


def _of_type(events: list[Event], *types: str) -> list[Event]:
    return [event for event in events if event.event_type in types]


def _by_subject(events: list[Event]) -> list[list[Event]]:
    in_order = sorted(events, key=lambda event: event.ts)
    return list(grouped(in_order, lambda event: (event.run_id, event.subject_id)).values())


def _clean(bad: Sequence[object], everything: Sequence[object]) -> float | None:
    return share(len(everything) - len(bad), len(everything))


def _mean(rates: Iterable[float | None]) -> float | None:
    known = [rate for rate in rates if rate is not None]
    return fmean(known) if known else None
