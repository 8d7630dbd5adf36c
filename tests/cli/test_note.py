import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from sess.base.errors import SessError
from sess.base.files import decode
from sess.ledger.select_session import own_subject
from sess.ledger.state.note_input import parse_batch
from sess.ledger.state.notes import Note, add_notes
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog


def items(repo):
    return {item["id"]: item for item in repo.sess("status", "--json").json["items"]}


def parsed(repo, batch):
    return parse_batch(open_workspace(repo.path), batch, "input")


def texts(repo, **options):
    return [note["text"] for note in repo.sess("note", "--list", "--json", **options).json["notes"]]


def test_a_status_adds_an_item_and_an_id_updates_it(repo):
    assert "R01" in repo.sess("note", "pending", "Write the docs", "--stream", "Docs", "--owner", "ops").out
    repo.sess("note", "deferred", "--id", "r1", "--why", "the API is stable")
    assert items(repo)["R01"] == {
        "id": "R01",
        "status": "deferred",
        "text": "Write the docs",
        "workstream": "Docs",
        "detail": "Resume when: the API is stable",
        "owner": "ops",
        "card": None,
    }


def test_the_list_names_each_notes_item(repo):
    repo.sess("note", "--from", "-", stdin="[{kind: lesson, text: One}, {kind: pending, text: Two}]")
    assert repo.sess("note", "--list").out.endswith("  1  [lesson] One\n  2  [pending] R01 Two\n")


def test_several_ids_are_all_marked_and_none_is_renamed(repo):
    repo.sess("note", "--from", "-", stdin="[{kind: pending, text: One}, {kind: pending, text: Two}]")
    for kind, *ids in [["done", "--id", "R01", "R02"], ["blocked", "--id", "R01", "--id", "R02"]]:
        assert [note["id"] for note in repo.sess("note", kind, *ids, "--json").json["notes"]] == [
            "R01",
            "R02",
        ]
    assert [(item["text"], item["status"]) for item in items(repo).values()] == [
        ("One", "blocked"),
        ("Two", "blocked"),
    ]


def test_an_id_is_never_taken_for_a_text(repo):
    notes = parsed(repo, "[{kind: done, text: R01}, {kind: done, id: 'r2,3'}]")
    assert [(note.id, note.text) for note in notes] == [("R01", ""), ("R02", ""), ("R03", "")]
    with pytest.raises(SessError, match="cannot rename several"):
        parsed(repo, "{kind: done, id: 'R01,R02', text: Both}")


def test_a_note_overrules_inference_but_not_the_persons_later_word(repo):
    log = ClaudeLog(repo).prompt("Add a retry loop").interrupt()
    repo.sess("note", "done", "--id", "R01")
    repo.sess("note", "pending", "Benchmark the uploader")
    assert items(repo)["R01"]["status"] == "done"
    log.prompt("Actually, forget the retry loop").reply("Fine.").prompt(
        "Leave the benchmark for later"
    ).reply("Fine.")
    assert [item["status"] for item in items(repo).values()] == ["cancelled", "deferred"]


