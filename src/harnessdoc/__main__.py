import os
import sys

# `python -m` puts the working folder first, where a project's own `random.py` would be imported in place of Python's.
sys.path[:] = [entry for entry in sys.path if entry not in ("", os.getcwd())]

from harnessdoc.cli import script  # noqa: E402

raise SystemExit(script())
