"""A run's events as JSON Lines, and its OpenTelemetry spans. Only names, ids and counts are given to either."""

import itertools
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Any

from harnessdoc import __version__
from harnessdoc.log import UsageLogger
from harnessdoc.runtime.harness.hooks import Blocked, ToolRefused

SCHEMA_VERSION = 1


class Trace:
    def __init__(self, logger: UsageLogger | None, workflow: str) -> None:
        self.run_id = os.urandom(12).hex()
        self.root: str | None = None  # The event that started the run.
        self.root_span: Any = None
        self._logger, self._workflow = logger, workflow
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        # An application that has set OpenTelemetry up has imported it.
        self._otel: Any = sys.modules.get("opentelemetry.trace")

    def new_id(self) -> str:
        return f"{self.run_id}-{next(self._numbers)}"

    def write(
        self,
        stage: str,
        event_type: str,
        subject: str | None = None,
        *,
        source: str = "harnessdoc",
        outcome: str | None = None,
        parent: str | None = None,
        beside: Mapping[str, object] | None = None,
        **evidence: object,
    ) -> str:
        """Returns the event's id. `beside` holds the keys that `measure` reads."""
        if self.root_span and self.root_span.is_recording() and stage != "run":
            self.root_span.add_event(event_type, {"stage": stage, "source": source})
        with self._lock:  # So that a run's times never go back.
            event_id = self.new_id()
            if self._logger:
                event = {
                    "schema_version": SCHEMA_VERSION,
                    "event_id": event_id,
                    "run_id": self.run_id,
                    "workflow_id": self._workflow,
                    "stage": stage,
                    "event_type": event_type,
                    "subject_id": subject or self.run_id,
                    "parent_id": parent or self.root,
                    "ts": datetime.now(UTC).isoformat(timespec="microseconds"),
                    "outcome": outcome or event_type.partition(".")[2],
                    "source": source,
                    "evidence_ref": evidence,
                }
                self._logger.write({**(beside or {}), **event})
        return event_id

    def start_span(self, operation: str, name: str, attributes: Mapping[str, object]) -> Any:
        """None unless OpenTelemetry is recording."""
        if self._otel is None:
            return None
        span = self._otel.get_tracer("harnessdoc", __version__).start_span(
            f"{operation} {name}",
            kind=self._otel.SpanKind["INTERNAL" if operation in ("invoke_agent", "execute_tool") else "CLIENT"],
            attributes={"gen_ai.operation.name": operation, **attributes},
        )
        return span if span.is_recording() else None

    def inside(self, span: Any) -> Any:
        if span is None:
            return nullcontext()
        # By default it would record an exception's message, which may quote the conversation.
        return self._otel.use_span(span, record_exception=False, set_status_on_exception=False)

    def end_span(self, span: Any, failure: str | None) -> None:
        if span is not None:
            if failure:
                span.set_attribute("error.type", failure)
                span.set_status(self._otel.StatusCode.ERROR)
            span.end()


def ending(error: BaseException | None) -> tuple[str, str | None]:
    """The type of the event that ends a step, and all that is recorded of its error."""
    if error is None:
        return "step.completed", None
    return "step.blocked" if isinstance(error, (Blocked, ToolRefused)) else "step.failed", type(error).__name__
