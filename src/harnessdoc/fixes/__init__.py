"""Text edits that cure findings."""

from harnessdoc.fixes.edits import edited
from harnessdoc.fixes.verify import fixes_for

__all__ = ["edited", "fixes_for"]
