"""Install the project into .venv, then do one job.

python3 scripts/dev.py example          lint examples/support_bot
python3 scripts/dev.py test [ARG...]    run the tests
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
JOBS = {
    "example": (".", ["harnessdoc", "check", "examples/support_bot", "--fail-on", "none"]),
    "test": (".[dev]", ["pytest", "-q", "-n", "auto"]),
}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can say so
        sys.exit("harnessdoc needs Python 3.11 or later")
    requirement, (program, *args) = JOBS[sys.argv[1]]
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    install = [BIN / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", requirement]
    return subprocess.call(install, cwd=ROOT) or subprocess.call([BIN / program, *args, *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
