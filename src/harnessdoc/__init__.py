"""Catch wasted LLM spend before it is committed."""

__version__ = "0.1.0"

# Every command and flake8 run imports this module, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from harnessdoc.log import UsageLogger as UsageLogger
    from harnessdoc.log import task as task
    from harnessdoc.runtime.calls import Stop as Stop
    from harnessdoc.runtime.harness import load as load
    from harnessdoc.runtime.recording import instrument as instrument

_MODULE_OF = {
    "Stop": "runtime.calls",
    "UsageLogger": "log",
    "instrument": "runtime.recording",
    "load": "runtime.harness",
    "task": "log",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_MODULE_OF[name]}", fromlist=[name]), name)
