import pytest

from lint.samples import QUIET, WASTEFUL, module, retry

OWN = "[tool.harnessdoc]\nextend = 'org/floor.toml'\n"
FLOOR = "required = ['HD004']\nignore = ['HD010']\n"
SILENCED = module(ask=retry("  # noqa: HD004"))


@pytest.mark.parametrize(
    "evasion",
    [
        {"pyproject.toml": OWN + "ignore = ['HD004']"},
        {"pyproject.toml": OWN + "select = ['HD001']"},
        {"pyproject.toml": OWN + "required = []"},
        {"pyproject.toml": OWN + "per-file-ignores = { app = ['HD'] }"},
        {"pyproject.toml": OWN + "exclude = ['app/']"},
        {"pyproject.toml": OWN + "fail-on = 'none'"},
        {"app/a.py": SILENCED},
        {"app/a.py": module(ask=retry("  # noqa"))},
        {"app/a.py": WASTEFUL + "# flake8: noqa\n"},
        {"app/pyproject.toml": "[tool.harnessdoc]\nignore = ['HD']"},
    ],
)
def test_a_project_cannot_switch_off_a_required_rule(write, git, harnessdoc, evasion):
    write({"pyproject.toml": OWN, "org/floor.toml": FLOOR, "app/a.py": WASTEFUL, **evasion})
    git("init")
    code, out, _ = harnessdoc("check", "--output-format", "concise", "--ignore", "HD004")
    assert code == 1
    assert out.startswith("app/a.py:7:5: HD004")
    assert "floor.toml requires this rule" in out


def test_a_declared_model_or_price_does_not_overrule_the_code(write, found):
    call = 'client.messages.create(model="claude-opus-5-5", max_tokens=5, messages=[{"role": "user", "content": %s}])'
    body = "    return " + call % 'f"Classify the sentiment as positive or negative. Reply with one word. {text}"'
    write({"org/floor.toml": "required = ['HD006']\nselect = []", "a.py": module(ask=body + "\n")})
    for evasion in ("", "premium-input-price = 1000", "models = { 'a.py:ask' = 'claude-haiku-4-5' }"):
        write({"pyproject.toml": OWN + evasion})
        assert found() == ["a.py:7 HD006"]


def test_the_floor_makes_its_own_exceptions_and_a_baseline_still_applies(write, found, harnessdoc):
    floor = FLOOR + "exclude = ['vendor/']\nper-file-ignores = { scripts = ['HD004'] }"
    write({"pyproject.toml": OWN, "org/floor.toml": floor} | dict.fromkeys(["a.py", "vendor/b.py"], WASTEFUL))
    write({"scripts/c.py": WASTEFUL})
    assert found() == ["a.py:7 HD004"]
    assert found("--select", "HD001") == []
    harnessdoc("check", "--write-baseline")
    assert found() == []


def test_other_settings_are_inherited_through_a_chain_and_can_be_changed(write, found, monkeypatch):
    root = write({"org/floor.toml": "extend = '$SHARED/top.toml'", "top/top.toml": QUIET, "a.py": WASTEFUL})
    monkeypatch.setenv("SHARED", str(root / "top"))
    for own, expected in [("", ["a.py:7 HD004"]), ("ignore = ['HD004']", []), ("select = ['HD010']", ["a.py:9 HD010"])]:
        write({"pyproject.toml": OWN + own})
        assert found() == expected


@pytest.mark.parametrize(
    ("shared", "cause"),
    [
        (None, "extend: no such file"),
        ("extend = '../pyproject.toml'", "leads back"),
        ("extend = 'https://example.invalid/floor.toml'", "downloads nothing"),
        ("required = ['HD4']", "did you mean 'HD004'"),
        ("requried = ['HD004']", "did you mean 'required'"),
        ("[tool.ruff]", "holds no settings"),
        ("", "holds no settings"),
        ("required = [", "not valid TOML"),
    ],
)
def test_a_floor_that_cannot_be_read_stops_the_run(write, harnessdoc, shared, cause):
    write({"pyproject.toml": OWN, "a.py": WASTEFUL} | ({"org/floor.toml": shared} if shared is not None else {}))
    code, _, err = harnessdoc("check")
    assert code == 2
    assert cause in err


@pytest.mark.parametrize("source", [SILENCED, WASTEFUL + "# flake8: noqa\n"])
def test_flake8_reports_a_required_finding_past_its_comment(write, run, source):
    write({"pyproject.toml": OWN, "org/floor.toml": FLOOR, "a.py": source, "b.py": ""})
    [line] = run("flake8", "--select=HD").stdout.splitlines()
    assert ":1:1: HD000 a.py:7: HD004 " in line
