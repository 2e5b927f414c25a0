"""The stretch of time that logs cover, and whether it says anything about a month."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from harnessdoc.proof.spend import DAY
from harnessdoc.usage.table import Integers

_LEAST_DATED_SHARE = 0.95
_LONGEST_SILENCE = 7 * DAY


class Window(NamedTuple):
    first: datetime
    last: datetime
    days: float  # From the first request to the last, and the pause that a day usually has.
    too_thin: str | None  # Why spend cannot be scaled to 30 days.


def window_of(times: Integers) -> Window | None:
    """None if no request has a time."""
    dated = np.sort(times[times != 0])
    if not len(dated):
        return None
    span = float(dated[-1] - dated[0])
    gaps = np.sort(np.diff(dated))[::-1]
    # Seven nightly runs span six days, but stand for seven. Steady traffic has no such pause.
    nights = min(max(round(span / DAY), 1), len(gaps))
    pause = min(float(gaps[nights - 1]), DAY) if nights else 0.0
    too_thin = None
    if len(dated) < _LEAST_DATED_SHARE * len(times):
        too_thin = "too many requests have no time"
    elif span + pause < DAY or span < DAY * 0.9:
        too_thin = "the logs cover less than a day"
    elif gaps[0] > max(_LONGEST_SILENCE, span / 2):
        too_thin = "most of the window is one gap with no requests"
    first, last = (datetime.fromtimestamp(time, UTC) for time in dated[[0, -1]].tolist())
    return Window(first, last, (span + pause) / DAY, too_thin)
