import gc
import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from sess.base.notices import take_warnings
from sess.ledger.workspace import known_renames
from tests.support.closing import warm_up
from tests.support.forks import Forks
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


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a terminal or a server, so one more worker than cores keeps the cores busy."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    gc.freeze()  # Or each collection of garbage would walk every module and test, in each fork too.


@pytest.fixture(scope="session")
def forks():
    with closing(Forks()) as server:
        yield server


@pytest.fixture(autouse=True)
def sandbox(request, forks):
    """Code that a test calls directly sees the same environment as the commands that it runs."""
    is_installed = any(request.node.get_closest_marker(name) for name in ("installed", "agents"))
    is_patched = "monkeypatch" in request.fixturenames
    if is_patched:
        warm_up()
    box = Sandbox(forks=None if is_installed else forks, is_patched=is_patched)
    outside = dict(os.environ)
    os.environ.clear()
    os.environ.update(box.env)
    take_warnings()
    known_renames.cache_clear()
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
