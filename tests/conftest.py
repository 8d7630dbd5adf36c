import os

import pytest
from hypothesis import HealthCheck, settings

from sess.base.notices import take_warnings
from tests.support.forks import forked  # noqa: F401
from tests.support.namespaces import isolate
from tests.support.sandbox import Sandbox

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    # pytest has redirected the standard streams by now, and the new process must get the real ones.
    capture = config.pluginmanager.getplugin("capturemanager")
    if capture:
        capture.suspend_global_capture(in_=True)
    isolate()


@pytest.fixture(autouse=True)
def sandbox():
    """Code that a test calls directly sees the same environment as the commands that it runs."""
    box, outside = Sandbox(), dict(os.environ)
    os.environ.clear()
    os.environ.update(box.env)
    take_warnings()
    yield box
    box.close()
    os.environ.clear()
    os.environ.update(outside)


@pytest.fixture
def repo(sandbox):
    return sandbox.repo()


@pytest.fixture
def github(sandbox):
    from tests.support.github_server import GitHubServer  # Its GraphQL library is slow to import.

    server = GitHubServer(sandbox)
    yield server
    server.close()
    assert not server.invalid
