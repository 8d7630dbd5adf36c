"""The `pr` move, against a mock of GitHub that holds each request to GitHub's schema."""

import pytest

from tests.support.claude_log import ClaudeLog
from tests.support.closing import add_notes, bug_fixed, forked_sess, results, rows, succeed
from tests.support.waiting import wait_for

PR = "https://github.com/acme/app/pull/1"
COMPARE = "https://github.com/acme/app/compare/main...feature?expand=1"
OPEN_IT = ("close", "--yes", "--pick", "pr")


@pytest.fixture
def remote(github, repo):
    repo.commit("Add the calculator", {"calc.py": "a - b\n"})
    return github.host(repo)


@pytest.fixture
def log(repo, remote):
    repo.git("switch", "-qc", "feature")
    return ClaudeLog(repo).prompt("Fix the sign in add").edit("calc.py", "-", "+").reply("Fixed.")


def test_it_is_unticked_requires_the_push_and_opens_the_draft_that_was_shown(github, repo, log):
    repo.commit(
        "Ask @kim about <b>rounding</b>", {".github/PULL_REQUEST_TEMPLATE.md": "## Summary\n\n## Tests\n"}
    )
    add_notes(log, {"kind": "decision", "text": "Keep floats", "why": "kim@corp.io said so"})
    plan = log.sess("close", "--json", code=3).json
    row = rows(plan)["pr"]
    assert (row["default"], row["requires"], plan["moves"][-2]["id"]) == (False, ["push"], "push")

    report = log.sess("close", "--plan", plan["plan"], "--yes", "--pick", "pr", "--json").json

    (created,) = github.created
    assert (report["pr_url"], report["compare_url"]) == (PR, None)
    assert (created["baseRefName"], created["headRefName"], created["draft"]) == ("main", "feature", False)
    assert row["draft"] == f"{created['title']}\n\n{created['body']}"
    body = created["body"]
    assert body.startswith("## Summary\n\n- Ask `@kim` about \\<b>rounding\\</b>\n- Fix the sign in add\n")
    assert body.endswith("## Tests") and "Keep floats" in body and "corp.io" not in body
    assert "pr" in [move["id"] for move in succeed(log, "undo", "--yes")["stays"]]


def test_a_push_without_it_gives_the_compare_link_and_the_move_then_needs_no_push(github, log):
    report = succeed(log, "close", "--yes")
    assert (report["pr_url"], report["compare_url"], github.created) == (None, COMPARE, [])
    plan = succeed(log, "close", "--dry-run")
    assert rows(plan)["pr"]["requires"] == []
    assert succeed(log, "close", "--plan", plan["plan"], "--pick", "pr", "--draft")["pr_url"] == PR
    assert github.created[0]["draft"]
    assert succeed(log, "status")["repo"]["pr"]["number"] == 1


def test_a_park_opens_a_draft_that_lists_what_is_open(github, log):
    log.prompt("Add subtraction").write("sub.py", "pass\n").interrupt()
    succeed(log, "close", "--yes", "--pick", "push,pr")
    (created,) = github.created
    assert created["draft"] and "**Still open**\n\n- Add subtraction" in created["body"]
    assert "Session-State" not in created["body"]


def test_an_open_pr_is_named_and_no_second_is_offered(github, repo, log):
    repo.git("push", "-q", "-u", "origin", "feature")
    github.pull(1, "feature", repo=repo)
    report = succeed(log, "close", "--yes")
    assert "pr" not in rows(report) and (report["pr_url"], report["compare_url"]) == (PR, None)


def test_there_is_neither_a_move_nor_a_link_on_the_default_branch(repo, remote):
    report = succeed(bug_fixed(repo), "close", "--yes")
    assert (results(report), report["compare_url"]) == ({"commit": "done", "push": "done"}, None)


@pytest.mark.parametrize("how", ["offline", "no token"])
def test_without_github_the_close_pushes_and_prints_the_compare_link(github, remote, log, monkeypatch, how):
    if how == "no token":
        monkeypatch.delenv("GH_TOKEN")
    result = forked_sess(log, *OPEN_IT, *["--offline"] * (how == "offline"))
    assert result.code == 0 and COMPARE in result.out and "No pull request was opened" in result.out
    assert remote.head("feature") == log.repo.head() and github.requests == []


@pytest.mark.parametrize("has_upstream_remote", [True, False])
def test_a_forks_pr_is_opened_in_its_parent(github, repo, has_upstream_remote):
    github.repository("acme/app")
    if has_upstream_remote:
        github.host(repo, remote="upstream")
    github.host(repo, "team/app", parent="acme/app")
    github.pull(1, "feature", fork="stranger", isCrossRepository=True, state="CLOSED")
    github.refusal = lambda fields: fields["maintainerCanModify"] and "Fork collab can't be granted"
    repo.git("switch", "-qc", "feature")

    report = succeed(bug_fixed(repo), *OPEN_IT)

    (created,) = github.created
    assert (created["repositoryId"], created["headRepositoryId"]) == ("acme/app", "team/app")
    assert (created["headRefName"], report["pr_url"]) == ("team:feature", PR.replace("/1", "/2"))


@pytest.mark.parametrize(("below", "moves_on"), [("parser", False), ("develop", True)])
def test_the_base_is_the_branch_that_this_one_builds_on(github, repo, remote, below, moves_on):
    repo.git("switch", "-qc", below)
    repo.commit("Add the parser", {"parser.py": "pass\n"})
    repo.git("branch", "feature")
    if moves_on:
        repo.commit("Move on", {"more.py": "pass\n"})
    repo.git("push", "-q", "origin", below)
    repo.git("switch", "-q", "feature")
    succeed(ClaudeLog(repo).prompt("Add the printer").write("printer.py", "1\n").reply("Added."), *OPEN_IT)
    assert [(each["baseRefName"], each["title"]) for each in github.created] == [(below, "Add the printer")]


def test_a_refusal_keeps_the_commit_and_the_push_and_can_be_continued(github, repo, remote, log):
    github.refusal = lambda fields: "Draft pull requests are not supported in this repository."
    failed = forked_sess(log, *OPEN_IT, "--draft", "--json")
    assert failed.code == 1 and "are not supported" in failed.json["error"]
    assert (results(failed.json)["pr"], failed.json["compare_url"]) == ("failed", COMPARE)
    assert remote.head("feature") == repo.head() != repo.head("main") and github.created == []
    github.refusal = lambda fields: None
    assert succeed(log, "close", "--continue")["pr_url"] == PR


def test_a_pr_that_someone_else_opens_first_is_taken(github, log):
    github.refusal = lambda fields: github.pull(1, "feature") and None
    assert (succeed(log, *OPEN_IT)["pr_url"], github.created) == (PR, [])


def test_continue_opens_no_second_pr_after_the_answer_was_lost_and_the_first_was_closed(github, repo, log):
    github.after_creation = "silent"

    def be_impatient_once_created():
        from sess.repo.github import transport

        post = transport.post
        asked_to_create = []

        def post_briefly(account, query, variables, seconds):
            asked_to_create.extend(["mutation"] if query.startswith("mutation") else [])
            return post(account, query, variables, 0.3 if asked_to_create else seconds)

        transport.post = post_briefly

    failed = forked_sess(log, *OPEN_IT, prepare=be_impatient_once_created)
    assert failed.code == 1 and "unknown whether" in failed.err
    wait_for(lambda: github.repositories["acme/app"]["pulls"], "the pull request")
    github.fail(None)
    github.pull(1, "feature", repo=repo, state="CLOSED")

    assert (succeed(log, "close", "--continue")["pr_url"], len(github.created)) == (PR, 1)
