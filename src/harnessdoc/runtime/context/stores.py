"""Keeps what was cut, and brings a conversation back."""

import hashlib
import json
import os
import re
import threading
from pathlib import Path
from typing import Any, Protocol

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.runtime.context.messages import Messages, as_json, fields, replaced, text_of, tool_results, utf8

# A key's first word is its format, with that format's version.
_STORED = re.compile(r"; stored as ((text|json|turns)1-[0-9a-f]{32})\]")


class Store(Protocol):
    """A dict is one. Keys are safe as file names."""

    def get(self, key: str, /) -> str | None: ...

    def __setitem__(self, key: str, text: str, /) -> None: ...


class MemoryStore:
    """Forgets what was least recently used, once it holds more than `max_characters`."""

    def __init__(self, max_characters: int = 64_000_000) -> None:
        self._texts: dict[str, str] = {}
        self._room = max_characters
        self._lock = threading.Lock()

    def get(self, key: str) -> str | None:
        with self._lock:
            if key in self._texts:
                self._texts[key] = self._texts.pop(key)
            return self._texts.get(key)

    def __setitem__(self, key: str, text: str) -> None:
        with self._lock:
            self._room += len(self._texts.pop(key, "")) - len(text)
            self._texts[key] = text
            while self._room < 0:
                self._room += len(self._texts.pop(next(iter(self._texts))))


class FileStore:
    """One file for each key, in a folder that only its owner can read and that git ignores."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()

    def get(self, key: str) -> str | None:
        try:
            return (self.folder / key).read_bytes().decode(errors="surrogatepass")
        except FileNotFoundError:
            return None

    def __setitem__(self, key: str, text: str) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")
        write_atomically(self.folder / key, utf8(text))


def key_for(kind: str, text: str) -> str:
    return f"{kind}1-{hashlib.sha256(utf8(text)).hexdigest()[:32]}"


def put_away(content: Any, store: Store | None, kind: str = "json") -> str:
    """Store `content`, and return the words that end the note left in its place."""
    if store is None:
        return "]"
    kind, text = ("text", content) if isinstance(content, str) else (kind, as_json(content))
    key = key_for(kind, text)
    if store.get(key) is None:
        store[key] = text
    return f"; stored as {key}]"


def restore(messages: Messages, store: Store) -> list[Any]:
    """Undo truncation, pruning and summaries, as far as the store still has what they cut."""
    whole = []
    for message in messages:
        content = fields(message).get("content") or fields(message).get("parts") or ""
        turns = _stored(content, store, ("turns",))
        whole += [message] if turns is None else restore(turns, store)
    return replaced(whole, ((path, _original(content, store)) for path, content in tool_results(whole)))


def _original(content: Any, store: Store) -> Any:
    while (earlier := _stored(content, store, ("text", "json"))) is not None:
        content = earlier
    return content


def _stored(content: Any, store: Store, kinds: tuple[str, ...]) -> Any:
    for key, kind in _STORED.findall(text_of(content)):
        if kind in kinds and (text := store.get(key)) is not None:
            return text if kind == "text" else json.loads(text)
    return None


def save(name: str, messages: Messages, store: Store) -> None:
    store[key_for("conversation", name)] = as_json(list(messages))


def resume(name: str, store: Store) -> list[Any]:
    """The messages as they were saved."""
    if (text := store.get(key_for("conversation", name))) is None:
        raise HarnessdocError(f"the store has no conversation named {name!r}")
    return list(json.loads(text))
