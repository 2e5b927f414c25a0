"""The hook points, what passes through them, and how a step is refused.

A control is any object with methods named after hooks. Each takes the run and a value, and returns a replacement for
the value, or None. If it raises, the step is blocked.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from harnessdoc.runtime.calls import Call, Stop
from harnessdoc.runtime.replies import Json

HOOKS = (
    *("run_start", "input", "route", "retrieved", "before_model", "chunk", "after_model"),
    *("before_tool", "approval", "after_tool", "output", "error", "run_end"),
)


class Chunk(NamedTuple):
    call: Call
    events: list[Json]  # In the provider's format. A control may hold some back until a later chunk.
    last: bool


@dataclass
class ToolCall:
    name: str
    arguments: dict[str, Any]
    needs_approval: bool = False
    approved: bool = False
    result: Any = None


class Blocked(Stop):
    """A control refused a step. The message holds nothing of the conversation."""


class BudgetExceeded(Blocked):
    pass


class DoomLoop(Blocked):
    pass


class Escalated(Blocked):
    """No reply passed its checks. The attributes hold content, for whoever takes over."""

    text = ""
    reason = ""


class ToolRefused(Exception):
    """The tool did not run. This is an ordinary error, which the application may pass on to the model."""
