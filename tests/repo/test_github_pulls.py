"""What is read from a pull request, and which one is a branch's own."""

import pytest

from sess.base.config import Settings
from sess.base.notices import take_warnings
from sess.repo.git import Git
from sess.repo.github.lookup import Clone, lookup_clones, lookup_pr, open_pr_bases
from sess.repo.github.model import Lookup
from sess.repo.github.pulls import _checks, trunk_status
from sess.wording.pull_requests import Reference, declared_dependencies
from tests.support.github_server import check_run, comment, refusing, review, thread, trunk


@pytest.fixture
def look(repo, github):
    """`repo` is on GitHub and on the branch `fix`, which has one commit."""
    github.host(repo)
    repo.git("switch", "-qc", "fix")
    repo.commit("Fix it", {"a.py": "1\n"})

    def look(branch="fix", **settings):
        clone = Clone(Git(repo.path), [branch], Settings(**settings))
        return lookup_clones([clone], deadline=60, max_age=0, with_depends=True)[0][branch]

    return look


def test_the_status(repo, github, look):
    cases = [
        ({"isDraft": True, "decision": "APPROVED"}, "Draft"),
        ({"decision": "REVIEW_REQUIRED", "reviews": [review("a", "APPROVED")]}, "Review required"),
        ({}, "Not approved"),
        ({"reviews": [review("a", "APPROVED"), review("a", "COMMENTED")]}, "Approved"),
        ({"reviews": [review("a", "APPROVED"), review("b", "CHANGES_REQUESTED")]}, "Changes requested"),
        ({"reviews": [review("a", "CHANGES_REQUESTED"), review("a", "APPROVED")]}, "Approved"),
        ({"decision": "APPROVED", "queue": "AWAITING_CHECKS"}, "Approved, Testing in Merge Queue"),
        (
            {"decision": "APPROVED", "comments": [trunk("🧪 Running tests")]},
            "Approved, Testing in Trunk Queue",
        ),
        ({"state": "MERGED", "comments": [trunk("Running tests")]}, "Merged"),
        ({"state": "CLOSED"}, "Closed"),
    ]
    for facts, status in cases:
        github.pull(7, "fix", repo=repo, **facts)
        assert look().pr.status == status


def test_reviewers_and_failing_checks_are_named(github, look):
    reviews = [
        review("stamp[bot]", "APPROVED"),
        review("lead", "CHANGES_REQUESTED"),
        review(None, "APPROVED"),
    ]
    checks = {"unit": "FAILURE", "lint": "SUCCESS", "ci/deploy": "ERROR", "e2e": "PENDING"}
    github.pull(7, "fix", reviews=reviews, checks=checks, mergeable="CONFLICTING")
    pr = look().pr
    assert (pr.approvers, pr.changes_requested_by) == (("stamp", "ghost"), ("lead",))
    assert (pr.checks, pr.failing_checks, pr.mergeable) == ("failing", ("unit", "ci/deploy"), "CONFLICTING")


def test_only_the_newest_run_of_each_check_counts(github, look):
    cases = [
        ([check_run("unit", "SUCCESS", 1), check_run("unit", "CANCELLED", 9)], "passing", ()),
        ([check_run("unit", "SUCCESS", 9), check_run("unit", "FAILURE", 1)], "failing", ("unit",)),
        ([check_run("unit", None, None), check_run("unit", "FAILURE", 9)], "pending", ()),
        (
            [check_run("unit", "FAILURE", 9, workflow="Nightly"), check_run("unit", "SUCCESS", 1)],
            "failing",
            ("unit",),
        ),
        (
            [check_run("unit", "FAILURE", 9, event="push"), check_run("unit", "SUCCESS", 1)],
            "failing",
            ("unit",),
        ),
        ([*(check_run(f"n{n}", "SUCCESS") for n in range(100)), check_run("last", "FAILURE")], "failing", ()),
    ]
    for runs, state, failing in cases:
        github.pull(7, "fix", checks=runs)
        pr = look().pr
        assert (pr.checks, pr.failing_checks) == (state, failing)


def test_a_commit_status_and_a_check_run_of_one_name_are_two_checks():
    runs = [{"context": "build", "state": "FAILURE"}, {"name": "build", "conclusion": "SUCCESS"}]
    commit = {"overall": {"state": "FAILURE"}, "runs": {"contexts": {"totalCount": 2, "nodes": runs}}}
    pull = {"commits": {"nodes": [{"commit": commit}]}}
    assert _checks(pull) == ("failing", ("build",))


