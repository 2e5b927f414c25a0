"""Writes the usage log that `measure` and `compare` read. It imports only the standard library."""

import json
import logging
import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from types import FrameType
from typing import Any

LOG_VERSION = 1
current_task: ContextVar[object] = ContextVar("harnessdoc_task", default=None)

# Only what is named here is written, so a field that a provider adds cannot carry text into the log.
_LABELS = {
    *("id", "type", "object", "model", "service_tier", "modelVersion", "model_version"),
    *("responseId", "response_id", "custom_id", "RequestId", "session_id", "message_id", "uuid"),
    *("num_turns", "speed", "inference_geo", "is_byok", "modality", "ttl", "serviceTier", "traffic_type"),
    *("trafficType", "latency"),
}
_COUNTS = frozenset({"usage", "tool_usage", "usageMetadata", "usage_metadata", "modelUsage", "model_usage"})
_BEDROCK_TIERS = ("serviceTier", "performanceConfig")
_ENVELOPES = {"message", "response", "result", "body", "interaction", "metadata", "ResponseMetadata", *_BEDROCK_TIERS}
_KEPT = _LABELS | _COUNTS | _ENVELOPES

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_EVENT_LOOP = {os.path.join(_STANDARD_LIBRARY, "asyncio", name) for name in ("events.py", "runners.py")}
_LIBRARIES = {
    *("agents", "anthropic", "anyio", "autogen", "backoff", "crewai", "ddtrace"),
    *("dspy", "google", "haystack", "httpx", "httpx2", "instructor", "langchain"),
    *("langfuse", "langgraph", "langsmith", "litellm", "llama", "logfire", "openai"),
    *("openinference", "opentelemetry", "pydantic", "sentry", "smolagents", "stamina", "tenacity"),
    *("wrapt",),
}
_module_labels: dict[str, str] = {}  # By file name. Empty for a library's file.
_encode = json.JSONEncoder(separators=(",", ":"), default=str, check_circular=False).encode
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


@contextmanager
def task(task_id: object) -> Iterator[None]:
    """Count the calls inside the block, and those of the asyncio tasks that it starts, towards one task."""
    token = current_task.set(task_id)
    try:
        yield
    finally:
        current_task.reset(token)


class UsageLogger:
    """Appends JSON Lines to `path`, from any number of threads and processes. A failed write only logs a warning."""

    muted = False  # In an experiment, whose replays must not pass for the application's traffic.

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))
        self._failing = False
        self._torn = _ends_in_mid_line(self.path)
        try:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
        except OSError as error:
            self._warn(error)

    def record(
        self, response: object, task_id: object = None, site: str | None = None, *, model: str | None = None
    ) -> None:
        """Log an SDK's response, its dict, or the list of a stream's events. `model` is for one that names none."""
        line = line_about(
            current_task.get() if task_id is None else task_id, site or calling_site(sys._getframe(1)), model
        )
        line["response"] = without_content(response)
        self.write(line)

    def outcome(self, task_id: object, success: object) -> None:
        """Log whether a task succeeded. None means that nobody knows."""
        if isinstance(success, str):
            raise TypeError("success is True, False or None, not text")
        self.write({"type": "outcome", **line_about(task_id), "success": None if success is None else bool(success)})

    def write(self, line: Mapping[str, object]) -> None:
        """Append a line that holds no content."""
        self.append(_encode(line).encode())

    def append(self, data: bytes) -> None:
        """The same, for a line that is JSON already."""
        if self.muted:
            return
        # One write to a file opened for appending is never interleaved with another. Opening it anew survives
        # forks and rotation.
        data += b"\n"
        try:
            try:
                file = os.open(self.path, _APPEND, 0o666)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                file = os.open(self.path, _APPEND, 0o666)
            try:
                if self._torn:
                    data = b"\n" + data  # A full disk or a killed process may have left half a line.
                if os.write(file, data) < len(data):
                    raise OSError("the line was cut short")
            finally:
                os.close(file)
            self._failing = self._torn = False
        except OSError as error:
            self._torn = True
            self._warn(error)

    def _warn(self, error: OSError) -> None:
        if not self._failing:
            logging.getLogger("harnessdoc").warning("usage is not being logged to %s: %s", self.path, error)
        self._failing = True


