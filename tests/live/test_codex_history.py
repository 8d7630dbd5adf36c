"""How the real Codex records a rewind and a goal."""

import pytest

from tests.support.codex_rig import write
from tests.support.model_server import Hold, Say
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


def requests_in(repo, session_id):
    items = repo.sess("status", "--json", "--session", session_id).json["items"]
    return [(item["text"], item["status"]) for item in items]


def test_a_rewound_thread_is_one_session_and_an_interrupted_goal_stays_open(codex, repo):
    pane = codex.start(repo)
    pane.turn("Add the first table", write("first.py", "x\n"), Say("Added."))
    pane.turn("Add a purple theme", Say("Which purple?"))
    pane.press("Escape")
    pane.wait_for("again to edit")
    pane.press("Escape")
    wait_for(lambda: "again to edit" not in pane.screen(), "the list of prompts", explain=pane.screen)
    pane.press("Enter")
    pane.wait_for("File changes are unchanged")
    pane.press("C-u")
    codex.on("sift the sand", write("sift.py", "x\n"), Hold())
    pane.submit("/goal sift the sand")
    pane.wait_for("sift.py")
    pane.press("Escape")
    pane.wait_for("Conversation interrupted")

    assert len(codex.transcripts()) == 2
    assert requests_in(repo, pane.session_id)[:2] == [
        ("Add the first table", "done"),
        ("/goal sift the sand", "in-progress"),
    ]