@pytest.mark.parametrize(("forbidden", "failing"), [("contexts", ()), ("runs", ("ci/deploy",))])
def test_a_token_that_may_not_read_check_runs_gets_the_overall_state(github, look, forbidden, failing):
    github.forbidden = {forbidden, "defaultBranchRef", "parent"}
    github.pull(7, "fix", decision="APPROVED", checks={"unit": "FAILURE", "ci/deploy": "ERROR"})
    pr = look().pr
    assert (pr.status, pr.checks, pr.failing_checks, pr.depends) == ("Approved", "failing", failing, ())
    assert len(github.requests) == 1
    github.pull(7, "fix", checks={"unit": "FAILURE", "ci/deploy": "SUCCESS"})
    assert (look().pr.checks, take_warnings()) == ("failing", [])


def test_the_default_repository_of_gh_is_where_the_pr_is_looked_for(repo, github, look):
    github.pull(7, "fix", slug="big/mono", fork="acme")
    assert look() == Lookup("none")
    repo.git("config", "remote.origin.gh-resolved", "Big/Mono")
    assert look().pr.url == "https://github.com/big/mono/pull/7"


def test_a_branch_is_looked_for_where_it_is_pushed(repo, github, look):
    github.repository("me/app")
    repo.git("remote", "add", "mine", "git@github.com:me/app.git")
    github.pull(7, "fix", fork="me")
    repo.git("config", "remote.origin.gh-resolved", "base")
    assert look() == Lookup("none")
    repo.git("config", "remote.pushDefault", "mine")
    assert look().pr.number == 7


def test_commenters_are_the_other_people_whose_words_still_show(github, look):
    passed_over = [comment(login) for login in ("me", "author", "ci[bot]", "Machine", None)]
    github.pull(
        7,
        "fix",
        comments=[*passed_over, comment("hidden", hidden=True), comment("one")],
        reviews=[
            review("silent", "APPROVED"),
            review("two", "COMMENTED", "Hm"),
            review("x", "PENDING", "Hm"),
        ],
        threads=[thread("three", "one"), thread("settled", resolved=True)],
    )
    assert look(github_ignore=("machine",)).pr.commenters == ("one", "two", "three")


def test_a_truncated_page_with_nobody_on_it_is_not_no_commenters(github, look):
    cases = [
        ({"comments": [comment("ci[bot]") for _ in range(50)]}, ()),
        ({"comments": [comment("ci[bot]") for _ in range(51)]}, None),
        ({"comments": [comment("one"), *(comment("ci[bot]") for _ in range(60))]}, ("one",)),
        ({"threads": [thread(*["me"] * 11)]}, None),
        ({"reviews": [review("me", "COMMENTED")] * 31}, None),
    ]
    for facts, commenters in cases:
        github.pull(7, "fix", **facts)
        assert look().pr.commenters == commenters


def reply(text):
    return comment("trunk-io[bot]", text, minutes_ago=2)


@pytest.mark.parametrize(
    ("comments", "queue"),
    [
        ([trunk("Merging to `main` in this repository is managed by Trunk.\n- [ ] Submit", None)], None),
        ([trunk("✨ Submitted to Merge by @me.")], "Submitted to Trunk Queue"),
        ([trunk("⏳ Waiting to start tests: a PR ahead of it failed tests")], "Waiting in Trunk Queue"),
        ([trunk("👍 This pull request will be merged soon")], "Passed Trunk Queue"),
        ([trunk("⚠️ The required check `unit` has failed.")], "Failing in Trunk Queue"),
        ([trunk("❌ This PR was removed from the merge queue: it failed tests")], "Removed from Trunk Queue"),
        ([trunk("Something new\n\n- [ ] To merge, check the box")], "Removed from Trunk Queue"),
        ([trunk("Something new")], "In Trunk Queue"),
        ([trunk("😎 Merged successfully")], None),
        ([trunk("Running tests"), reply("An error occurred while submitting")], "Testing in Trunk Queue"),
        ([trunk("Running tests"), reply("<!-- Trunk Test Analytics -->\nx")], "Testing in Trunk Queue"),
        ([reply("This PR is queued for merge as part of #9")], "In Trunk Queue"),
        ([trunk("Running tests"), reply("Stacked PR #9 failed testing")], "Removed from Trunk Queue"),
        ([trunk("Running tests", edited=1), reply("Stacked PR #9 was cancelled")], "Testing in Trunk Queue"),
        ([comment("trunk-io", "Running tests", edited=1)], None),
    ],
)
def test_the_trunk_queue(comments, queue):
    assert trunk_status(comments) == queue


