"""What the benchmarks share: timing a job, its peak memory, projects to lint, and Markdown tables.

Memory is read from /proc, so this needs Linux.
"""

import itertools
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from harnessdoc.lint.cache import SETTLING_NANOSECONDS

HARNESSDOC = str(Path(sys.executable).with_name("harnessdoc"))
FINDINGS_OR_NONE = (0, 1)
SAMPLING_SECONDS = 0.002
_edits = itertools.count()


class Timing(NamedTuple):
    wall: float
    cpu: float | None = None  # Of all the job's processes.


Job = Callable[[], Timing]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Also holds the cache, so that the user's own is neither read nor filled."""
    with tempfile.TemporaryDirectory() as name:
        os.environ["HARNESSDOC_CACHE_DIR"] = f"{name}/cache"
        # An installed program has bytecode. Without this, an editable one might be compiled at every start.
        os.environ["PYTHONPYCACHEPREFIX"] = f"{name}/bytecode"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield Path(name)


def output_of(*command: object, cwd: Path | None = None, statuses: Iterable[int] = (0,), **variables: str) -> str:
    """Ends the benchmark if the command fails, since the time of a failure is no figure."""
    words = list(map(str, command))
    done = subprocess.run(
        words, cwd=cwd, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if done.returncode not in statuses or "Traceback (most recent call last)" in done.stderr:
        sys.exit(f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return done.stdout


def timed(*command: object, **options) -> Timing:
    """The options are those of `output_of`."""
    cpu, start = _childrens_cpu_seconds(), time.perf_counter()
    output_of(*command, **options)
    return Timing(time.perf_counter() - start, _childrens_cpu_seconds() - cpu)


def timed_with_empty_cache(*command: object, **options) -> Timing:
    with tempfile.TemporaryDirectory() as empty:
        return timed(*command, **options, HARNESSDOC_CACHE_DIR=empty)


def _childrens_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def median(timings: Iterable[Timing]) -> Timing:
    walls, cpus = zip(*timings, strict=True)
    return Timing(statistics.median(walls), None if None in cpus else statistics.median(cpus))


def medians(jobs: dict[str, Job], rounds: int) -> dict[str, Timing]:
    """The jobs take turns, so that a change in the machine's load falls on all of them."""
    taken = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in taken) for name in jobs}


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most that the processes below this one hold together during the job, as summed proportional set sizes.

    A process that is about to start a program reports its parent's memory as its own. So equal reports count once,
    and a peak must last for two samples. Sampling slows the job, so time it in another run.
    """
    samples, ended = [0, 0], threading.Event()

    def sample() -> None:
        while not ended.wait(SAMPLING_SECONDS):
            reports = set(map(_memory_report, _descendants(os.getpid())))
            samples.append(sum(map(int, re.findall(r"^Pss: +(\d+)", "".join(reports), re.MULTILINE))))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        job()
    finally:
        ended.set()
        sampler.join()
    return max(map(min, itertools.pairwise(samples))) * 1024 / 1e6


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):  # It has ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                yield child
                yield from _descendants(child)


def _memory_report(pid: int) -> str:
    with suppress(OSError):
        if Path(f"/proc/{pid}/cmdline").read_bytes() != Path("/proc/self/cmdline").read_bytes():  # Not yet the job.
            return Path(f"/proc/{pid}/smaps_rollup").read_text()
    return ""


def git_copy(root: Path, folders: dict[str, Path]) -> Path:
    """A repository with each folder committed under its name, old enough for the cache to trust its timestamps."""
    for name, folder in folders.items():
        shutil.copytree(folder, root / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=", "-c", "commit.gpgsign=false", "-c", "gc.auto=0"]
    for arguments in ["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"]:
        output_of(*git, *arguments, cwd=root)
    settle()
    return root


def settle() -> None:
    """The cache hashes a file that changed in the last two seconds, and trusts the timestamps of older ones."""
    time.sleep(SETTLING_NANOSECONDS / 1e9)


def edit(file: Path) -> None:
    """Adds a statement that the file never had, so no earlier result can be used for it."""
    with file.open("a", encoding="utf-8") as source:
        source.write(f"\nbenchmark_edit = {next(_edits)}\n")


def call_sites(project: Path) -> list[dict]:
    return json.loads(output_of(HARNESSDOC, "scan", "--json", cwd=project))["call_sites"]


@cache
def size_of_code(project: Path) -> str:
    lines = [file.read_bytes().count(b"\n") for file in project.rglob("*.py")]
    return f"{len(lines):,} files, {sum(lines):,} lines"


def flake8_alone(project: Path) -> Job:
    """flake8 has no switch that unloads a plugin, so it runs where only its own packages can be seen."""
    site = tempfile.mkdtemp(dir=project.parent)
    for package in map(distribution, ["flake8", "mccabe", "pycodestyle", "pyflakes"]):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            Path(site, name).symlink_to(package.locate_file(name))
    flake8 = [sys.executable, "-SP", "-m", "flake8"]
    if "harnessdoc" in output_of(*flake8, "--version", PYTHONPATH=site):  # Also compiles it.
        sys.exit("flake8 still sees the plugin")
    return partial(timed, *flake8, cwd=project, statuses=FINDINGS_OR_NONE, PYTHONPATH=site)


def flake8_with_plugin(project: Path, timer: Callable[..., Timing] = timed) -> Job:
    return partial(timer, sys.executable, "-P", "-m", "flake8", cwd=project, statuses=FINDINGS_OR_NONE)


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def ratios(ours: Timing, theirs: Timing) -> tuple[str, str]:
    """Of wall time, and of CPU time."""
    return f"{ours.wall / theirs.wall:.2f}", f"{ours.cpu / theirs.cpu:.2f}" if ours.cpu and theirs.cpu else ""


def print_against_first(jobs: dict[str, Job], rounds: int) -> None:
    times = medians(jobs, rounds)
    first = next(iter(times.values()))
    print_head("Run", "Time", "Ratio", "In CPU time", "Peak memory")
    for name, took in times.items():
        print_row(name, duration(took.wall), *ratios(took, first), f"{peak_megabytes(jobs[name]):.0f} MB")


def print_head(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
