"""A cached run gives what an uncached one gives, whatever was done to the project or to the cache."""

import os
import random
import shutil
from pathlib import Path

import pytest

from harnessdoc.lint import cache, engine, inspection
from harnessdoc.settings import Settings

POLICY = "Refunds are paid within thirty days of the request.\n" * 500
WRAPPER = """\
from anthropic import Anthropic
from shop.config import MODEL


def ask(system, question, cap=4096):
    return Anthropic().messages.create(
        model=MODEL, max_tokens=cap, system=system, messages=[{"role": "user", "content": question}]
    )
"""
AGENT = """\
from openai import OpenAI


class Agent:
    model = "gpt-4o"

    def step(self, messages):
        return OpenAI().chat.completions.create(model=self.model, messages=messages)
"""
POST = """\
import requests
from shop.urls import URL


def post(text):
    return requests.post(URL, json={"model": "gpt-4o", "messages": [{"role": "user", "content": text}]}).json()
"""
CALLER = "from shop.llm import ask\nfrom shop.prompts import POLICY\n\ndef answer(q):\n    return ask(POLICY, q)\n"
RETRY = "from shop.desk import answer\n\nwhile True:\n    try:\n        print(answer(input()))\n        break\n"
RETRY += "    except Exception:\n        pass\n"
READER = "from pathlib import Path\nPOLICY = (Path(__file__).parent / 'policy.md').read_text()\n"
BROKEN = "def broken(:\n"

# What each file can hold. The project starts with the first, and None is a file that is absent.
VERSIONS = {
    "shop/__init__.py": ["", "from shop.llm import ask as query\n", "from .desk import *\n"],
    "shop/llm.py": [WRAPPER, WRAPPER.replace("4096", "5"), WRAPPER.replace("ask", "tell"), WRAPPER + BROKEN],
    "shop/config.py": [
        "MODEL = 'claude-sonnet-4-5'\n",
        "MODEL = 'claude-opus-4-1'\n",
        "import yaml\nMODEL = yaml.safe_load(open('settings.yaml'))['model']\n",
        "from shop.defaults import *\n",
    ],
    "shop/config/__init__.py": [None, "MODEL = 'claude-haiku-4-5'\n"],
    "shop/defaults.py": [None, "MODEL = 'claude-opus-4-5'\n"],
    "settings.yaml": ["model: claude-opus-4-1\n", "model: claude-haiku-4-5\n", "model: [\n"],
    "shop/settings.yaml": [None, "model: claude-sonnet-4-0\n"],
    "shop/prompts.py": [READER, f"import time\n{READER}POLICY = f'{{time.time()}}' + POLICY\n", READER + BROKEN],
    "shop/policy.md": [POLICY, POLICY * 2, "Answer only yes or no.", POLICY.encode("utf-16")],
    "shop/desk.py": [CALLER, CALLER.replace("return ", ""), CALLER.replace("q)\n", "q, cap=9)\n"), CALLER + BROKEN],
    "shop/triage.py": [None, "from shop import query\n\nprint(query('Answer only yes or no.', input()))\n"],
    "shop/agent.py": [AGENT, AGENT.replace("4o", "4.1"), "class Agent:\n    pass\n"],
    "shop/expert.py": [
        None,
        "from .agent import Agent\n\nclass Expert(Agent):\n    model = 'o3'\n\nExpert().step([])\n",
    ],
    "shop/raw.py": [POST, POST.replace("4o", "4.1")],
    "shop/urls.py": ["URL = 'https://example.com'\n", "URL = 'https://api.openai.com/v1/chat/completions'\n"],
    "main.py": [None, RETRY, RETRY.replace("while True", "for _ in range(3)"), "import shop\nshop.answer('Hi')\n"],
    "tests/test_desk.py": [
        None,
        "from shop.desk import answer\n\ndef test_answer():\n    assert answer('Hi')\n",
        "def test_nothing(reply):\n    assert reply\n",
    ],
    "tests/conftest.py": [
        None,
        "import pytest, shop.raw\n\n@pytest.fixture\ndef reply():\n    return shop.raw.post('')\n",
    ],
    "evals/agent.py": [None, "from shop.agent import Agent\n\nprint(Agent().step([]))\n"],
    "shop/unrelated.py": ["TOTAL = 1\n", "def ask():\n    pass\n\nask()\n", "# answer, step\n", BROKEN, AGENT],
    "notes.md": ["Notes\n", POLICY],
}
FIRST = {file: versions[0] for file, versions in VERSIONS.items() if versions[0] is not None}


@pytest.fixture
def root(write):
    return write(FIRST)


@pytest.fixture
def inspected(monkeypatch):
    """The files that were analysed, and not taken from the cache."""
    files, inspect = [], inspection.Inspector.inspect

    def noting(self, file, names):
        files.append(file)
        return inspect(self, file, names)

    monkeypatch.setattr(inspection.Inspector, "inspect", noting)
    return files


def cached(root, **options):
    return engine.analyse(root, Settings(), **options)


