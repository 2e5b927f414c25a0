import pytest

from harnessdoc.proof.measure import measure
from harnessdoc.proof.sessions import sessions
from usage.logged import jsonl


@pytest.fixture
def measured(write):
    """Measure a log of these lines."""

    def measure_lines(*lines, **options):
        root = write({"log.jsonl": jsonl(*lines)})
        return measure([root / "log.jsonl"], root=root, **options)

    return measure_lines


@pytest.fixture
def read_sessions(write):
    """Read an agent's home folder that holds {path: lines}."""

    def read(files, **options):
        root = write({name: jsonl(*lines) for name, lines in files.items()})
        return sessions([str(root)], root=root, **options)

    return read
