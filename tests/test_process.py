"""Sharing work between forked processes."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="only Linux forks, and only with two cores"
)

PROGRAM = """
import json, multiprocessing, os
from harnessdoc.process import brief, on_every_core

parent, both_started = os.getpid(), multiprocessing.Barrier(2)

def work(item):
    both_started.wait(60)
    {in_each}
    return os.getpid()

with brief():
    print(json.dumps(on_every_core(work, ["a", "b"])))
"""


def results_of(in_each):
    done = subprocess.run([sys.executable, "-c", PROGRAM.format(in_each=in_each)], capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


def test_each_item_is_done_once_and_by_its_own_process():
    results = results_of("pass")
    assert sorted(results) == ["a", "b"]
    assert results["a"] != results["b"]


@pytest.mark.parametrize("failure", ["1 / 0", "os.kill(os.getpid(), 9)"])
def test_what_a_failed_process_took_is_left_to_the_caller(failure):
    assert len(results_of(f"os.getpid() == parent or {failure}")) == 1
