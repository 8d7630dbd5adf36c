"""The private state as each release wrote it, from the scene in tests/recorders/state.py."""

import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from sess.agents.hooks.state import hook_states
from sess.base.errors import NewerFormatError
from sess.base.notices import take_warnings
from sess.base.state import Store
from sess.ledger.select_session import own_subject
from sess.ledger.state.inheritance import load_inheritance
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import open_workspace
from tests.support.frozen_state import DIRTY, RECORDED_IN, V1, made_newer, thaw
from tests.support.summaries import SUMMARY

STATE = V1 / "state"
SCENES = pytest.mark.parametrize(("state", "total"), [(STATE, 10), (V1 / "session/state", 13)])


def documents(state, total):
    """A hook's memo is the one JSON file that is not a document."""
    paths = [path.relative_to(state) for path in state.rglob("*.json") if path.parent.name != "hooks"]
    assert len(paths) == total
    return [str(path.with_suffix("")) for path in paths]


def stored(name):
    (path,) = STATE.glob(f"sessions/none-*/{name}.json")
    return json.loads(path.read_text())["data"]


@pytest.fixture
def repo(sandbox):
    return thaw(sandbox, V1, "main")


@pytest.fixture
def recorded_today(monkeypatch):
    """Old events expire."""
    first = json.loads((STATE / "events.jsonl").read_text().partition("\n")[0])
    monkeypatch.setattr(time, "time", lambda: first["at"] + 60)


@SCENES
def test_every_document_opens_as_it_was_written(sandbox, state, total):
    shutil.copytree(state, sandbox.state)
    for name in documents(state, total):
        assert Store().load(name) == json.loads((state / f"{name}.json").read_text())["data"]
    assert take_warnings() == []


def test_notes_keep_their_numbers_and_their_parts(repo):
    repo.sess("note", "lesson", "A new one")
    notes = {note["number"]: note for note in repo.sess("note", "--list", "--json").json["notes"]}
    assert list(notes) == [2, 3, 4, 5, 6]
    assert [notes[2][key] for key in ("kind", "stream", "owner")] == ["blocked", "Ops", "platform"]
    assert (notes[3]["text"], notes[3]["why"]) == ("Cap the wait", "Uploads hold a lock")
    assert notes[5]["edit"] == {"path": "limits.py", "old": "WAIT = 1", "new": "WAIT = 5"}


def test_items_keep_their_ids_and_their_baseline(repo):
    repo.write(*DIRTY)
    assert repo.sess("status", "--view", "delta", "--json").json["items"] == []
    items = {item["text"]: item["id"] for item in repo.sess("status", "--json").json["items"]}
    assert (items["Retry with backoff"], items["Load-test the proxy"]) == ("R01", "R05")


def test_an_inheritance_and_marks_open_whole(repo):
    workspace = open_workspace(repo.path)
    person = own_subject(workspace)
    inheritance = load_inheritance(workspace.store, person)
    inherited = inheritance.summary
    for part in ("label", "topic", "next_action", "open_items", "decisions", "instructions", "watch_outs"):
        assert getattr(inherited, part) == getattr(SUMMARY, part)
    assert inherited.lessons == SUMMARY.lessons
    assert [(each.kind, each.agent) for each in inheritance.sources] == [("carry", "claude")]
    marks, written = load_marks(workspace.store, person.agent, person.id), stored("marks")
    claim = marks.claims[str(repo / "limits.py")]
    assert marks.last("parked") == written["times"]["parked"]
    assert {"at": claim.at, "content": claim.content} == written["claims"][f"{RECORDED_IN}/limits.py"]


def test_a_saved_plan_still_runs(repo):
    repo.write(*DIRTY)
    (plan,) = stored("plans")
    repo.sess("close", "--plan", plan, "--yes")
    assert repo.git("log", "-1", "--format=%s") == "Wait between tries"
    assert repo.git("show", "HEAD:limits.py") == "TRIES = 3\nWAIT = 5"


def test_a_close_can_still_be_undone(repo):
    assert repo.sess("undo", "--yes", "--json").json["stays"] == []
    assert repo.git("log", "-1", "--format=%s") == "Park the retries"
    assert (repo.read("limits.py"), repo.read("upload.py")) == ("TRIES = 1\nWAIT = 1\n", "retry()\n")


@pytest.mark.parametrize("source", ["events.jsonl", "state.db"])
def test_events_still_fold(sandbox, recorded_today, source):
    sandbox.state.mkdir()
    (sandbox.state / "events.jsonl").touch()
    shutil.copy(STATE / source, sandbox.state)
    asking, waiting = (hook_states()["claude", name] for name in ("asking", "waiting"))
    assert (asking.state, asking.questions[0].text) == ("ASK", "Which store?")
    assert [option.label for option in asking.questions[0].options] == ["SQLite", "S3"]
    assert (waiting.state, waiting.text) == ("WAIT", "WAITING: CI")


@SCENES
def test_no_newer_document_is_read_or_changed(sandbox, state, total):
    shutil.copytree(state, sandbox.state)
    for name in documents(state, total):
        before = made_newer(path := sandbox.state / f"{name}.json")
        with pytest.raises(NewerFormatError), Store().editing(name) as data:
            data["changed"] = True
        with pytest.raises(NewerFormatError):
            Store().save(name, {})
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("document", "command"),
    [
        ("sessions/none-*/notes", ["note", "next", "Go on"]),
        ("sessions/none-*/items", ["status"]),
        ("sessions/none-*/marks", ["close", "--yes"]),
        ("sessions/none-*/inheritance", ["handover"]),
        ("sessions/none-*/plans", ["close", "--plan", *stored("plans"), "--yes"]),
        ("closes/*/none", ["undo", "--yes"]),
        ("closes/*/none", ["close", "--yes"]),
    ],
)
def test_a_command_that_needs_a_newer_document_refuses(repo, document, command):
    (path,) = repo.sandbox.state.glob(f"{document}.json")
    before = made_newer(path), repo.snapshot()
    assert "is in format 2, newer than" in repo.sess(*command, code=1).err
    assert (path.read_bytes(), repo.snapshot()) == before


def test_newer_events_are_passed_over_untouched(sandbox, recorded_today):
    shutil.copytree(STATE, sandbox.state, ignore=shutil.ignore_patterns("state.db"))
    before = made_newer(sandbox.state / "events.jsonl")
    assert hook_states() == {}
    assert (sandbox.state / "events.jsonl").read_bytes() == before


def test_a_newer_database_is_done_without_and_left_untouched(sandbox, recorded_today):
    shutil.copytree(STATE, sandbox.state)
    with closing(sqlite3.connect(path := sandbox.state / "state.db")) as database:
        database.executescript("ALTER TABLE current_state RENAME TO later; PRAGMA user_version = 2")
    before = path.read_bytes()
    assert hook_states()["claude", "asking"].state == "ASK"
    assert path.read_bytes() == before


def test_no_fixture_holds_a_path_of_the_machine_that_recorded_it():
    for path in filter(Path.is_file, V1.rglob("*")):
        assert not re.search(rb"/tmp/|/\.venv/|/home/(?!dev\b)", path.read_bytes()), path
