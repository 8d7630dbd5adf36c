import json
import os

import pytest

from sess.agents.claude.client import CLIENT
from sess.agents.clients import calling_session
from sess.base import processes
from tests.support.claude_log import ClaudeLog
from tests.support.waiting import wait_for


def live_ids():
    return {session.id for session in CLIENT.live_sessions()}


def test_two_sessions_share_a_folder_and_one_clears(repo):
    a = ClaudeLog(repo).prompt("A").go_live()
    b = ClaudeLog(repo).prompt("B").go_live()
    old_shell = a.env
    assert CLIENT.caller(old_shell).id == a.id
    cleared = a.clear()
    b.reply("B wrote last.")
    assert live_ids() == {cleared.id, b.id}
    assert CLIENT.caller(cleared.env).id == CLIENT.caller(old_shell).id == cleared.id


def test_an_entry_is_live_only_with_its_own_process(repo):
    ClaudeLog(repo).go_live().crash()
    ClaudeLog(repo).go_live(procStart="1")
    ClaudeLog(repo).go_live(kind="bg", spare=True)
    ClaudeLog(repo).go_live(pid="seven")
    ClaudeLog(repo).go_live().entry.write_text("{")
    unreaped = ClaudeLog(repo).go_live()
    unreaped.process.kill()
    real = ClaudeLog(repo).go_live("waiting", "input needed")
    wait_for(lambda: live_ids() == {real.id}, "only the real session")
    [session] = CLIENT.live_sessions()
    assert (session.transcript, session.live.pid, session.live.waiting_for) == (
        None,
        real.process.pid,
        "input needed",
    )


def test_a_moved_session_is_its_job_even_after_a_clear(repo):
    viewer = ClaudeLog(repo).prompt("Add storage").go_live("busy", parkedJobId="fa9eac56")
    job = ClaudeLog(repo, name="storage").go_live(kind="bg", jobId="fa9eac56")
    [session] = CLIENT.live_sessions()
    assert (session.id, session.live.kind, session.transcript) == (job.id, "interactive", viewer.path)
    cleared = job.clear().go_live(kind="bg", jobId="fa9eac56")
    [session] = CLIENT.live_sessions()
    assert (session.id, session.live.kind, session.transcript) == (cleared.id, "interactive", cleared.path)


def test_a_status_from_a_later_client_is_unknown_and_never_idle(repo):
    ClaudeLog(repo).go_live("dreaming")
    assert CLIENT.live_sessions()[0].live.status == "unknown"


@pytest.mark.skipif(not processes.in_private_namespace(), reason="needs a private PID namespace")
def test_a_process_that_a_sandbox_hides_may_be_live(repo):
    machine = f"linux:{processes.machine_id()}"
    hidden = ClaudeLog(repo).go_live(pidDomain=f"{machine}:pid:[1]").crash()
    ClaudeLog(repo).go_live(pidDomain=f"{machine}:{processes.pid_namespace()}").crash()
    ClaudeLog(repo).go_live(pidDomain="linux:another-machine:pid:[1]").crash()
    assert [(each.id, each.live.seen, each.live.pid) for each in CLIENT.live_sessions()] == [
        (hidden.id, False, None)
    ]


def test_a_client_that_exports_no_id_is_found_among_the_ancestors(repo):
    log = ClaudeLog(repo).go_live(pid=os.getppid(), procStart=processes.process(os.getppid()).birth)
    assert CLIENT.caller({"CLAUDECODE": "1"}).id == log.id
    assert calling_session() is None


def test_stored_sessions_are_those_of_this_worktree_and_not_of_a_namesake(sandbox):
    repo = sandbox.repo("my app😀")
    here = ClaudeLog(repo, name="billing").prompt("Here")
    ClaudeLog(sandbox.repo("my app😀-api")).prompt("Elsewhere")
    assert here.path.parent.name.endswith("-my-app--")
    assert [(each.id, each.name) for each in CLIENT.stored_sessions(repo.path, 0)] == [(here.id, "billing")]
    assert [each.transcript for each in CLIENT.find(here.id[:8])] == [here.path]
    os.utime(here.path, (5, 5))
    assert CLIENT.stored_sessions(repo.path, 10) == []


def test_a_project_that_a_variable_named_is_seen(repo):
    log = ClaudeLog(repo).prompt("Here")
    log.path.parent.rename(log.path.parent.with_name("chosen-name"))  # As CLAUDE_CODE_PROJECT_DIR_NAME does.
    assert [session.id for session in CLIENT.stored_sessions(repo.path, 0)] == [log.id]


def test_a_folder_stored_decomposed_is_the_one_recorded_composed(sandbox):
    repo = sandbox.repo("cafe\u0301")
    composed = repo.path.with_name("caf\u00e9")
    composed.symlink_to(repo.path)  # On macOS both names lead to the one folder.
    log = ClaudeLog(repo).prompt("Here")
    log.path.write_text(json.dumps(json.loads(log.path.read_text()) | {"cwd": str(composed)}))
    assert log.path.parent.name.endswith("-caf-")
    assert [(each.id, each.cwd) for each in CLIENT.stored_sessions(repo.path, 0)] == [(log.id, composed)]