def _ends_in_mid_line(path: str) -> bool:
    with suppress(OSError):
        # A line that was begun a moment ago is still being written by another process.
        if not os.path.isfile(path) or time.time() - os.path.getmtime(path) < 1:
            return False
        with open(path, "rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
    return False


def line_about(task_id: object, site: str | None = None, model: str | None = None) -> dict[str, object]:
    line: dict[str, object] = {"log_version": LOG_VERSION, "ts": int(time.time() * 1000) / 1000}
    if task_id is not None:
        # Encoders differ over other types, and a call must get the same id as its outcome.
        task_id = task_id.value if isinstance(task_id, Enum) else task_id
        line["task_id"] = task_id if type(task_id) in (str, int) else str(task_id)
    if site:
        line["site"] = site
    if model:
        line["model"] = model
    return line


def calling_site(frame: FrameType | None, wrappers: Collection[str] = ()) -> str | None:
    """The application's innermost function at `frame`, as "pkg.mod:Class.func", leaving out `wrappers`."""
    while frame:
        code = frame.f_code
        if code.co_filename in _EVENT_LOOP:  # Beyond it is whoever started the loop, not whoever made the task.
            break
        module = _module_labels.get(code.co_filename)
        if module is None:
            module = _module_labels[code.co_filename] = _module_label(code.co_filename, frame.f_globals)
        if module:
            site = f"{module}:{code.co_qualname}"
            if site not in wrappers and module not in wrappers:
                return site
        frame = frame.f_back
    return None


def _module_label(file: str, namespace: Mapping[str, Any]) -> str:
    name = str(namespace.get("__name__", ""))
    if name in ("", "__main__", "__mp_main__"):
        name = getattr(namespace.get("__spec__"), "name", None) or os.path.basename(file)
    package = name.partition(".")[0]
    if "site-packages" in file or "dist-packages" in file:
        is_library = package.partition("_")[0] in _LIBRARIES
    else:
        is_library = file.startswith((_STANDARD_LIBRARY, "<frozen "))
    return "" if is_library or package == "harnessdoc" else name


def without_content(response: object) -> Any:
    """The counts, model and ids of a response, in the provider's own shape."""
    if isinstance(response, (list, tuple)):
        return [kept for event in response if _has_counts(kept := without_content(event))] or {}
    fields = _fields(response)
    kept = {}
    for name, value in fields.items():
        if value is None or name not in _KEPT:
            continue
        if isinstance(value, (str, int)):
            if name in _LABELS:
                kept[name] = value
        elif name in _COUNTS:
            kept[name] = _counts(value)
        elif name in _ENVELOPES:
            inner = without_content(value)
            if name == "metadata":  # Bedrock puts a stream's usage there, and OpenAI whatever the caller likes.
                inner = {key: inner[key] for key in ("usage", *_BEDROCK_TIERS) if key in inner and "usage" in inner}
            if inner:
                kept[name] = inner
    if litellm := fields.get("_hidden_params"):
        kept |= {name: litellm[name] for name in ("cache_hit", "custom_llm_provider") if litellm.get(name)}
    return kept


def _has_counts(kept: object) -> bool:
    return isinstance(kept, dict) and any(name in _COUNTS or _has_counts(value) for name, value in kept.items())


def _counts(usage: object) -> Any:
    if isinstance(usage, list):
        return [_counts(each) for each in usage]
    kept: dict[str, object] = {}
    for name, value in _fields(usage).items():
        if type(value) is int or isinstance(value, float):
            kept[name] = value
        elif isinstance(value, (str, bool)):
            if name in _LABELS:
                kept[name] = value
        elif value is not None:
            kept[name] = _counts(value)
    return kept


def _fields(value: Any) -> Mapping[str, Any]:
    if type(value) is dict or isinstance(value, Mapping):
        return value
    hidden = getattr(value, "_hidden_params", None)
    return {**getattr(value, "__dict__", {}), **(getattr(value, "model_extra", None) or {}), "_hidden_params": hidden}