def test_trunks_comment_is_found_under_many_later_ones(github, look):
    github.pull(7, "fix", comments=[trunk("Running tests"), *(comment("ci[bot]") for _ in range(90))])
    assert look().pr.queue == "Testing in Trunk Queue"


def test_a_spell_as_a_draft_drops_an_earlier_submission(github, look):
    cases = [(1, False), (30, True)]
    for drafted, queued in cases:
        github.pull(7, "fix", comments=[trunk("Submitted to Merge")], drafted=drafted)
        assert look().pr.queued == queued


def test_parts_that_fail_to_load_cost_only_themselves(github, look):
    node = github.pull(7, "fix", decision="APPROVED", checks={"unit": "FAILURE"})
    node["comments"] = refusing("SERVICE_UNAVAILABLE", "Comments are unavailable")
    pr = look().pr
    assert (pr.status, pr.queue, pr.commenters, pr.checks) == ("Approved", "unknown", None, "failing")
    github.pull(7, "fix", decision="APPROVED")["commits"] = refusing("FORBIDDEN", "Not accessible")
    pr = look().pr
    assert (pr.status, pr.queue, pr.commenters, pr.checks) == ("Approved", None, (), None)


def test_a_failed_review_decision_is_unknown_and_not_unapproved(github, look):
    github.pull(7, "fix", reviewDecision=refusing("FORBIDDEN", "Not accessible"))
    assert look().outcome == "unknown"
    assert take_warnings() == ["PR state is unknown: github.com answered for acme/app: Not accessible."]


def test_a_server_without_merge_queues_is_asked_without_them(github, look):
    github.lacks = "isInMergeQueue"
    github.pull(7, "fix", comments=[comment("one")], body="Depends on #5")
    github.pull(5, "groundwork")
    pr = look().pr
    assert (pr.commenters, pr.depends[0].state) == (("one",), "OPEN")


def test_a_token_that_may_not_read_the_queue_or_the_merge_commit_gets_the_rest(repo, github, look):
    forbidden = refusing("FORBIDDEN", "Not accessible")
    for field in ("isInMergeQueue", "mergeQueueEntry"):
        github.pull(7, "fix", decision="APPROVED")[field] = forbidden
        assert look().pr.status == "Approved"
    github.pull(7, "fix", repo=repo, state="MERGED", mergeCommit=forbidden)
    assert look().pr.status == "Merged"


def test_an_open_pr_is_preferred_and_a_strangers_fork_is_ignored(repo, github, look):
    github.pull(9, "fix", fork="stranger")
    assert look() == Lookup("none")
    github.pull(8, "fix", repo=repo, state="CLOSED")
    github.pull(7, "fix")
    assert look().pr.number == 7


def test_a_name_that_many_forks_use_is_searched_further_and_then_unknown(github, look):
    github.pull(1, "fix", decision="APPROVED")
    for number in range(2, 30):
        github.pull(number, "fix", fork="stranger")
    assert look().pr.status == "Approved"
    for number in range(30, 110):
        github.pull(number, "fix", fork="stranger")
    assert look().outcome == "unknown"


def test_a_merged_pr_that_once_used_the_name_is_not_this_branchs(repo, github, look):
    github.pull(3, "fix", state="MERGED", headRefOid="1" * 40)
    assert look() == Lookup("none")
    github.fail("bad gateway")
    assert look().outcome == "unknown"


def test_commits_on_top_of_a_merged_pr_are_unshipped(repo, github, look):
    github.pull(3, "fix", repo=repo, state="MERGED")
    repo.commit("More", {"b.py": "2\n"})
    found = look()
    assert (found.outcome, found.pr, found.outgrown.number) == ("none", None, 3)


def test_a_name_used_again_after_its_merge_starts_afresh(repo, github, look):
    node = github.pull(3, "fix", repo=repo, state="MERGED")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "fix")
    node["mergeCommit"] = {"oid": repo.head()}
    repo.git("switch", "-qC", "fix")
    assert look() == Lookup("none")


def test_a_merged_pr_may_be_ahead_of_the_branch_fetched_or_not(repo, github, look):
    github.pull(3, "fix", state="MERGED", headRefOid="1" * 40, commits=[repo.head()])
    assert look().pr.state == "MERGED"
    github.pull(3, "fix", state="MERGED", headRefOid=repo.commit("Suggested", {"b.py": "2\n"}))
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert look().pr.state == "MERGED"


