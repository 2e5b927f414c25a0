"""The time from an edit to its diagnostics, against an uncached `check`, and the server's memory over many edits.

Usage: python benchmarks/lsp.py PROJECT [FILE...] [--edits 500] [--pause 0.25]

Each FILE, relative to PROJECT, is edited in the client only. With none, a seeded sample of files, drawn by their size,
gets a few edits each. Memory is read from /proc, so this needs Linux.
"""

import argparse
import asyncio
import os
import random
import statistics
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from timing import FINDINGS_OR_NONE, HARNESSDOC, scratch_folder, timed_with_empty_cache

SAMPLED_FILES, EDITS_OF_EACH = 40, 5
TARGET = 0.2


def uncached_check(project: Path) -> float:
    return timed_with_empty_cache(HARNESSDOC, "check", cwd=project, statuses=FINDINGS_OR_NONE).wall


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


async def edit(project: Path, file: str, edits: int, pause: float) -> tuple[list[float], list[float]]:
    """Each edit adds a statement at the top, so the file is parsed again and all its places move."""
    client, answered = LanguageClient("benchmark", "1"), asyncio.Queue[int | None]()
    uri, text = (project / file).as_uri(), (project / file).read_text(encoding="utf-8")

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def published(params: types.PublishDiagnosticsParams) -> None:
        if params.uri == uri:
            answered.put_nowait(params.version)

    await client.start_io(HARNESSDOC, "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=project.as_uri()))
    client.initialized(types.InitializedParams())
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 0, text)))
    await answered.get()
    seconds, memory = [], []
    for version in range(1, edits + 1):
        change = types.TextDocumentContentChangeWholeDocument(f"edit = {version}\n" + "\n" * (version % 2) + text)
        document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
        await asyncio.sleep(pause)
        start = time.perf_counter()
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        while await answered.get() != version:
            pass
        seconds.append(time.perf_counter() - start)
        memory.append(megabytes(client._server.pid))
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return seconds, memory


def over_a_sample(project: Path, pause: float) -> None:
    files = sorted(project.rglob("*.py"))
    drawn = random.Random(1).choices(files, [file.stat().st_size for file in files], k=SAMPLED_FILES)
    ratios = []
    with scratch_folder():
        uncached_check(project)  # Compiles it.
        for file in (path.relative_to(project).as_posix() for path in drawn):
            seconds, _ = asyncio.run(edit(project, file, EDITS_OF_EACH, pause))
            ratios.append((statistics.median(seconds) / uncached_check(project), file))
    median, within = statistics.median(ratio for ratio, _ in ratios), sum(ratio <= TARGET for ratio, _ in ratios)
    worst, its_file = max(ratios)
    print(f"{len(drawn)} files: median {median:.2f}, {within} within {TARGET}, worst {worst:.2f} ({its_file})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=lambda text: Path(text).resolve())
    parser.add_argument("files", nargs="*")
    parser.add_argument("--edits", type=int, default=500)
    parser.add_argument("--pause", type=float, default=0.25, help="seconds between an answer and the next edit")
    args = parser.parse_args()
    if not args.files:
        over_a_sample(args.project, args.pause)
    for file in args.files:
        with scratch_folder():
            uncached_check(args.project)  # Compiles it.
            seconds, memory = asyncio.run(edit(args.project, file, args.edits, args.pause))
            checks = [uncached_check(args.project) for _ in range(3)]
        check, median = statistics.median(checks), statistics.median(seconds)
        slow, fifth = statistics.quantiles(seconds, n=20)[-1], max(1, len(memory) // 5)
        peaks = ", ".join(f"{max(memory[start : start + fifth]):.0f}" for start in range(0, len(memory), fifth))
        print(f"{file}: uncached check {check:.2f} s")
        print(
            f"  edit: median {median:.3f} s ({median / check:.2f}), 95th percentile {slow:.3f} s ({slow / check:.2f})"
        )
        print(f"  peak memory in each fifth of {args.edits} edits: {peaks} MB")


if __name__ == "__main__":
    main()
