"""Work that stops on a failing test and a question passes from one real Claude Code session to another."""

import json

import pytest

from tests.support.claude_rig import bash, edit, read
from tests.support.closing import CALC
from tests.support.resuming import OPTIONS

pytestmark = pytest.mark.agents

MAKEFILE = "test:\n\t@grep -q 'a + b' calc.py || { echo '1 failed: add(2, 2) gave 4.5'; exit 1; }\n"


def test_a_second_session_gets_both_options_and_closes_as_done(claude, repo, sandbox):
    repo.commit("Add the calculator", {"calc.py": CALC, "Makefile": MAKEFILE})
    calc, saved = repo / "calc.py", sandbox.root / "close.json"
    first = claude.start(repo)
    first.turn("Fix the sign in add", read(calc), edit(calc, "a - b", "a * b"), bash("make test"), OPTIONS)
    first.turn("run sess handover", bash("sess handover"), "The handover is written.")

    second = claude.start(repo)
    second.turn(
        "Pick up the earlier work", bash("sess resume"), "A lock, or an idempotent upload: which one?"
    )
    briefing = claude.results()[-1]
    for part in (*OPTIONS.split("\n\n"), "add(2, 2) gave 4.5"):
        assert part in briefing
    second.turn(
        "Option B", read(calc), edit(calc, "a * b", "a + b"), bash("make test"), "The test passes now."
    )
    second.turn("close the session", bash(f"sess close --yes --json > {saved}"), "Closed.")

    assert json.loads(saved.read_text())["shape"] == "done"
    assert (repo.committed_paths(), repo.status()) == (["calc.py"], [])
