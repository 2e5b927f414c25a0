"""What the readers make of a log."""

import functools
import re
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from harnessdoc.pricing.tokens import Parts, Tokens

UNDATED = 0.0
MOST_NAMED = 100  # Skipped lines whose place is kept. All are counted.
EARLIEST = datetime(2018, 1, 1, tzinfo=UTC).timestamp()  # Anything older is a placeholder, or time since boot.
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
_UNIX_TIME = re.compile(r"\d{10,}(?:\.\d*)?")
_SNAPSHOT = r"(?P<day>[-@]20\d\d-?\d\d-?\d\d)?"
_ANSWERED = re.compile(rf"(?P<name>.+?){_SNAPSHOT}", re.DOTALL)
_RELEASE = re.compile(rf"{_SNAPSHOT}(?:-v\d(?::\w+)*)?")


class Unreadable(Exception):
    """A line that may hold spend cannot be counted. The message says why, and never quotes the line."""


class Skipped(NamedTuple):
    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


class Request(msgspec.Struct, gc=False, array_like=True):
    """One billed call of a model. Empty text stands for what the log does not say."""

    uncached_input: int
    cache_read: int
    cache_write: int
    output: int
    parts: Parts = ()
    tier: str = "standard"
    model: str = ""
    id: str = ""
    time: float = UNDATED  # Seconds since 1970.
    task: str = ""
    site: str = ""
    context: int = -1  # The input size that decides long-context rates, where the counts sum several calls.
    requests: int = 1  # Zero for a further charge of the request before it, such as an advisor's.

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.uncached_input, self.cache_read, self.cache_write, self.output)


def seconds(stamp: object) -> float:
    """An ISO 8601 time, UTC unless it says otherwise, or a Unix time in any unit from seconds to nanoseconds."""
    if isinstance(stamp, str):
        if _UNIX_TIME.fullmatch(stamp):  # First, since 1801011212345 is also ISO 8601 for a time in 1801.
            return seconds(float(stamp))
        try:
            moment = datetime.fromisoformat(stamp.removesuffix(" UTC"))
        except ValueError:
            return UNDATED
        time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif isinstance(stamp, (int, float)) and stamp < 1e20:
        time = stamp
        while time >= LATEST:
            time /= 1000
    else:
        return UNDATED
    return time if EARLIEST <= time < LATEST else UNDATED


@functools.lru_cache(maxsize=1024)
def served_model(answered: str, asked: str) -> str:
    """The response's model, with the provider that the request names for that same one: it decides the price."""
    served = _ANSWERED.fullmatch(answered)
    if served is None:
        return asked
    provider, found, after = asked.rpartition(served["name"])
    release = _RELEASE.fullmatch(after)
    if not (found and release and provider[-1:] in ("", ".", "/", ":")):
        return answered
    if served["day"] and not (release["day"] and release["day"][1:] == served["day"][1:]):
        return provider + answered
    return asked


def label(value: object) -> str:
    """A task id, site or response id as text, so that 17, 17.0 and "17" are one task."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, (int, float)) else ""
