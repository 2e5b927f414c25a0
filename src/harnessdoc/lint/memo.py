"""Small answers that are slow to work out, kept so that an unchanged project does not pay for them twice."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from harnessdoc import __version__
from harnessdoc.atomic import write_atomically
from harnessdoc.cache_folder import cache_folder

Json = TypeVar("Json")


def remembered(file: Path, content: bytes, compute: Callable[[], Json], *, use_cache: bool) -> Json:
    """What `compute` gave when `file` last held `content`. Each file has one slot, so edits do not pile up."""
    if not use_cache:
        return compute()
    question = f"{__version__} {compute.__qualname__} ".encode()
    slot = cache_folder() / "memo" / _digest(question + os.fsencode(file))
    with contextlib.suppress(OSError, ValueError):
        seal, stored = slot.read_bytes().split(b"\n", 1)
        if seal.decode() == _digest(content + stored):
            return cast(Json, json.loads(stored))
    answer = compute()
    stored = json.dumps(answer).encode()
    with contextlib.suppress(OSError):
        slot.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(slot, _digest(content + stored).encode() + b"\n" + stored)
    return answer


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
