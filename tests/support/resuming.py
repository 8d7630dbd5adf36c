"""Sessions that leave work behind, and those that take it."""

from sess.ledger.gather import gather
from sess.ledger.handover.snapshots import load_summaries
from sess.ledger.handover.summary import summarise
from sess.ledger.handover.write import write_handover
from sess.ledger.resume.candidate import matching
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.take import take
from sess.ledger.select_session import choose_subject
from sess.ledger.state.note_input import make_notes
from sess.ledger.state.notes import add_notes
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog

RULE = "Never touch the migrations."
NOTES = [
    {"kind": "pending", "text": "Add jitter to the backoff"},
    {"kind": "blocked", "text": "Raise the proxy timeout", "owner": "platform"},
    {"kind": "decision", "text": "Retry in the client", "why": "The queue cannot see timeouts"},
    {"kind": "watch-out", "text": "The staging bucket is shared"},
]
BY_HAND = """\
# Carry — login

**Anchor:** the login form

**Read first:** `src/login.py`, then docs/work/BUG-007.md

**State:** half built

**Next step:** Validate the email field

**Watch-outs:** sessions expire
"""
KEYS = '---\nsess: 1\nkind: carry\nsession: "11111111"\n---\n'
CARRY = KEYS + BY_HAND.replace("Validate the email field", "Add jitter to the backoff")
OPTIONS = """\
The test fails because two retries race.

**Option A**: take a lock per file. It is simple, and it serialises the uploads of one file.

**Option B**: make the upload idempotent. It needs a change on the server, and it keeps the speed.

Which do you prefer?"""


def situation_of(log):
    """Return a session's situation as a `sess` that it ran would see it, without starting one."""
    workspace = open_workspace(log.repo.path)
    subject = choose_subject(workspace, str(log.path), [])._replace(is_caller=True)
    return gather(workspace, subject, [], keep_ids=True)


def summary_of(log):
    return summarise(situation_of(log))


def note(log, *notes):
    workspace = open_workspace(log.repo.path)
    subject = choose_subject(workspace, str(log.path), [])
    add_notes(workspace.store, subject, [make_notes(workspace, fields)[0] for fields in notes])
    return log


def working(repo, request="Add retries to the uploader", path="upload.py"):
    log = ClaudeLog(repo).go_live().prompt(f"{request}. {RULE}").write(path, "retries = 3\n")
    return note(log, *NOTES)


def hand_over(log):
    """Write the session's region as `sess handover` does, without starting it."""
    situation = situation_of(log)
    summary = summarise(situation)
    write_handover(situation, summary)
    log.label = summary.label
    return log


def handed_over(repo, **options):
    return hand_over(working(repo, **options)).reply("The handover is written.")


def resume(log, label=None, session=None):
    """Take the only offer, or the one with this label, as `sess resume` does, without starting it."""
    workspace = open_workspace(log.repo.path)
    found = find_candidates(workspace, [])
    (offer,) = matching(found, label) if label else found
    take(offer, offer.summary, choose_subject(workspace, session or str(log.path), []))
    return log


def parked(repo):
    log = working(repo)
    log.sess("close", "--park", "--yes")
    return log.reply("Parked.")


def taker(repo):
    return ClaudeLog(repo).go_live().prompt("sess resume")


def snapshots_of(repo):
    return list(load_summaries(open_workspace(repo.path), "snapshot"))


def carries(repo):
    return sorted(path.name for path in (repo / "SESSION-STATE").glob("*"))


def open_items(log):
    items = situation_of(log).ledger.items
    return {item.text: item for item in items if item.is_open and item.kind != "repository"}
