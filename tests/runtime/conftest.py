import pytest

from harnessdoc.runtime import clients
from simulated import server  # noqa: F401


@pytest.fixture(autouse=True)
def fresh_litellm():
    yield
    clients._of_litellm.clear()
