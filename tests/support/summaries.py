"""A summary with every part filled, and a situation to write it in, with no transcript behind them."""

from sess.agents.digest import Digest
from sess.ledger.gather import Situation
from sess.ledger.model import Decision, Ledger, OpenItem, Subject
from sess.ledger.state.inheritance import load_inheritance
from sess.ledger.summary import FileNote, Summary
from sess.ledger.workspace import open_workspace
from sess.repo.github.model import Lookup

# The files in tests/fixtures/formats/v1 were written from this one, so its values must not change.
SUMMARY = Summary(
    label="retry-uploads",
    topic="Retry failed uploads",
    completed=("Find why large uploads time out",),
    current_state=("`pytest tests/test_upload.py` last failed.",),
    open_items=(
        OpenItem("in-progress", "Retry with backoff", "Interrupted at: editing upload.py"),
        OpenItem("blocked", "Raise the proxy's timeout", "Waiting for access", "platform"),
        OpenItem("deferred", "Resume half-sent files"),
    ),
    repository_items=("1 uncommitted file",),
    decisions=(Decision("Retry in the client", "The queue cannot see timeouts", ("Retry in the queue",)),),
    instructions=("Never touch db/migrations/*.sql", "Always run the linter before a commit"),
    watch_outs=("The staging bucket is shared",),
    lessons=("The proxy drops idle connections after 30 s",),
    files=(FileNote("upload.py", "edited (+9 -2), in `send`", True), FileNote("README.md", "edited")),
    next_action="Make `test_gives_up` pass in tests/test_upload.py.",
    opener="Continuing in app. Run `sess resume retry-uploads` first.",
)


def situation(repo, session="aaaa1111", agent="none", notes=()):
    workspace = open_workspace(repo.path)
    subject = Subject(agent, session, session[:8], session)
    inheritance = load_inheritance(workspace.store, subject)
    checkout, no_pr = workspace.checkout(), Lookup("not-applicable")
    return Situation(workspace, subject, checkout, Digest(), (), notes, inheritance, (), (), no_pr, Ledger())