BATCHES = [
    b'[{"kind": "goal", "text": "no"}, {"kind": "watch-out", "text": "1.10"}]',
    b"- kind: goal\n  text: no\n- {kind: watch-out, text: 1.10}\n",
    b"\xef\xbb\xbf# Notes\r\n- Kind: Goal\r\n  Text: no\r\n- kind: Watch out\r\n  text: 1.10\r\n",
    "- {kind: goal, text: no}\n- {kind: watch_out, text: 1.10}\n".encode("utf-16"),
    b"- kind: goal\n\ttext: no\n-\tkind: watch-out\n\ttext: 1.10\n",
    b'{"kind": "goal", "text": "no"}\n{"kind": "watch-out", "text": "1.10"}\n',
    "[{“kind”: “goal”, “text”: “no”}, {“kind”: “watch-out”, “text”: “1.10”}]".encode(),
    "- kind: goal\n\xa0\xa0text: no # why\n  card: null\n- {kind: watch-out, text: 1.10, id: ~}".encode(),
    b'```json\n[{"kind": "goal", "text": "no"}, {"kind": "watch-out", "text": "1.10"}]\n```\n',
    "```yaml\n- kind:\xa0goal\n  text: no\n- {kind: watch-out, text: 1.10}\n```\n".encode(),
]
BAD_NOTES = [
    ({"kind": "wish", "text": "x"}, "not a kind of note"),
    ({"kind": "next"}, "needs text"),
    ({"kind": "next", "txt": "x"}, "no key `txt`"),
    ({"kind": "next", "text": ["x"]}, "must be text"),
    ({"kind": "next", "text": "x" * 70_000}, "limit of 64 KB"),
    ({"text": "x"}, "no `kind`"),
    ({"kind": "done", "id": "first"}, "not an item ID"),
    ({"kind": "next", "id": "R01"}, "only a status updates an item"),
    ({"kind": "outcome"}, "needs `card`"),
    ({"kind": "doc"}, "needs `edit`"),
    ({"kind": "doc", "edit": {"path": "README.md"}}, "wrong keys"),
    ({"kind": "relay", "text": "x"}, "needs `to`"),
    ({"kind": "finding", "text": "x", "type": "BUG"}, "`why`"),
    ({"kind": "outcome", "card": "BUG-001", "stated_at": "README.md:1"}, "no card BUG-001"),
    ({"kind": "doc", "edit": {"path": "README.md", "old": "p", "new": "q"}}, "more than once"),
    ({"kind": "doc", "edit": {"path": "../x", "append": "q"}}, "outside the repository"),
    ({"kind": "doc", "edit": {"path": ".git/config", "append": "q"}}, "outside the repository"),
]
UNREADABLE = [
    ("- a: &x 1\n- b: *x", "alias"),
    ("- text: a: b", "input:1"),
    ("hi", "not a list"),
    ("- kind: next\n  text: Fix issue #12 today", "input:2: it is not JSON, and would lose words"),
    ("- kind: next\n  text: !important fix", "would lose words"),
    ("kind: next\ntext: a\nkind: lesson\ntext: b", "input:3: it is not JSON, and gives a key twice"),
    ("", "not a list"),
]


def test_a_batch_reads_the_same_however_it_was_saved(repo):
    for batch in BATCHES:
        notes = parsed(repo, decode(batch, "input").text)
        assert [(note.kind, note.text) for note in notes] == [("goal", "no"), ("watch-out", "1.10")], batch
    (repo / "../notes.yaml").write_bytes(BATCHES[3])
    repo.sess("note", "--from", "../notes.yaml")
    assert texts(repo) == ["no", "1.10"]


def test_a_bad_batch_says_what_is_wrong_and_where(repo):
    workspace = open_workspace(repo.path)
    bad_notes = [(json.dumps([{"kind": "goal", "text": "fine"}, bad]), cause) for bad, cause in BAD_NOTES]
    for batch, cause in bad_notes + UNREADABLE:
        with pytest.raises(SessError, match=re.escape(cause)):
            parse_batch(workspace, batch, "input")


def test_one_bad_note_stores_none(repo):
    for bad, cause in [
        ("{kind: wish}", "note 2"),
        ("{kind: done, id: R09}", "no item R09"),
        (" " * 2**20, "limit of 1 MB"),
    ]:
        batch = f"[{{kind: goal, text: fine}}, {bad}]"
        assert cause in repo.sess("note", "--from", "-", stdin=batch, code=1).err
    assert texts(repo) == []


def test_dropping_keeps_the_other_numbers(repo):
    repo.sess("note", "--from", "-", stdin=json.dumps([{"kind": "lesson", "text": each} for each in "abc"]))
    repo.sess("note", "--drop", "1")
    repo.sess("note", "--drop", "3")
    repo.sess("note", "--drop", "3", code=2)
    assert texts(repo) == ["b"]


def test_dropping_the_note_that_added_an_item_removes_the_item(repo):
    repo.sess("note", "pending", "Write the docs")
    repo.sess("note", "done", "--id", "R01")
    repo.sess("note", "--drop", "1")
    assert items(repo) == {}


def test_writers_at_once_lose_nothing(repo):
    workspace = open_workspace(repo.path)
    subject, lessons = own_subject(workspace), [f"n{number:02}" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: add_notes(workspace.store, subject, [Note("lesson", text)]), lessons))
    assert sorted(texts(repo)) == lessons


def test_an_unwritable_state_folder_falls_back_to_the_worktree_and_both_are_read(repo):
    ClaudeLog(repo).prompt("Fix a").reply("Noted.")
    repo.sess("note", "lesson", "outside")
    repo.sess("note", "lesson", "inside", env={"SESS_STATE_DIR": repo / "README.md/state"})
    assert repo.status() == []
    assert texts(repo) == ["outside", "inside"]
    repo.git("add", "-f", ".sess")
    assert texts(repo) == ["outside"]
