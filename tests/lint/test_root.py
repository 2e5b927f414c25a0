import pytest

from harnessdoc.lint.root import absolute, find_root

TABLE = "[tool.harnessdoc]\n"
PLAIN = "[project]\ndependencies = ['flake8-harnessdoc']\n"


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({".git/HEAD": "", "a/pyproject.toml": TABLE}, "a"),
        ({".git/HEAD": "", "a/pyproject.toml": "[tool]\nharnessdoc.fail-on = 'high'\n"}, "a"),
        ({".git/HEAD": "", "a/harnessdoc-baseline.json": ""}, "a"),
        ({".git/HEAD": "", "a/pyproject.toml": PLAIN}, "."),
        ({"pyproject.toml": TABLE, "a/.git": "gitdir: elsewhere"}, "a"),
        ({"pyproject.toml": TABLE, "a/pyproject.toml": PLAIN}, "."),
        ({"pyproject.toml": PLAIN, "a/pyproject.toml": PLAIN}, "a"),
        ({}, "."),
    ],
)
def test_the_root_is_the_strongest_nearby_marker(write, files, root):
    write({**files, "a/b/app.py": ""})
    assert find_root(absolute("a/b/app.py")) == absolute(root)


def test_a_path_outside_the_working_folder_is_its_own_root(write, monkeypatch):
    monkeypatch.chdir(write({"here/x.py": "", "there/app.py": ""}) / "here")
    assert find_root(absolute("../there/app.py")) == find_root(absolute("../there")) == absolute("../there")


def test_a_linked_file_stays_in_the_project_that_links_to_it(write):
    folder = write({"a/pyproject.toml": TABLE, "b/pyproject.toml": TABLE, "b/app.py": ""})
    (folder / "a/link.py").symlink_to(folder / "b/app.py")
    assert find_root(absolute("a/link.py")) == absolute("a")
