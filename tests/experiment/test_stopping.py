"""An experiment that is ended from outside."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from harnessdoc.proof.measure import measure

fcntl = pytest.importorskip("fcntl", reason="sends POSIX signals")

COMMAND = [sys.executable, "-m", "harnessdoc", "experiment", "run", "--budget", "1", "--yes"]
# Each of the application's processes shares a lock for as long as it lives.
APP = """
    import fcntl, subprocess, sys, threading, time
    from llm import ask as answer
    alive = open("alive", "a")
    fcntl.flock(alive, fcntl.LOCK_SH)
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(40)"], pass_fds=[alive.fileno()])
    threading.Thread(target=time.sleep, args=[40]).start()
"""


@contextmanager
def in_its_fourth_case(server, folder):
    reached, released = threading.Event(), threading.Event()
    server.script += ["OK"] * 6
    server.respond = lambda request: reached.set() or (released.wait(30) and "OK")
    with subprocess.Popen(COMMAND, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert reached.wait(30)
        yield process
    try:
        with open(folder / "alive") as alive:
            waiting = threading.Thread(target=fcntl.flock, args=[os.dup(alive.fileno()), fcntl.LOCK_EX], daemon=True)
        waiting.start()
        waiting.join(15)
        assert not waiting.is_alive(), "a process of the application's outlived the experiment"
    finally:
        released.set()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_keeps_the_results_so_far(name, project, server, tmp_path):
    project(APP, cases=10)
    with in_its_fourth_case(server, tmp_path) as process:
        process.send_signal(getattr(signal, name))
        printed = process.communicate()[0]
    assert "and 1 call of unknown cost" in printed
    assert process.returncode == 130
    [saved] = tmp_path.rglob("results.json")
    assert json.loads(saved.read_text())["cases"] == 3


def test_further_signals_do_not_lose_the_results(project, server, tmp_path):
    project(APP, cases=10)
    with in_its_fourth_case(server, tmp_path) as process:
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGTERM)
            time.sleep(0.005)
    [saved] = tmp_path.rglob("results.json")
    assert json.loads(saved.read_text())["cases"] == 3


def test_a_killed_run_leaves_its_usage_and_nothing_running(project, server, tmp_path):
    project(APP, cases=10)
    with in_its_fourth_case(server, tmp_path) as process:
        process.kill()
    measured = measure(list(tmp_path.glob(".harnessdoc/**/*.jsonl")))
    assert (measured.total.requests, measured.skipped_lines) == (6, 0)


def test_a_signal_counts_the_calls_that_the_runner_had_yet_to_hear_of(project, server, tmp_path):
    project("from llm import ask\ndef answer(text): return [ask(text) for _ in range(3)]")

    def respond(request):
        if len(server.requests) == 1:
            process.send_signal(signal.SIGSTOP)
        elif len(server.requests) == 3:
            time.sleep(0.1)  # Longer than the runner's wait for an event.
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
            process.wait(30)
        return "OK"

    server.respond = respond
    with subprocess.Popen(COMMAND, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
    assert "and 1 call of unknown cost" in printed
    assert measure(list(tmp_path.glob(".harnessdoc/**/*.jsonl"))).total.requests == 2


def test_the_busy_variant_stops_spending_while_the_idle_ones_tidy_up(project, server, tmp_path):
    project("""
        import llm, threading, time
        def tidy_up():
            threading.main_thread().join()
            open("dismissed", "w").close()
            time.sleep(40)
        threading.Thread(target=tidy_up).start()
        def answer(text): return [llm.ask(text) for _ in range(50)]
    """)

    def respond(request):
        process.send_signal(signal.SIGINT)
        while not (tmp_path / "dismissed").exists() and process.poll() is None:
            time.sleep(0.01)
        return "OK"

    server.respond = respond
    with subprocess.Popen(COMMAND, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.read()
    assert (process.returncode, len(server.requests)) == (130, 1)


def test_a_kill_while_the_results_are_written_leaves_no_half_of_them(project, server, tmp_path, run):
    project(cases=2)
    program = f"""
import resource, signal, sys
from harnessdoc.cli import script
def limit(event, args):
    if event == "open" and "results.json" in str(args[0]):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.addaudithook(limit)
sys.argv[1:] = {COMMAND[3:]}
script()
"""
    assert run("python", "-c", program).returncode == -signal.SIGXFSZ
    assert not list(tmp_path.rglob("results.json"))
    assert measure(list(tmp_path.glob(".harnessdoc/**/*.jsonl"))).total.requests == 4
