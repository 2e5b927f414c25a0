"""Callers are told apart when several packages define a function of one name."""

import pytest

from harnessdoc.lint import engine
from harnessdoc.lint.config import load_config
from lint.samples import CLEAN


@pytest.mark.parametrize(
    ("caller", "imports", "reaches"),
    [
        ("one/main.py", "from bot.llm import ask", "one"),
        ("two/main.py", "from bot.llm import ask", "two"),
        ("two/main.py", "from one.bot.llm import ask", "one"),
        ("two/bot/main.py", "from .llm import ask", "two"),
        ("one/jobs/main.py", "from ..bot.llm import ask", "one"),
        ("main.py", "from two.bot.llm import ask", "two"),
    ],
)
def test_a_caller_belongs_to_the_package_that_it_imports(caller, imports, reaches, write):
    twins = {
        f"{name}/bot/{file}": text for name in ("one", "two") for file, text in [("__init__.py", ""), ("llm.py", CLEAN)]
    }
    root = write(twins | {caller: f"{imports}\n\nask(input())\n"})
    sites = engine.analyse(root, load_config(root).settings, use_cache=False).call_sites
    assert {site.place.file: [place.file for place in site.callers] for site in sites} == {
        f"{name}/bot/llm.py": [caller] * (name == reaches) for name in ("one", "two")
    }
