import pytest
from simulated import server  # noqa: F401

from harnessdoc.runtime import clients


@pytest.fixture(autouse=True)
def fresh_litellm():
    yield
    clients._of_litellm.clear()
