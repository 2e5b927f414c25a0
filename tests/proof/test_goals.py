import codecs

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harnessdoc.errors import HarnessdocError
from harnessdoc.proof.goals import FILE_NAME, Goals, read_goals, write_goals


def test_init_writes_every_key_in_the_project_root(write, run):
    root = write({"pyproject.toml": "[tool.harnessdoc]\n", "app/main.py": ""})
    assert run("harnessdoc", "goals", "init", cwd=root / "app").returncode == 0
    assert list(yaml.safe_load((root / FILE_NAME).read_text())) == ["version", *Goals._fields]
    assert read_goals(root) == Goals(app=root.name)


def test_init_never_overwrites(write, run):
    root = write({FILE_NAME: "app: mine\n"})
    result = run("harnessdoc", "goals", "init")
    assert result.returncode == 2
    assert "already exists" in result.stderr
    assert (root / FILE_NAME).read_text() == "app: mine\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.text(), st.lists(st.text(min_size=1), max_size=3))
def test_any_text_survives_a_round_trip(tmp_path, text, items):
    goals = Goals(app=text, monthly_tasks=5, target_cost_per_success=1e-5, constraints=tuple(items))
    write_goals(tmp_path, goals)
    assert read_goals(tmp_path) == goals


@pytest.mark.parametrize(
    "content",
    [
        "app: Café\nlogs: usage\ntarget_cost_per_success: 0.05\n".encode(),
        codecs.BOM_UTF8 + "app: Café\r\nlogs: [usage]\r\ntarget_cost_per_success: .05\r\n".encode(),
        "app: Café\nlogs:\n- usage\nsuccess:\ntarget_cost_per_success: 5.0e-2".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(write, content):
    assert read_goals(write({FILE_NAME: content})) == Goals("Café", target_cost_per_success=0.05, logs=("usage",))


def test_a_missing_or_empty_file_gives_the_defaults(tmp_path, write):
    assert read_goals(tmp_path) == Goals()
    assert read_goals(write({FILE_NAME: "# later\n"})) == Goals()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("max_succes_rate_drop: 2", "did you mean 'max_success_rate_drop'"),
        ("max_success_rate_drop: 2%", "max_success_rate_drop: '2%' is not of type"),
        ("max_success_rate_drop: -1", "less than the minimum"),
        ("max_success_rate_drop: .nan", "not a number"),
        ("max_success_rate_drop: 1\nmax_success_rate_drop: 9", ":2: max_success_rate_drop is set twice"),
        ("app: x\n\tlogs: y", ":2: found character"),
        ("app: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("- app", "is not of type 'object'"),
        ("version: 2", "version: 1 was expected"),
        ("app: Café".encode("latin-1"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_names_the_cause(write, content, cause):
    with pytest.raises(HarnessdocError, match=FILE_NAME) as error:
        read_goals(write({FILE_NAME: content}))
    assert cause in str(error.value)
