"""Run-time controls, declared in harness.yaml."""

from harnessdoc.runtime.harness.hooks import (
    HOOKS,
    Blocked,
    BudgetExceeded,
    Chunk,
    DoomLoop,
    Escalated,
    ToolCall,
    ToolRefused,
)
from harnessdoc.runtime.harness.loading import Harness, load
from harnessdoc.runtime.harness.runs import Run

__all__ = [
    "HOOKS",
    "Blocked",
    "BudgetExceeded",
    "Chunk",
    "DoomLoop",
    "Escalated",
    "Harness",
    "Run",
    "ToolCall",
    "ToolRefused",
    "load",
]
