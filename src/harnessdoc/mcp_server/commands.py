"""Runs a harnessdoc command in a process of its own, which keeps its output off the protocol's streams."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from harnessdoc.errors import HarnessdocError

_SECONDS_TO_STOP = 5
_MOST_NOTES = 20


class Answer(NamedTuple):
    status: int
    text: str
    notes: list[str]

    @property
    def document(self) -> dict[str, Any]:
        return {**json.loads(self.text), "messages": self.notes}


async def run_command(root: Path, *arguments: str) -> Answer:
    """Raises HarnessdocError if the command gave no result. An experiment that is cancelled keeps its results."""
    if any("\0" in argument for argument in arguments):
        raise HarnessdocError("an argument cannot hold a null character")
    # -P: a project file named like a library must not be imported.
    command = [sys.executable, "-P", "-m", "harnessdoc.mcp_server.tethered", *arguments]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = await anyio.open_process(
            command, cwd=root, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=err
        )
        try:
            status = await process.wait()
        finally:
            with anyio.move_on_after(_SECONDS_TO_STOP, shield=True):
                await process.aclose()
        out.seek(0)
        err.seek(0)
        text, notes = out.read().decode(), list(filter(None, err.read().decode(errors="replace").splitlines()))
    if not text:
        raise HarnessdocError(
            notes[-1].rpartition("error: ")[2] if notes else f"the command ended with status {status}"
        )
    return Answer(status, text, notes[-_MOST_NOTES:])


def options(**values: object) -> list[str]:
    """`--name=value` for each value that is given, and for each item of a list."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    return [f"--{name.replace('_', '-')}={item}" for name in listed for item in listed[name] if item is not None]
