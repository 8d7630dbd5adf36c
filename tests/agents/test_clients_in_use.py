"""A client that has left no trace on the machine is never imported."""

import re

from sess.agents.clients import NAMES


def imported_clients(repo, *arguments, **variables):
    unset = dict.fromkeys(["GEMINI_CLI_HOME"])  # The sandbox points it at a folder that exists.
    result = repo.sess(*arguments, env={"PYTHONVERBOSE": "1", **unset, **variables}, code=None)
    return set(re.findall(r"import 'sess\.agents\.(\w+)", result.err)) & set(NAMES)


def test_only_a_client_with_a_folder_or_a_variable_is_imported(repo, sandbox):
    for command in (["status"], ["list", "--offline"], ["find", "cart"]):
        assert imported_clients(repo, *command) == set()
    (sandbox.home / ".copilot").mkdir()
    assert imported_clients(repo, "status", CURSOR_AGENT="1") == {"copilot", "cursor"}
