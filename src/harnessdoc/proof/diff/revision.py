"""A git revision as a temporary folder. Only the object store is read: no index, work tree, hook or filter."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO

from harnessdoc.analysis.project import MAX_FILE_BYTES
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.config import repository_root

_LINK = b"120000"
_SHALLOW = "In a shallow clone, fetch it first"


def resolve(root: Path, revision: str, *, merge_base: bool = False) -> str:
    """The id of the commit."""
    top = repository_root(root)
    if not os.path.lexists(top / ".git"):
        raise HarnessdocError(f"{root} is not in a git repository")
    if ".." in revision:
        raise HarnessdocError(
            f"{revision} is a range; name one revision, and add --merge-base for where a branch began"
        )
    unknown = f"no commit is named {revision}. {_SHALLOW}"
    commit = _git(top, ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"], unknown)
    if merge_base:
        unrelated = f"{revision} and HEAD have no common ancestor. {_SHALLOW}"
        commit = _git(top, ["merge-base", commit.decode().strip(), "HEAD"], unrelated)
    return commit.decode().strip()


@contextmanager
def exported(root: Path, commit: str) -> Iterator[Path]:
    """The folder that stands for `root`. It is empty if the commit had no such folder."""
    top = repository_root(root)
    inside = root.relative_to(top)
    command = ["--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", inside.as_posix()]
    listing = _git(top, command, f"cannot list {commit}")
    with tempfile.TemporaryDirectory(prefix="harnessdoc-") as scratch:
        # The root keeps its name, which imports may use.
        copy = Path(os.path.realpath(scratch), top.name)
        (copy / inside).mkdir(parents=True, exist_ok=True)
        links = {}
        for mode, file, content in _blobs(top, listing):
            (copy / file).parent.mkdir(parents=True, exist_ok=True)
            if mode == _LINK:
                links[copy / file] = os.fsdecode(content)
            else:
                (copy / file).write_bytes(content)
        # Links come last, so that nothing is written through one.
        for path, target in links.items():
            if path.parent.resolve() == path.parent and not os.path.lexists(path):
                path.symlink_to(target)
        yield copy / inside


def _blobs(top: Path, listing: bytes) -> Iterator[tuple[bytes, PurePath, bytes]]:
    entries = []
    for entry in listing.split(b"\0")[:-1]:
        about, _, name = entry.partition(b"\t")
        (mode, kind, blob), file = about.split(), PurePath(os.fsdecode(name))
        # A committed file counts whatever .gitignore says.
        if kind == b"blob" and file.name != ".gitignore" and not file.anchor and {"..", ".git"}.isdisjoint(file.parts):
            entries.append((mode, file, blob))
    with tempfile.TemporaryFile() as wanted:
        wanted.writelines(blob + b"\n" for _, _, blob in entries)
        wanted.seek(0)
        with subprocess.Popen(
            ["git", "cat-file", "--batch"], cwd=top, env=_environment(), stdin=wanted, stdout=subprocess.PIPE
        ) as git:
            assert git.stdout
            for mode, file, _ in entries:
                header = git.stdout.readline().split()
                if header[1:2] != [b"blob"]:
                    raise HarnessdocError(f"git cannot read {file} at that revision")
                yield mode, file, _content(git.stdout, int(header[2]))


def _content(stream: IO[bytes], size: int) -> bytes:
    """Of a file that is too large to analyse, just enough to be refused as such."""
    content = stream.read(min(size, MAX_FILE_BYTES + 1))
    left = size - len(content) + len(b"\n")
    while left and (skipped := stream.read(min(left, MAX_FILE_BYTES))):
        left -= len(skipped)
    return content


def _git(top: Path, arguments: list[str], failure: str) -> bytes:
    try:
        finished = subprocess.run(["git", *arguments], cwd=top, env=_environment(), capture_output=True, check=False)
    except FileNotFoundError as error:
        raise HarnessdocError("git is not installed, or is not on the PATH") from error
    if finished.returncode:
        raise HarnessdocError(" ".join(finished.stderr.decode(errors="replace").split()) or failure)
    return finished.stdout


def _environment() -> dict[str, str]:
    """Inside a hook, these may be relative to another folder. The repository is the one that holds the project."""
    return {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
