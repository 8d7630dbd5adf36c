"""The real markdownlint and Prettier, over the files that `sess` writes."""

import pytest

from sess.ledger.files.inbox import open_messages
from sess.ledger.resume.sources import candidates_in_files
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import NOTES, OPTIONS, RULE, note
from tests.support.sandbox import CLIENT_PACKAGES

pytestmark = pytest.mark.agents

AWKWARD = (
    "See https://example.org/a_b and www.example.org, 2 * 3 * 4, f(x)[0], a[0][1], <b>, ` x `, __init__.py, "
    "a | b, ~~x~~ and\tC:\\dir!"
)
ROUTES = '[[relay.routes]]\nowner = "platform"\npaths = ["upload.py"]\n'


@pytest.fixture
def written(repo):
    """Two handovers in one file, a carry and an inbox, all with awkward text in them."""
    repo.commit("Add a route", {".sess.toml": ROUTES, "README.md": "# App\n"})
    for request, path in ((f"Fix the *upload*: {AWKWARD}", "upload.py"), ("Translate the help?", "help.txt")):
        log = ClaudeLog(repo).prompt(f"{request} {RULE}").write(path, "x\n")
        log.bash("pytest", "$ pytest\n\n\nFAILED\ttest_a  \n1 failed", 1)
        log.reply(f"# Findings\n\n* {AWKWARD}\n\n```\ncode\n```\n\n{OPTIONS}")
        note(log, *NOTES, *({"kind": kind, "text": AWKWARD} for kind in ("lesson", "pending", "decision")))
        log.sess("handover")
    log.sess("close", "--park", "--yes", "--skip", "commit")
    return repo


def run(repo, program, *arguments):
    script = CLIENT_PACKAGES / ".bin" / program
    return repo.sandbox.run("node", script, *arguments, cwd=repo.path)


def summaries(repo):
    return [candidate.summary for candidate in candidates_in_files(open_workspace(repo.path))]


def test_markdownlint_accepts_it(written):
    result = run(written, "markdownlint", "--disable", "MD013", "--", ".")
    assert (result.code, result.err) == (0, "")


@pytest.mark.parametrize("wrap", ["preserve", "always"])
def test_prettier_changes_nothing_that_it_means(written, wrap, monkeypatch):
    here, inbox = summaries(written), list(open_messages(written.read("platform/INBOX.md"), ""))
    with monkeypatch.context() as another_machine:
        another_machine.setenv("SESS_STATE_DIR", str(written.sandbox.root / "other-state"))
        elsewhere = summaries(written)
        result = run(written, "prettier", "--write", "--prose-wrap", wrap, "--print-width", "50", "**/*.md")
        assert result.code == 0 and "HANDOVER.md" in result.out
        assert summaries(written) == elsewhere
    assert len(here) == 3 and summaries(written) == here
    assert inbox and list(open_messages(written.read("platform/INBOX.md"), "")) == inbox