def uncached(root, **options):
    """Parsed trees outlive a run, so they are set aside too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inspection, "_built", {})
        return cached(root, use_cache=False, **options)


def cache_folder():
    return Path(os.environ["HARNESSDOC_CACHE_DIR"])


def change_a_file(root, write, chance):
    file = chance.choice(sorted(VERSIONS))
    content = chance.choice([*VERSIONS[file], FIRST.get(file)] if chance.random() < 0.9 else [None])
    if content is None:
        (root / file).unlink(missing_ok=True)
        return f"delete {file}"
    number = VERSIONS[file].index(content)
    write({file: "\n" * chance.randrange(3) + content if isinstance(content, str) else content})
    return f"write version {number} of {file}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
def test_cached_results_equal_uncached_ones_after_random_changes(root, write, seed):
    chance, history, reports = random.Random(seed), [], {cached(root)}
    for _ in range(40):
        history.append([change_a_file(root, write, chance) for _ in range(chance.choice([1, 1, 3]))])
        report = cached(root)
        assert report == uncached(root), history
        reports.add(report)
    assert len(reports) > 5


def test_a_copy_with_other_text_reuses_only_what_holds(root, write, inspected, tmp_path_factory):
    chance, settings, twins = random.Random(0), Settings(uses_priced_in=root), {}
    for _ in range(10):
        copy = shutil.copytree(root, tmp_path_factory.mktemp("copy") / root.name)
        change_a_file(root, write, chance)
        engine.analyse(root, settings, twins=twins)
        reused = engine.analyse(copy, settings, use_cache=False, twins=twins)
        assert reused == engine.analyse(copy, settings, use_cache=False)
    inspected.clear()
    engine.analyse(
        shutil.copytree(copy, tmp_path_factory.mktemp("copy") / root.name), settings, use_cache=False, twins=twins
    )
    assert inspected == []


def test_only_what_a_change_touches_is_analysed_again(root, write, inspected):
    cached(root)
    for change, expected in [
        ({}, []),
        ({"shop/unrelated.py": "TOTAL = 2\n", "notes.md": "More notes\n"}, []),
        ({"shop/policy.md": POLICY * 2}, ["shop/llm.py"]),
    ]:
        inspected.clear()
        write(change)
        cached(root)
        assert inspected == expected


@pytest.mark.parametrize("settled", [False, True])
def test_an_edit_that_keeps_the_size_and_the_time_is_seen(root, write, monkeypatch, settled):
    if settled:
        monkeypatch.setattr(cache, "SETTLING_NANOSECONDS", 0)
    before, status = cached(root), (root / "shop/config.py").stat()
    write({"shop/config.py": FIRST["shop/config.py"].replace("4-5", "4-0")})
    os.utime(root / "shop/config.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != cached(root) == uncached(root)


def test_unsaved_text_is_not_taken_for_the_saved_file(root):
    saved, overlays = cached(root), {"shop/prompts.py": b"POLICY = 'Be brief.'\n"}
    assert saved != cached(root, overlays=overlays) == uncached(root, overlays=overlays)
    assert cached(root) == saved


def test_other_settings_do_not_get_the_same_results(root):
    assert cached(root) != engine.analyse(root, Settings(exclude=("shop/desk.py",)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"HD002", b"HD001"),
        lambda content: content.partition(b"\n")[0] + b"\n[]",
        lambda content: random.Random(0).randbytes(len(content)),
    ],
    ids=["empty", "cut", "altered", "other-shape", "noise"],
)
def test_a_damaged_cache_is_rebuilt(root, inspected, damage):
    expected = cached(root)
    [stored] = cache_folder().glob("*.json")
    stored.write_bytes(damage(stored.read_bytes()))
    inspected.clear()
    assert cached(root) == expected
    assert inspected
    inspected.clear()
    assert cached(root) == expected
    assert not inspected


def test_a_cache_that_cannot_be_written_changes_nothing(root, run, write, monkeypatch):
    def check():
        result = run("harnessdoc", "check")
        return result.returncode, result.stdout, result.stderr

    write({"pyproject.toml": "[tool.harnessdoc]\nexclude = ['build']\n"})
    expected = check()
    assert "HD002" in expected[1]
    # Permissions do not stop root, but a folder in the place of a file does, and so does the reverse.
    for stored in [path for path in cache_folder().rglob("*") if path.is_file()]:
        stored.unlink()
        stored.mkdir()
    assert check() == expected
    monkeypatch.setenv("HARNESSDOC_CACHE_DIR", str(root / "notes.md/cache"))
    assert check() == expected


def test_no_cache_stores_nothing_of_the_project(root, run):
    assert "HD002" in run("harnessdoc", "check", "--no-cache").stdout
    assert all(stored.name.startswith("prices-") for stored in cache_folder().iterdir())


def test_the_cache_holds_no_prompt(root):
    cached(root)
    [stored] = cache_folder().glob("*.json")
    assert b"thirty days" not in stored.read_bytes()
