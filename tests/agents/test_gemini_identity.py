"""Which Gemini CLI process has which chat."""

import json
import time
from datetime import UTC, datetime

import pytest

from sess.agents.gemini.client import CLIENT
from sess.agents.hooks.log import append_event
from sess.agents.reading import read_digest
from sess.base import processes
from sess.base.config import Settings
from sess.fleet.state import read_states
from tests.support.waiting import wait_for

A, B, C = (letter * 8 + "-0000" for letter in "abc")


def stamp(offset):
    return datetime.fromtimestamp(time.time() + offset, UTC).isoformat()


class Project:
    def __init__(self, repo):
        self.repo, self.folder = repo, repo.sandbox.home / ".gemini/tmp/app"
        (self.folder / "chats").mkdir(parents=True)
        (self.folder / ".project_root").write_text(str(repo.path))
        self.script = repo.sandbox.home / "gemini"
        self.script.write_text("read line\n")

    def launch(self, *arguments):
        options = {"executable": "/bin/sh", "stdin": -1, "start_new_session": True}
        child = self.repo.sandbox.spawn("node", self.script, *arguments, cwd=self.repo.path, **options)
        wait_for(lambda: processes.command_line(child.pid)[:1] == ["node"], "the process start")
        return child

    def chat(self, session_id, begins=0, name="00", **message):
        header = {"sessionId": session_id, "projectHash": "0", "startTime": stamp(begins)}
        said = {"id": "1", "timestamp": stamp(begins), "type": "user", "content": "Fix it"} | message
        path = self.folder / f"chats/session-2026-01-01T00-{name}-{session_id[:8]}.jsonl"
        path.write_text(f"{json.dumps(header)}\n{json.dumps(said)}\n")
        return path

    def typed(self, launch_id, text, after):
        entry = {"sessionId": launch_id, "message": text, "timestamp": stamp(after)}
        (self.folder / "logs.json").write_text(json.dumps([entry]))


@pytest.fixture
def project(repo):
    return Project(repo)


def live():
    return {session.id: session.live.pid for session in CLIENT.live_sessions()}


def test_a_lone_client_has_the_chat_that_began_with_it_until_it_exits(project):
    client = project.launch()
    project.chat(A)
    project.chat(B, begins=-600)  # An earlier one, to which this launch has added a title.
    project.chat(C, begins=600)  # A headless run that came and went.
    assert live() == {A: client.pid}
    client.kill()
    client.wait()
    assert live() == {}


def test_two_that_start_together_are_live_but_neither_is_guessed(project):
    project.launch(), project.launch()
    project.chat(A), project.chat(B)
    assert live() == {A: None, B: None}


def test_a_later_chat_is_not_given_to_a_client_that_has_none(project):
    project.launch()
    project.chat(B, begins=600)
    assert live() == {B: None}


def test_an_id_on_the_command_line_settles_it(project):
    first, second = project.launch(f"--session-id={A}"), project.launch("--resume", B)
    real = project.chat(B, begins=-600)
    project.chat(A), project.chat(B, name="10")
    assert live() == {A: first.pid, B: second.pid}
    assert CLIENT.find(B)[0].transcript == real


def test_a_hook_settles_it_until_a_switch(project):
    first, second = project.launch(), project.launch()
    project.chat(A), project.chat(B)
    for session_id, pid in ((A, second.pid), (B, first.pid)):
        append_event(
            {"at": time.time(), "agent": "gemini", "session": session_id, "event": "started", "pid": pid}
        )
    assert live() == {A: second.pid, B: first.pid}
    project.typed(A, "/resume", after=1)
    assert live() == {A: None, B: first.pid}


def test_a_clear_is_followed_and_a_switch_is_not_guessed(project):
    client = project.launch()
    project.chat(A), project.typed(A, "/clear", after=9), project.chat(B, begins=10)
    assert live() == {B: client.pid}
    assert read_digest(CLIENT.find(B)[0]).cleared_at is not None
    project.typed(A, "/resume", after=9)
    assert set(live().values()) == {None}


@pytest.mark.parametrize(("tool", "status"), [("ask_user", "waiting"), ("run_shell_command", "busy")])
def test_only_a_question_on_disk_is_known_to_wait(project, tool, status):
    project.launch()
    call = {"id": "c", "name": tool, "status": "scheduled", "args": {"questions": [{"question": "Which?"}]}}
    with project.chat(A).open("a") as chat:
        chat.write(
            json.dumps({"id": "2", "timestamp": stamp(1), "type": "gemini", "toolCalls": [call]}) + "\n"
        )
    assert [state.status for state in read_states(Settings())] == [status]
