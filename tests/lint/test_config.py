import pytest

from harnessdoc.lint.config import Config, load_config
from harnessdoc.settings import Settings, Wrapper
from lint.samples import WASTEFUL

EVERY_KEY = """\
[tool.harnessdoc]
select = ["HD00"]
ignore = ["HD009"]
fail-on = "high"
exclude = ["vendor/"]
baseline = "ci/accepted.json"
premium-input-price = 10
per-file-ignores = { "scripts/*" = ["HD004"] }
wrappers = [{ function = "company_llm.ask", provider = "anthropic", output-cap = "limit" }]
models = { "app.py:ask" = "gpt-5", "./app.py:Agent.run" = ["a", "b"] }
"""


@pytest.mark.parametrize("saved", [EVERY_KEY.encode(), EVERY_KEY.replace("\n", "\r\n").encode("utf-8-sig")])
def test_every_key_is_read(write, saved):
    root = write({"pyproject.toml": saved})
    assert load_config(root) == Config(
        Settings(
            exclude=("vendor/",),
            premium_input_price=10.0,
            wrappers=(Wrapper("company_llm.ask", "anthropic", output_cap="limit"),),
            site_models=(("app.py:ask", ("gpt-5",)), ("app.py:Agent.run", ("a", "b"))),
        ),
        select=("HD00",),
        ignore=("HD009",),
        per_file_ignores=(("scripts/*", ("HD004",)),),
        fail_on="high",
        baseline=root / "ci/accepted.json",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fail_on = 'high'", "unknown key 'fail_on'; did you mean 'fail-on'?"),
        ("fail-on = 'hihg'", "did you mean 'high'?"),
        ("ignore = ['HD04']", "did you mean 'HD004' (unbounded-retry)?"),
        ("select = ['volatile-prefix']", "did you mean 'HD001'"),
        ("per-file-ignores = { 'a.py' = ['E501'] }", "unknown rule 'E501'"),
        ("exclude = 'vendor'", "exclude: 'vendor' is not of type 'array'"),
        ("wrappers = [{ function = 'a.b', output_cap = 'n' }]", "did you mean 'output-cap'?"),
        ("wrappers = [{ function = 'ask' }]", "wrappers.0.function"),
        ("models = { 'app.py:12' = 'gpt-5' }", "app.py:12"),
        ("premium-input-price = nan", "premium-input-price"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_even_after_a_good_run(write, harnessdoc, line, message):
    write({"pyproject.toml": "[tool.harnessdoc]\n"})
    assert harnessdoc("check").code == 0
    write({"pyproject.toml": f"[tool.harnessdoc]\n{line}\n"})
    for _ in range(2):
        code, out, err = harnessdoc("check")
        assert (code, out) == (2, "")
        assert "pyproject.toml" in err
        assert message in err


def test_a_configuration_in_utf16_is_not_skipped(write, harnessdoc):
    write({"pyproject.toml": EVERY_KEY.encode("utf-16")})
    code, _, err = harnessdoc("check")
    assert code == 2
    assert "UTF-8" in err


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("app/jobs/run.py", True),
        ("./app/jobs/run.py", True),
        ("run.py", True),
        ("r*.py", True),
        ("jobs", True),
        ("jobs/", True),
        ("app/*", True),
        ("app/jobs", True),
        ("app\\jobs\\*.py", True),
        ("**/jobs/**", True),
        ("**/app/**/*.py", True),
        ("app/**/jobs/run.py", True),
        ("jobs/*", False),
        ("/jobs", False),
        ("app/job", False),
    ],
)
def test_per_file_patterns(pattern, matches):
    config = Config(per_file_ignores=((pattern, ("HD00",)),))
    assert config.reports("HD004", "app/jobs/run.py") is not matches
    assert config.reports("HD010", "app/jobs/run.py")


@pytest.mark.parametrize(
    ("table", "args", "rules"),
    [
        ("", [], ["HD004", "HD010"]),
        ("ignore = ['HD010']", [], ["HD004"]),
        ("select = ['HD004']\nignore = ['HD00']", [], ["HD004"]),
        ("ignore = ['HD010']", ["--select", "hd010"], ["HD010"]),
        ("ignore = ['HD010']", ["--ignore", "HD004"], []),
        ("exclude = ['app.py']", [], []),
    ],
)
def test_selection(write, found, table, args, rules):
    write({"pyproject.toml": f"[tool.harnessdoc]\n{table}\n", "app.py": WASTEFUL})
    assert [finding.split()[1] for finding in found(*args)] == rules
