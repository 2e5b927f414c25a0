"""The whole scorecard, as in scorecard.schema.json."""

from typing import Any

from harnessdoc.proof.scorecard import components
from harnessdoc.proof.scorecard.components import LEAST_COVERAGE, grouped, share, status_of
from harnessdoc.proof.scorecard.events import Event, Trace

_ENDINGS = {"step.completed", "step.failed", "step.blocked"}


def scorecard(trace: Trace) -> dict[str, Any]:
    copies = grouped(trace.events, lambda event: event.event_id).values()
    events, repeated = [each[0] for each in copies], [event for each in copies for event in each[1:]]
    lives = grouped((event for event in events if event.stage == "run"), lambda event: event.run_id)
    endings = {run: ends for run, life in lives.items() if (ends := {event.event_type for event in life} & _ENDINGS)}
    parts = {
        "prevention_quality": {"weight": 0.25} | components.prevention(events),
        "first_pass_quality": {"weight": 0.25} | components.first_pass(events),
        "recovery_quality": {"weight": 0.31} | components.recovery(events, set(endings)),
        "measurement_integrity": {"weight": 0.19} | components.integrity(events, repeated, trace.invalid),
    }
    scored = [part for part in parts.values() if part["score"] is not None]
    weight = sum(part["weight"] for part in scored)
    score = round(sum(part["weight"] * part["score"] for part in scored) / weight, 2) if scored else None
    return {
        "version": 1,
        "score": score,
        "status": status_of(score),
        "scored_weight": round(weight, 2),
        "events": len(events),
        "components": parts,
        "envelope": _envelope(lives, endings),
    }


def _envelope(lives: dict[str, list[Event]], endings: dict[str, set[str]]) -> dict[str, Any]:
    enrolled = {run for run, life in lives.items() if any(event.event_type == "step.started" for event in life)}
    conflicting = {run for run, ends in endings.items() if len(ends) > 1}
    paired = enrolled & endings.keys()
    settled = paired - conflicting
    coverage = share(len(settled), len(enrolled | endings.keys()))
    if coverage is None:
        readiness = "NO_RUNS"
    else:
        readiness = "CONFLICTED" if conflicting else "READY" if coverage >= LEAST_COVERAGE else "INCOMPLETE"
    return {
        "enrolled": len(enrolled),
        "closed": len(endings),
        "paired": len(paired),
        "unresolved": len(enrolled - paired),
        "conflicting": len(conflicting),
        "coverage": coverage,
        "success": share(sum(endings[run] == {"step.completed"} for run in settled), len(settled)),
        "readiness": readiness,
    }
