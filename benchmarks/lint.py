"""`harnessdoc check` against tokenlint 0.1.1, and the plugin against flake8 alone, on a git copy of the gptme wheel.

    python benchmarks/lint.py PATH/TO/tokenlint [--rounds N] [check] [flake8] [growth]

All rules are on. The runs take turns within each round, and their medians are compared. Memory is the peak of the
summed proportional set sizes of all processes, taken in a run of its own.

The cache hashes any file that changed in the last two seconds. So an edit is checked at once, as after saving, and
"nothing changed" is timed when every file is older than that. An unrelated file holds neither a call site nor a caller
of one, though the analysis may have read it.
"""

import argparse
import json
import os
import random
from functools import partial
from pathlib import Path

import timing
from corpus.score import unpack
from timing import FINDINGS_OR_NONE, HARNESSDOC, Timing, duration, peak_megabytes, print_head, print_row, ratios

LABEL = Path(__file__).parent / "corpus" / "labels" / "gptme.json"
PARTS = ("check", "flake8", "growth")
UNRELATED_FILES = 7
COPIES = 10


def check(project: Path, timer=timing.timed) -> Timing:
    return timer(HARNESSDOC, "check", cwd=project, statuses=FINDINGS_OR_NONE)


def uncached(project: Path) -> Timing:
    return check(project, timing.timed_with_empty_cache)


def after_editing(project: Path, file: str) -> Timing:
    timing.edit(project / file)
    return check(project)


def unchanged(project: Path) -> Timing:
    timing.settle()
    check(project)  # Stores the timestamps of the files that were edited.
    return check(project)


def files_to_edit(project: Path) -> tuple[list[str], list[str]]:
    """Every file with a call site, and a seeded sample of those with neither a call site nor a caller of one."""
    sites = timing.call_sites(project)
    related = {place["file"] for site in sites for place in [site, *site["callers"]]}
    others = sorted({file.relative_to(project).as_posix() for file in project.rglob("*.py")} - related)
    return sorted({site["file"] for site in sites}), random.Random(1).sample(others, UNRELATED_FILES)


def against_tokenlint(project: Path, tokenlint: Path, rounds: int) -> None:
    with_sites, unrelated = files_to_edit(project)
    jobs = {
        "tokenlint": partial(timing.timed, tokenlint, ".", cwd=project, statuses=FINDINGS_OR_NONE),
        "uncached": partial(uncached, project),
        "unchanged": partial(unchanged, project),
        **{file: partial(after_editing, project, file) for file in with_sites + unrelated},
    }
    jobs["tokenlint"]()  # Compiles it.
    times = timing.medians(jobs, rounds)

    def row(title: str, name: str, target: str) -> None:
        memory = f"{peak_megabytes(jobs[name]):.0f} MB"
        print_row(title, duration(times[name].wall), *ratios(times[name], times["tokenlint"]), target, memory)

    def edit_rows(title: str, files: list[str], target: str) -> None:
        ranked = sorted(files, key=lambda file: times[file].wall)
        row(f"{title}, median of {len(files)} files", ranked[len(ranked) // 2], target)
        row(f"{title}, worst (`{ranked[-1]}`)", ranked[-1], target)

    print_head("`harnessdoc check`", "Time", "Against tokenlint", "In CPU time", "Target", "Peak memory")
    row("`tokenlint .`, for comparison", "tokenlint", "")
    row("No cache", "uncached", "1.0")
    edit_rows("After editing a file with a call site", with_sites, "0.5")
    edit_rows("After editing an unrelated file", unrelated, "0.2")
    row("Nothing changed", "unchanged", "0.1")


def against_flake8(project: Path, rounds: int) -> None:
    jobs = {
        "Without the plugin": timing.flake8_alone(project),
        "With it, empty cache": timing.flake8_with_plugin(project, timing.timed_with_empty_cache),
        "With it, warm cache": timing.flake8_with_plugin(project),
    }
    timing.settle()
    jobs["With it, warm cache"]()
    times = timing.medians(jobs, rounds)
    alone = times["Without the plugin"]
    print_head("`flake8`", "Time", "Added (target: 10%)", "In CPU time")
    for name, took in times.items():
        print_row(name, duration(took.wall), f"{took.wall / alone.wall - 1:+.1%}", f"{took.cpu / alone.cpu - 1:+.1%}")


def growth(project: Path, copies: Path, rounds: int) -> None:
    projects = {"One copy": project, f"{COPIES} copies": copies}
    titles = [f"{name}, {len(timing.call_sites(folder))} call sites" for name, folder in projects.items()]
    jobs = [partial(uncached, folder) for folder in projects.values()]
    timing.print_against_first(dict(zip(titles, jobs, strict=True)), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenlint", type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", help="default: all three")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    args = parser.parse_intermixed_args()
    parts = args.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}; choose from {', '.join(PARTS)}")
    wheel = unpack(json.loads(LABEL.read_text(encoding="utf-8")))
    with timing.scratch_folder() as scratch:
        project = timing.git_copy(scratch / "one", {".": wheel})
        cores = len(os.sched_getaffinity(0))
        print(f"{wheel.name}: {timing.size_of_code(project)}. Cores: {cores}. Rounds: {args.rounds}.")
        check(project)  # Compiles it, and fills the cache.
        if "check" in parts:
            against_tokenlint(project, args.tokenlint, args.rounds)
        if "flake8" in parts:
            against_flake8(project, args.rounds)
        if "growth" in parts:
            copies = timing.git_copy(scratch / "many", {f"copy{number}": wheel for number in range(COPIES)})
            growth(project, copies, args.rounds)


if __name__ == "__main__":
    main()
