import json

import pytest
import yaml

from simulated import server  # noqa: F401

# Importing an SDK takes each variant's process a second, so most of these applications post with httpx2 themselves.
LLM = """
import os
import httpx2

URL = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
client = httpx2.Client(verify=False, timeout=120)

def request(text, model="claude-opus-5-5", **more):
    return {"model": model, "max_tokens": 100, "messages": [{"role": "user", "content": text}], **more}

def ask(text, **options):
    return client.post(URL, json=request(text, **options)).raise_for_status().json()["content"][0]["text"]
"""
HAIKU = {"haiku": {"model_overrides": {"claude-opus-5-5": "claude-haiku-4-5"}}}


@pytest.fixture
def project(write):
    """Write an application, its cases and an experiment on `app:answer`, and return the experiment's path."""

    def write_project(app="from llm import ask as answer", cases=3, **settings):
        if isinstance(cases, int):
            cases = [{"input": f"MARKER {number}", "expected": "OK"} for number in range(cases)]
        experiment = {"name": "trial", "call": "app:answer", "cases": "cases.jsonl", "variants": HAIKU} | settings
        files = {
            "pyproject.toml": "[tool.harnessdoc]\n",
            "llm.py": LLM,
            "app.py": app,
            "cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
            "harnessdoc.experiment.yaml": yaml.safe_dump(experiment, sort_keys=False),
        }
        return write(files) / "harnessdoc.experiment.yaml"

    return write_project
