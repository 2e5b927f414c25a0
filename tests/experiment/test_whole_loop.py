from simulated import EXAMPLES


def test_the_documented_command_goes_from_findings_to_a_proven_saving(run):
    done = run("python", EXAMPLES / "whole_loop.py")
    assert done.returncode == 0, done.stderr
    stages = ["simulated", "HD005 [medium]", "Estimated savings", "haiku: SHIP", "No findings", "Verdict: SHIP"]
    places = [done.stdout.index(stage) for stage in stages]
    assert places == sorted(places)


def test_help_runs_nothing(run):
    assert run("python", EXAMPLES / "whole_loop.py", "--help").stdout.startswith("usage: whole_loop.py [-h]\n")
