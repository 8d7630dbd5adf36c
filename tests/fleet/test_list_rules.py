"""Dependencies, the rules for buckets and the table, from facts alone."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.client import Live, Session
from sess.agents.events import Question
from sess.cli.list_table import pr_words, show_markdown
from sess.fleet.groups import group_rows
from sess.fleet.listing import Row, RunningCall, with_prerequisites
from sess.fleet.prompts import Prompt
from sess.repo.github.model import QUEUE_REMOVED, Dependency, Lookup, PullRequest
from sess.wording.endings import read_ending

NOW = 1_800_000_000
URL = "https://github.com/acme/app/pull/"
TESTING = "Testing in Trunk Queue"
OFFER = "Next I'll run the tests."
REBASE = "rebase; the PR conflicts with its base"
DIRECTION = "read its last reply and decide what's next"


def pr(number, status="Draft", queue=None, **fields):
    state = status.upper() if status in ("Merged", "Closed") else "OPEN"
    made = PullRequest(f"{URL}{number}", number, "", state, f"b{number}", "", "main", status, commenters=())
    return made._replace(**fields).with_queue(queue)


def on(number, state="OPEN", via="stack", **fields):
    return (Dependency(via, number, f"{URL}{number}", f"b{number}", state, **fields),)


def row(name="x", pr=None, status="idle", reply="", agent="claude", **fields):
    facts = {
        "dirty": 0,
        "lookup": Lookup("found" if pr else "none", pr),
        "ending": read_ending(reply),
        **fields,
    }
    return Row(
        Session(agent, name, name, None, Path("log"), 0, Live(None, "idle", 0)),
        name,
        status,
        last_reply=reply,
        **facts,
    )


def busy(pr=None, command=None, minutes=3, **fields):
    return row("x", pr, "busy", running=command and RunningCall("Bash", command, minutes), **fields)


def lines(*rows):
    return {
        line.row.name: line for group in group_rows(with_prerequisites(rows, NOW)) for line in group.lines
    }


def table(*rows):
    with redirect_stdout(io.StringIO()) as shown:
        show_markdown(group_rows(with_prerequisites(rows, NOW)))
    return shown.getvalue().removesuffix("\n")


CONFLICTING = pr(2, mergeable="CONFLICTING")
ON_BUSY_BASE = CONFLICTING._replace(depends=on(1))
DEPLOYING = pr(2, depends=on(9, "MERGED", "body", merged_at=NOW - 2400, deploy=True))
FAILING = {"checks": "failing", "failing_checks": ("unit",)}
RULES = [
    (busy(pr(2, "Merged")), "done", "PR merged; archive the worktree once it stops"),
    (busy(pr(2, "Closed"), dirty=1), "done", "PR closed; check its uncommitted changes once it stops"),
    (busy(ON_BUSY_BASE, last_prompt="/exit"), "needs-you", "close its tab"),
    (busy(ON_BUSY_BASE), "held", "rebase onto #1 once it settles"),
    (busy(CONFLICTING, "git merge-base a b", 90), "needs-you", REBASE),
    (busy(CONFLICTING, "git rebase main"), "working", "`git rebase main` (3 min)"),
    (busy(pr(2), "gh pr checks --watch", 61), "needs-you", "check whether `gh pr checks --watch` is stuck"),
    (busy(pr(2), "gh pr checks 77 --watch", 60), "waiting", "CI on #77"),
    (busy(pr(2), "until ci-check-status.sh; do sleep 9; done"), "waiting", "CI on #2"),
    (busy(pr(2), "make ci-check"), "working", "`make ci-check` (3 min)"),
    (busy(pr(2), "while :; do gh pr view --json reviews; sleep 9; done"), "waiting", "review on #2"),
    (busy(None, "sleep 5; pytest"), "working", "`sleep 5; pytest` (3 min)"),
    (busy(), "working", "working"),
    (row(pr=pr(2, "Merged"), reply="Which one?", dismissed=True), "done", "archive the worktree"),
    (row(pr=pr(2, "Closed"), reply="Which one?"), "done", "archive the worktree"),
    (row(dismissed=True, reply=OFFER), "done", "nothing; it was closed or dismissed"),
    (row(pr=pr(2, "Closed"), dirty=2), "needs-you", "commit or discard the uncommitted changes"),
    (
        row(pr=pr(2, "Merged"), prompt=Prompt("question", questions=(Question("Why?"),))),
        "needs-you",
        "answer: Why?",
    ),
    (
        row(pr=pr(2, "Merged"), signing_blocked=True),
        "needs-you",
        "unlock commit signing; its last commit failed to sign",
    ),
    (row(error="rate_limited", minutes=9999), "needs-you", "retry; it stopped on a rate limit"),
    (row(pr=CONFLICTING, reply=OFFER), "needs-you", REBASE),
    (row(pr=pr(2, mergeable="UNKNOWN")), "needs-you", DIRECTION),
    (
        row(pr=pr(2, "Changes requested", changes_requested_by=("lead",)), reply=OFFER),
        "needs-you",
        "address the changes requested by lead",
    ),
    (row(pr=pr(2, "Changes requested"), reply="Waiting for a re-review."), "waiting", "a re-review"),
    (row(pr=pr(2, "Approved", QUEUE_REMOVED)), "needs-you", "find out why Trunk removed the PR"),
    (
        row(pr=pr(2, "Approved", "unknown", commenters=None)),
        "needs-you",
        "check whether Trunk queued it; its queue status did not load",
    ),
    (
        row(pr=pr(2, "Approved", commenters=None)),
        "needs-you",
        "check for reviewer comments, then enqueue; they did not load",
    ),
    (row(pr=pr(2, "Approved", **FAILING)), "needs-you", "fix the failing check unit"),
    (row(pr=pr(2, "Review required", **FAILING), reply=OFFER), "needs-you", "fix the failing check unit"),
    (row(pr=pr(2, "Not approved", checks="failing")), "needs-you", "fix its failing checks"),
    (row(pr=pr(2, "Approved"), reply=OFFER), "needs-you", "enqueue or merge the approved PR"),
    (row(pr=pr(2, "Approved", depends=on(1))), "held", "waits on #1"),
    (row(pr=pr(2, depends=on(9, "MERGED"))), "needs-you", "retarget the PR; its base #9 merged"),
    (row(pr=pr(2, depends=on(9, "MERGED", "body"))), "needs-you", DIRECTION),
    (row(pr=pr(2, depends=on(9, "CLOSED"))), "needs-you", "decide what replaces #9, which closed unmerged"),
    (row(pr=pr(2, "Review required"), reply="Which schema?"), "needs-you", "answer: Which schema?"),
    (row(pr=pr(2, "Review required"), reply=OFFER), "can-continue", "run the tests"),
    (row(pr=pr(2, depends=on(9)), reply=OFFER), "can-continue", "run the tests; on #9"),
    (row(reply="Shall I force-push to main?"), "needs-you", "decide whether to force-push to main"),
    (row(reply="Next I'll drop the users table."), "needs-you", "decide whether to drop the users table"),
    (row(reply="Want me to erase them? It can't be undone."), "needs-you", "decide whether to erase them"),
    (row(reply="Shall I email all 40 customers?"), "needs-you", "decide whether to email all 40 customers"),
    (row(reply="Shall I discard local edits?"), "needs-you", "decide whether to discard local edits"),
    (row(reply="There is no backup. Shall I run it?"), "needs-you", "decide whether to run it"),
    (row(reply="Want me to delete the unused import?"), "can-continue", "delete the unused import"),
    (row(status="shell", reply=OFFER), "needs-you", DIRECTION),
    (row(pr=pr(2, "Approved", TESTING), reply=OFFER), "waiting", f"the merge queue ({TESTING})"),
    (row(pr=pr(2, "Not approved"), minutes=9999), "waiting", "review of #2"),
    (row(pr=DEPLOYING, reply="It goes on once it is live."), "waiting", "deploy of #9 (merged 40m ago)"),
    (row(pr=DEPLOYING, reply="That change is now live."), "needs-you", DIRECTION),
    (row(reply="Pushed. Waiting on CI."), "waiting", "CI"),
    (row(pr=pr(2), reply="Pushed. Waiting on CI."), "waiting", "CI on #2"),
    (row(reply="Waiting on the monitor.", status="shell"), "waiting", "the monitor"),
    (row(reply="Waiting on the monitor."), "needs-you", DIRECTION),
    (row(stated_wait="the vendor"), "waiting", "the vendor"),
    (row(stated_wait="the user service"), "waiting", "the user service"),
    (row(stated_wait="your pick of schema"), "needs-you", "answer: your pick of schema"),
    (row(stated_wait="user to log in"), "needs-you", "answer: user to log in"),
    (row(stated_wait="which region?"), "needs-you", "answer: which region?"),
    (row(pr=ON_BUSY_BASE, reply=OFFER), "held", "rebase onto #1 once it settles"),
    (row(pr=pr(2, depends=on(9, None, "body")), minutes=9999), "held", "waits on #9"),
    (row(pr=pr(2, depends=(Dependency("stack", None, None, "groundwork"),))), "held", "waits on groundwork"),
    (row(minutes=2881), "stale", "idle for 2d; resume or close it"),
    (row(minutes=2880), "needs-you", DIRECTION),
    (row(status="unknown", minutes=9999), "needs-you", "look at it; its state cannot be read"),
]


@pytest.mark.parametrize(("facts", "bucket", "step"), RULES, ids=[step for *_, step in RULES])
def test_the_first_rule_that_fits_decides(facts, bucket, step):
    assert lines(row("base", pr(1), "busy"), facts)["x"][1:3] == (bucket, step)


@pytest.mark.parametrize(
    ("reply", "nested"),
    [
        ("This is stacked on #1.", True),
        ("I can go on once #1 is live.", True),
        (f"The rest follows after [the base]({URL}1) merges.", True),
        ("Blocked on #8 and acme/app#1.", True),
        ("Blocked on other/app#1.", False),
        ("See #1 for the background.", False),
        ("It no longer depends on #1.", False),
        ("#5 is stacked on #1.", False),
        ("| docs-e2 | - | waits on #1 |", False),
        ("The docs session waits on #1.", False),
    ],
)
def test_the_last_reply_gives_a_prerequisite_only_for_its_own_work(reply, nested):
    assert lines(row("base", pr(1)), row(reply=reply))["x"].tree == ("└? " if nested else "")


def test_a_bare_number_that_two_sessions_have_names_neither():
    twin = row("twin", pr(1, url="https://github.com/acme/api/pull/1"))
    assert lines(row("base", pr(1)), twin, row(reply="Stacked on #1."))["x"].parent is None
    assert lines(row("base", pr(1)), twin, row(reply="Stacked on acme/api#1."))["x"].parent.name == "twin"


def test_a_session_nests_under_its_first_dependency_and_names_the_rest():
    facts = row(pr=pr(3, depends=on(1) + on(2, via="body")), reply="Also stacked on #1. " + OFFER)
    line = lines(row("two", pr(2)), row("one", pr(1)), facts)["x"]
    assert (line.parent.name, line.tree, line.step) == ("one", "└ ", "run the tests; on #2")


def test_a_stack_takes_the_queue_status_of_its_top_through_live_sessions():
    top, middle = row("top", pr(3, "Approved", TESTING, depends=on(2))), row("mid", pr(2, depends=on(1)))
    bottom = row(pr=pr(1, "Approved"))
    assert lines(top, middle, bottom)["x"].row.pr.status == f"Approved, {TESTING}"
    assert lines(top, bottom)["x"].row.pr.queue is None


def test_deeper_levels_are_drawn_as_a_tree_and_a_held_root_waits():
    parents = {1: 99, 2: 1, 3: 2, 4: 3, 5: 1, 6: 5}
    drawn = table(*(row(f"s{number}", pr(number, depends=on(parent))) for number, parent in parents.items()))
    assert [line.split(" | ")[0][2:] for line in drawn.split("\n")[2:]] == [
        "**Waiting on something outside**",
        *("s1", "├ s2", "│ └ s3", "│   └ s4", "└ s5", "\u2800\u2800└ s6"),
    ]


@given(st.lists(st.lists(st.integers(1, 7), max_size=3, unique=True), max_size=7))
def test_whatever_the_loops_each_session_prints_once_below_its_parent(graph):
    rows = [
        row(f"s{number}", pr(number, depends=sum(map(on, targets), ())), reply="Why " + "so " * 40 + "?")
        for number, targets in enumerate(graph, 1)
    ]
    printed = [line for group in group_rows(with_prerequisites(rows, NOW)) for line in group.lines]
    names = [line.row.name for line in printed]
    assert sorted(names) == [each.name for each in rows]
    assert all(line.parent.name in names[:at] for at, line in enumerate(printed) if line.parent)
    assert all(len(line.step) < 70 for line in printed)


def test_groups_print_in_order_and_name_no_client_when_mixed():
    rows = [row("a", minutes=9999), row("b", dismissed=True), busy(), row("c", stated_wait="CI"), row("d")]
    groups = group_rows([*rows, row("e", reply=OFFER, agent="codex")])
    titles = ["Needs you", "Agent can continue", "Waiting on something outside", "Working", "Done", "Stale"]
    assert [group.title for group in groups] == titles


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        (pr(1, "Approved", TESTING, approvers=("a", "b")), f"Approved by a and b, {TESTING}"),
        (pr(1, "Approved", commenters=("a", "b")), "Approved; comments from a and b"),
        (pr(1, "Approved", "unknown", commenters=None), "Approved; comments did not load"),
        (pr(1, "Review required", approvers=("a",), commenters=None), "Review required"),
    ],
)
def test_the_pr_cell(facts, words):
    assert pr_words(facts) == words


def test_a_whole_table():
    drawn = table(
        row("q4-goals-95", reply="Which of the three goal drafts?"),
        row("cache-evict-4d", pr(1195, mergeable="CONFLICTING", depends=on(1190))),
        row("flag-cache-ttl-21", pr(1199, "Approved", approvers=("stamphog",), commenters=("alice",))),
        row("login-retry-ui-7c", pr(1210, depends=on(1204))),
        row("login-docs-e2", reply="This is stacked on #1204. Where do the retry docs go?"),
        row("fix-login-timeout-3a", pr(1204, "Changes requested", mergeable="CONFLICTING")),
        row("merge-reorder-gap-39", pr(1187), reply="Next I'll run the remaining migration tests."),
        row(
            "cache-warmup-12",
            pr(1190, "Review required"),
            "busy",
            running=RunningCall("Agent", "a review", 12, False),
        ),
    )
    assert drawn.split("\n") == [
        "| Session | PR | Next step |",
        "| --- | --- | --- |",
        "| **Needs you** | | |",
        f"| fix-login-timeout-3a | [#1204]({URL}1204) Changes requested | {REBASE} |",
        f"| ├ login-retry-ui-7c | [#1210]({URL}1210) Draft | waits on #1204 |",
        "| └? login-docs-e2 | - | answer: Where do the retry docs go? |",
        "| q4-goals-95 | - | answer: Which of the three goal drafts? |",
        f"| flag-cache-ttl-21 | [#1199]({URL}1199) Approved by stamphog; comments from alice"
        " | read the comments from alice, then enqueue |",
        "| **Claude can continue** | | |",
        f"| merge-reorder-gap-39 | [#1187]({URL}1187) Draft | run the remaining migration tests |",
        "| **Working** | | |",
        f"| cache-warmup-12 | [#1190]({URL}1190) Review required | a review (12 min) |",
        f"| └ cache-evict-4d | [#1195]({URL}1195) Draft | rebase onto #1190 once it settles |",
    ]
