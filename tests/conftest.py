import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """`nohup` and a shell's `&` have signals ignored. A child would inherit that, but does not inherit a handler."""
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGHUP") and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HARNESSDOC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def write(tmp_path):
    """Write {relative path: text or bytes} under tmp_path, and return tmp_path."""

    def write_files(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return tmp_path

    return write_files


@pytest.fixture
def run(tmp_path):
    """Run an installed program, such as harnessdoc or flake8, in tmp_path."""

    def run_program(program, *args, cwd=tmp_path, **options):
        command = [Path(sys.executable).with_name(program), *map(str, args)]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False, **options)

    return run_program
