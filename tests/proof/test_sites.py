from pathlib import Path

import pytest

from harnessdoc.lint.outcome import Outcome
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.results import Finding, Place, SiteSummary


def call(file, line, function):
    return Place(file, line, 1, line + 3, 2, function)


def site(place, *callers):
    return SiteSummary(place, "anthropic", (), (), 0, "unknown", callers, None)


def finding(place, *paths):
    return Finding("HD006", "medium", place, "", "", (), None, paths)


ASK = call("src/pkg/llm.py", 10, "Client.ask")
LABEL = call("src/pkg/triage.py", 5, "label")
ESSAY = call("src/pkg/__init__.py", 7, "outer.essay")
BOTH = call("src/pkg/desk.py", 3, "answer"), call("src/pkg/desk.py", 13, "answer")
RUN, OTHER_RUN = call("src/pkg/jobs.py", 2, "run"), call("tools/jobs.py", 2, "run")
SCAN = Outcome(Path("/home/shop"), call_sites=(site(ASK, LABEL, ESSAY, *BOTH), site(RUN), site(OTHER_RUN)))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("src/pkg/llm.py:Client.ask", [ASK]),
        ("pkg/llm.py:Client.ask", [ASK]),
        ("./src/pkg/llm.py:ask", [ASK]),
        ("shop/src/pkg/llm.py:Client.ask", [ASK]),
        ("/srv/app/src/pkg/llm.py:Client.ask", [ASK]),
        (r"C:\app\src\pkg\llm.py:Client.ask", [ASK]),
        ("pkg.llm:Client.ask", [ASK]),
        ("pkg.llm.Client.ask", [ASK]),
        ("pkg/llm.py:10", [ASK]),
        ("pkg/llm.py:13", [ASK]),
        ("Client.ask", [ASK]),
        ("ask", [ASK]),
        ("pkg.triage.label", [LABEL]),
        ("__main__:label", [LABEL]),
        ("pkg/triage.py:label.<locals>.<listcomp>", [LABEL]),
        ("pkg:outer.<locals>.essay", [ESSAY]),
        ("pkg.outer.<locals>.essay", [ESSAY]),
        ("pkg/desk.py:answer", BOTH),
        ("pkg/desk.py:14", BOTH[1:]),
        ("tools.jobs.run", [OTHER_RUN]),
        ("run", []),
        ("jobs.py:run", []),
        ("pkg/llm.py:14", []),
        ("billing/llm.py:Client.ask", []),
        ("other/tools/jobs.py:run", []),
        ("pkg/llm.py:Other.ask", []),
        ("pkg/llm.py:", []),
        ("", []),
    ],
)
def test_a_label_names_one_function(label, expected):
    assert SiteIndex(SCAN).calls(label) == set(expected)


def test_several_models_count_only_where_they_serve_one_use():
    index = SiteIndex(SCAN)
    assert index.models_seen({"label": ["b"], "pkg.triage:label": ["a"], "ask": ["c"], "gone": ["d"]}) == {
        (LABEL.file, "label"): ("a", "b"),
        (ASK.file, "Client.ask"): ("c",),
    }
    assert index.models_seen({"ask": ["a", "b"], "answer": ["a", "b"]}) == {}


def test_a_finding_on_one_caller_owns_only_that_caller():
    index, one = SiteIndex(SCAN), finding(LABEL, (ASK, LABEL))
    owned = [calls for calls in ([LABEL], [ASK], [ESSAY], BOTH, [RUN]) if index.only_wasteful(calls, one)]
    assert owned == [[LABEL]]


def test_a_finding_on_the_wrapper_owns_all_its_callers():
    index, whole = SiteIndex(SCAN), finding(ASK, (ASK,))
    assert all(index.only_wasteful(calls, whole) for calls in ([LABEL], [ASK], BOTH))
    assert not index.only_wasteful([RUN], whole)


def test_a_finding_on_a_loop_owns_the_call_in_it():
    loop = finding(LABEL._replace(line=4), (ASK, LABEL, BOTH[0]))
    assert SiteIndex(SCAN).only_wasteful([LABEL], loop)


def test_a_wrapper_with_one_caller_belongs_to_it():
    index = SiteIndex(Outcome(Path("/"), call_sites=(site(ASK, LABEL),)))
    assert index.only_wasteful([ASK], finding(LABEL, (ASK, LABEL)))


def test_a_function_that_also_makes_a_sound_call_is_not_owned():
    assert not SiteIndex(SCAN).only_wasteful(BOTH, finding(BOTH[0], (ASK, BOTH[0])))
    assert not SiteIndex(SCAN).only_wasteful([LABEL], finding(BOTH[0], (ASK, BOTH[0], LABEL)))
