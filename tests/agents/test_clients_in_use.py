"""A client that has left no trace on the machine is never imported."""

import sys

from sess.agents.clients import NAMES

_LOOK = "from sess.agents import clients as c; c.live_sessions(), c.calling_session()"


def imported_clients(sandbox, **variables):
    loaded = sandbox.run(sys.executable, "-c", f"{_LOOK}; import sys; print(*sys.modules)", env=variables).out
    assert "sess.agents.clients" in loaded
    return {name for name in NAMES if f"sess.agents.{name}" in loaded}


def test_only_a_client_with_a_folder_or_a_variable_is_imported(sandbox):
    assert imported_clients(sandbox, XDG_DATA_HOME=sandbox.home) == set()
    (sandbox.home / ".copilot").mkdir()
    assert imported_clients(sandbox, CURSOR_AGENT="1") == {"copilot", "cursor"}
