import os
import time

import pytest

from sess.agents.hooks.log import load_memo, save_memo
from sess.base.state import Store
from sess.ledger.state.retention import tidy_state


def aged(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def keep(name, days, data=None):
    Store().save(name, data or {"a": 1})
    aged(Store().home / f"{name}.json", days)


def left(folder):
    return sorted(path.stem for path in (Store().home / folder).glob("*"))


@pytest.mark.parametrize(
    ("days", "closed_days_ago", "expected"),
    [
        (10, 10, ["marks", "notes", "plans"]),
        (90, 90, []),
        (90, None, ["marks", "notes"]),
        (90, 100, ["marks", "notes"]),
        (400, None, []),
    ],
)
def test_notes_that_no_close_took_are_kept_longest(days, closed_days_ago, expected):
    closed = time.time() - closed_days_ago * 86400 if closed_days_ago else 0
    keep("sessions/claude-s/marks", days, {"times": {"closed": closed}})
    keep("sessions/claude-s/notes", days)
    keep("sessions/claude-s/plans", days)
    tidy_state()
    assert left("sessions/claude-s") == expected
    assert left("sessions") == (["claude-s"] if expected else [])


def test_one_recent_document_keeps_its_whole_session():
    keep("sessions/claude-s/plans", 400)
    keep("sessions/claude-s/notes", 1)
    tidy_state()
    assert left("sessions/claude-s") == ["notes", "plans"]


def test_old_journals_snapshots_and_memos_go_but_identities_stay(sandbox):
    for name in ("closes/w/old", "worktrees/w/snapshots/old", "worktrees/w/own", "setup"):
        keep(name, 400)
    keep("closes/w/new", 1)
    save_memo("claude", "s", {"nudged": True})
    aged(sandbox.state / "hooks/claude-s.json", 90)
    tidy_state()
    assert (left("closes/w"), left("worktrees/w"), load_memo("claude", "s")) == (["new"], ["own"], {})
    assert Store().load("setup")


def test_copies_and_journals_expire_by_age_however_many_there_are(sandbox):
    (sandbox.state / "kept/work").mkdir(parents=True)
    for number in range(103):
        keep(f"closes/w/claude-{number}", 30)
        (copy := sandbox.state / f"kept/work/BUG-{number:03}-0123abcd.md").write_text("# A card\n")
        aged(copy, 400 if number == 0 else 300)
    tidy_state()
    assert len(left("closes/w")) == 103
    assert len(left("kept/work")) == 102 and "BUG-000-0123abcd" not in left("kept/work")


@pytest.mark.parametrize("content", ['{"format": 2, "data": {}}', "someone else's file"])
def test_what_this_release_did_not_write_stays(sandbox, content):
    keep("sessions/claude-s/notes", 400)
    (path := sandbox.state / "sessions/claude-s/notes.json").write_text(content)
    aged(path, 400)
    tidy_state()
    assert path.read_text() == content


def test_it_runs_once_a_day(sandbox):
    sandbox.state.mkdir()
    tidy_state()
    keep("closes/w/old", 400)
    tidy_state()
    assert left("closes/w") == ["old"]
    aged(sandbox.state / "tidied", 2)
    tidy_state()
    assert left("closes/w") == []


def test_a_leftover_of_ours_is_known_by_its_name():
    keep("prunes/new", 1)
    for name in ("a.damaged-1f2e3d", ".sess-0a1b2c.tmp", "carry-0a1b2c3d.md", "theirs.tmp"):
        path = Store().home / "prunes" / name
        path.write_text("text")
        aged(path, 400)
    tidy_state()
    assert left("prunes") == ["new", "theirs"]
