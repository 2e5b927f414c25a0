import textwrap

import pytest

from harnessdoc.fixes.batch import fix_all
from harnessdoc.lint.check import check
from harnessdoc.lint.options import Options

HEAD = """\
import anthropic

from prompts import POLICY

client = anthropic.Anthropic()
MODEL = "claude-sonnet-4-6"
"""


@pytest.fixture
def project(write):
    """Write app.py, which has a client and a cacheable POLICY at hand."""

    def write_project(code, files=()):
        policy = "POLICY = " + repr("Refunds are given within thirty days of delivery. " * 120)
        app = HEAD + textwrap.dedent(code)
        return write({"pyproject.toml": "[tool.harnessdoc]", "prompts.py": policy, "app.py": app, **dict(files)})

    return write_project


@pytest.fixture
def fixed(project):
    """What a rule's fixes make of some code, or None if they leave it. The rule must fire on it."""

    def fix(rule, code, unsafe=False, files=()):
        root, options = project(code, files), Options(select=(rule,))
        assert check([root], options).findings
        batch = fix_all([root], options, unsafe=unsafe)
        if not batch.applied:
            return None
        assert not batch.outcome.findings
        return batch.after[root / "app.py"].decode().removeprefix(HEAD)

    return fix