def test_a_long_lived_branch_is_never_finished(repo, github, look):
    github.pull(3, "main", repo=repo, state="MERGED", base="release/1")
    assert look("main") == Lookup("none")


@pytest.mark.parametrize("with_upstream", [False, True])
def test_a_forks_pr_lives_on_its_parent(repo, github, with_upstream):
    github.host(repo, "me/app", parent="acme/app")
    if with_upstream:
        github.host(repo, "acme/app", remote="upstream")
    repo.git("switch", "-qc", "fix", *(["--track", "upstream/main"] if with_upstream else []))
    for number, fork in ((7, "Me"), (8, "stranger"), (9, None)):
        github.pull(number, "fix", fork=fork)
    assert lookup_pr(Git(repo.path), "fix", Settings(), deadline=60).pr.number == 7


def test_the_tracked_name_counts_unless_the_branch_was_only_cut_from_it(repo, github, look):
    github.repository("guest/app", parent="acme/app")
    github.pull(5, "patch", fork="guest")
    for each, head in enumerate(("renamed", "main", "fix"), 6):
        github.pull(each, head)
    repo.git("branch", "local")
    cases = [
        ("https://github.com/guest/app.git", "refs/heads/patch", 5),
        ("origin", "refs/pull/5/head", 5),
        ("origin", "refs/heads/renamed", 6),
        ("origin", "refs/heads/main", None),
        ("origin", "refs/heads/fix", None),
    ]
    for remote, merge, number in cases:
        repo.git("config", "branch.local.remote", remote)
        repo.git("config", "branch.local.merge", merge)
        found = look("local")
        assert (found.outcome, found.pr and found.pr.number) == ("found" if number else "none", number)


def test_dependencies_come_from_the_stack_and_the_body(github, look):
    body = (
        "Depends on #5, #404 and acme/api#2\nDepends on #3 being deployed\nDepends on hidden/repo#1\nSee #4"
    )
    github.pull(7, "fix", base="groundwork", body=f"{body}\nDepends on https://git.example/a/b/pull/9")
    github.pull(6, "groundwork", fork="stranger")
    github.pull(5, "groundwork")
    github.pull(3, "api", state="MERGED")
    github.pull(2, "api", slug="acme/api", state="CLOSED")
    depends = look().pr.depends
    assert [(each.via, each.number, each.state, each.deploy) for each in depends] == [
        ("stack", 5, "OPEN", False),
        ("body", 2, "CLOSED", False),
        ("body", 3, "MERGED", True),
        ("body", 1, None, False),
        ("body", 9, None, False),
    ]
    assert depends[0].base == "groundwork" and depends[2].merged_at
    assert not any(9 in request["variables"].values() for request in github.requests)


def test_a_base_without_a_pr_is_an_edge_unless_it_is_long_lived(github, look):
    cases = [("groundwork", [(None, "groundwork")]), ("develop", [])]
    for base, edges in cases:
        github.pull(7, "fix", base=base)
        assert [(each.number, each.base) for each in look().pr.depends] == edges


@pytest.mark.parametrize(
    ("body", "references"),
    [
        ("- **Depends on:** #1\r\n", [Reference(1)]),
        ("DEPENDS-ON: Acme/Api#2", [Reference(2, "acme/api")]),
        ("Depends on [#3](https://github.com/a/b/pull/3)", [Reference(3, "a/b", "github.com")]),
        ("## Depends on\n\n- #1\n- #2\n\nFixes\n- #3", [Reference(1), Reference(2)]),
        ("<!-- Depends on #1 -->\n```\nDepends on #2\n```\nNothing depends on #3", []),
    ],
)
def test_depends_on_lines_as_people_write_them(body, references):
    assert [reference for reference, _ in declared_dependencies(body)] == references


def test_which_branches_an_open_pr_targets(repo, github, look):
    github.pull(7, "top", base="fix")
    github.pull(6, "gone", base="old", state="MERGED")
    assert open_pr_bases(Git(repo.path), ["fix", "old"], Settings(), deadline=60) == {"fix"}
    assert open_pr_bases(Git(repo.path), ["fix"], Settings(offline=True)) is None
    github.fail("bad gateway")
    assert open_pr_bases(Git(repo.path), ["other"], Settings(), deadline=60) is None
