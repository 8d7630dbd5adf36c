"""Files as each release wrote them. They are never regenerated: every later release must open them."""

import re

import pytest
from msgspec.structs import replace

from sess.base.errors import NewerFormatError
from sess.base.notices import take_warnings
from sess.base.state import file_key
from sess.cards.grammar import parse_card
from sess.cards.plan import plan_steps
from sess.ledger.files.inbox import open_messages
from sess.ledger.files.regions import without_regions
from sess.ledger.handover.relay import relay
from sess.ledger.handover.write import draft_carry, draft_clear, write_handover
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.workspace import open_workspace
from tests.support.sandbox import PROJECT
from tests.support.summaries import SUMMARY, situation

V1 = PROJECT / "tests/fixtures/formats/v1"
SESSION = "00123456-5d0e-4b8a-9c36-7e1f0a4d2b58"


def install(repo, name, *, newer=False):
    places = {
        "carry.md": "SESSION-STATE/retry-uploads-00123456.md",
        "inbox.md": "platform/INBOX.md",
        "snapshot.json": repo.sandbox.state / f"worktrees/{file_key(str(repo.path))}/snapshots/saved.json",
    }
    text = (V1 / name).read_text()
    return repo.write(
        places.get(name, "HANDOVER.md"),
        re.sub(r'((?:sess|format)"?: ?)1\b', r"\g<1>2", text) if newer else text,
    )


@pytest.mark.parametrize("name", ["carry.md", "handover.md", "hand-written-handover.md", "snapshot.json"])
def test_it_opens_whole(repo, name):
    install(repo, name)
    (found,) = find_candidates(open_workspace(repo.path), [])
    assert (found.name, found.header.session, found.header.agent) == (
        "retry-uploads-00123456",
        SESSION,
        "claude",
    )
    assert found.summary == (
        replace(SUMMARY, repository_items=(), opener="") if name == "carry.md" else SUMMARY
    )


def test_its_hand_written_part_is_told_from_its_region():
    assert (
        without_regions((V1 / "hand-written-handover.md").read_bytes())
        == b"# Manual\n\n* Set-up: run `make`.\n"
    )


def test_an_inbox_opens_whole():
    messages = open_messages((V1 / "inbox.md").read_text(), "")
    assert [(each.priority, each.text.partition(" (retry-uploads, ")[0]) for each in messages] == [
        ("todo", "Raise the proxy's timeout"),
        ("note", "Lesson: The proxy drops idle connections after 30 s"),
        ("note", "Changed `upload.py`."),
    ]


@pytest.mark.parametrize("name", ["carry.md", "handover.md", "hand-written-handover.md"])
def test_a_newer_carry_or_handover_is_refused_untouched(repo, name):
    install(repo, name, newer=True)
    before, here = repo.snapshot(), situation(repo, SESSION, "claude")
    assert "is in format 2, newer than" in repo.sess("resume", code=1).err
    with pytest.raises(NewerFormatError):
        (draft_carry if name == "carry.md" else write_handover)(here, SUMMARY)
    assert draft_clear(here) == ()
    assert repo.snapshot() == before


@pytest.mark.parametrize("name", ["inbox.md", "snapshot.json"])
def test_a_newer_inbox_or_snapshot_is_passed_over_untouched(repo, name):
    path = install(repo, name, newer=True)
    before = path.read_bytes()
    if name == "inbox.md":
        repo.write(".sess.toml", '[[relay.routes]]\nowner = "platform"\npaths = ["README.md"]\n')
    assert relay(situation(repo), SUMMARY) == []
    assert find_candidates(open_workspace(repo.path), []) == []
    assert "is in format 2, newer than" in take_warnings()[0]
    assert path.read_bytes() == before


def test_a_card_opens_whole():
    card = parse_card((V1 / "card.md").read_text(), "BUG-8gbn", "docs/work/BUG-8gbn.md")
    assert (card.summary, card.logged) == ("Uploads stall behind the proxy", "2026-12-25")
    assert {"review", "A 504 is never retried.", "upload.py", "not stated"} <= set(card.fields.values())
    assert [(step.text, step.done) for step in plan_steps(card)] == [
        ("Retry on 504.", True),
        ("Cap the wait.", False),
    ]
