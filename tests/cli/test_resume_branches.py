"""Work that was parked on another branch, in this clone or in another."""

from pathlib import Path

import pytest

from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.ledger.resume.arrive import arrive
from sess.ledger.resume.briefing import brief
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.drop import without_dropped
from sess.ledger.workspace import open_workspace
from sess.repo.git import Git
from tests.support.claude_log import ClaudeLog
from tests.support.repo import Repo
from tests.support.resuming import BY_HAND, carries, handed_over, open_items, parked, resume, taker

FIRST, SECOND = "SESSION-STATE/login-11111111.md", "SESSION-STATE/login-22222222.md"
NEWER = BY_HAND.replace("Validate the email field", "Hash the password")


def offers(repo):
    workspace = open_workspace(repo.path)
    return without_dropped(workspace, find_candidates(workspace, []))


def places(repo):
    return [(offer.name, offer.ref) for offer in offers(repo)]


def branch(repo):
    return repo.git("branch", "--show-current")


def commit_on(repo, name, files):
    """Commit on a new or an existing branch, and come back to main."""
    repo.git("switch", "-q", *([] if repo.git("branch", "--list", name) else ["-c"]), name)
    repo.commit(f"Work on {name}", files)
    repo.git("switch", "-q", "main")


def take_by(way, repo, live=()):
    (offer,) = offers(repo)
    return arrive(offer, offer.tip, live, None, in_new_worktree=way == "worktree")


@pytest.fixture
def behind(repo):
    """A repository on main, whose `login` has the first carry while `origin/login` has the second."""
    repo.add_remote()
    commit_on(repo, "login", {FIRST: BY_HAND})
    commit_on(repo, "login", {FIRST: None, SECOND: NEWER})
    repo.git("push", "-qu", "origin", "login")
    repo.git("branch", "-f", "login", "login~")
    return repo


def test_a_second_clone_takes_parked_work_and_the_first_is_told(repo, sandbox):
    remote = repo.add_remote()
    repo.git("switch", "-qc", "refunds")
    log = ClaudeLog(repo).prompt("Add partial refunds").write("refunds.py", "PART = 1\n").interrupt()
    parking = ("close", "--yes", "--pick", "push", "--next", "Round the remainder", "--session", log.id)
    close = repo.sess(*parking, "--json").json
    printed = close["resume"].split()[1:]
    other, elsewhere = remote.clone("other"), {"env": {"SESS_STATE_DIR": str(sandbox.root / "other-state")}}
    other.git("config", "user.name", "Second Clone")

    asked = other.sess(*printed, "--json", code=3, **elsewhere).json
    (offer,) = asked["candidates"]
    assert (offer["ref"], offer["next_action"]) == ("origin/refunds", "Round the remainder")
    assert (offer["author"], branch(other)) == (repo.git("log", "-1", "--format=%an"), "main")
    assert other.sess(*printed, "--switch", "--json", **elsewhere).json["drift"] == []
    assert (other.read("refunds.py"), other.git("rev-parse", "--abbrev-ref", "@{u}")) == (
        "PART = 1\n",
        "origin/refunds",
    )
    again = other.sess("close", "--yes", "--pick", "push", "--next", "Mail the receipt", **elsewhere)
    assert "never committed" not in again.err

    assert [offer.summary.next_action for offer in offers(repo)] == ["Round the remainder"]  # No fetch.
    repo.git("fetch", "-q")
    told = repo.sess(*printed, "--peek", "--json").json
    assert [(row["author"], row["next_action"]) for row in told["candidates"]] == [
        ("Second Clone", "Mail the receipt")
    ]
    assert [(change["kind"], "Second Clone" in change["text"]) for change in told["drift"]] == [
        ("taken", True)
    ]
    successor = taker(repo)
    assert "Mail the receipt" in successor.sess(*printed, "--switch").out
    assert (repo.head(), list(open_items(successor))) == (other.head(), ["Add partial refunds"])


def test_a_second_clone_on_main_resumes_each_branch_that_close_all_parked(repo, sandbox):
    remote = repo.add_remote()
    requests = {"refunds": "Add partial refunds", "ui/search": "Add a search box"}
    logs = []
    for name, request in requests.items():
        log = ClaudeLog(repo.worktree(name)).prompt(request).write("work.py", f"# {name}\n")
        logs.append(log.interrupt().go_live())
    closes = sandbox.sess("close", "--all", "--yes", "--pick", "push", "--json").json["closes"]
    other, elsewhere = remote.clone("other"), {"SESS_STATE_DIR": str(sandbox.root / "other-state")}
    for log in logs:
        log.crash().path.unlink()

    listed = other.sess("resume", "--peek", env=elsewhere).out
    for name, request in requests.items():
        assert f" · origin/{name} · " in listed and f'Next: Finish "{request}"' in listed
    arrived = {}
    for close, way in zip(closes, ("--worktree", "--switch"), strict=True):
        result = other.sess(*close["resume"].split()[1:], way, "--json", env=elsewhere).json
        worktree = Repo(sandbox, Path(result["taken"]["worktree"]))
        arrived[branch(worktree)] = worktree.read("work.py"), result["taken"]["topic"], result["drift"]
    assert arrived == {name: (f"# {name}\n", request, []) for name, request in requests.items()}


def test_a_terminal_asks_which_and_how_and_a_worktree_leaves_this_one_alone(repo, sandbox):
    commit_on(repo, "older", {SECOND: NEWER})
    commit_on(repo, "fix/login", {FIRST: BY_HAND})
    repo.write("README.md", "Unsaved.\n")
    pane = sandbox.tmux.open(cwd=repo.path, height=100)
    pane.run("sess resume")
    assert "Took" not in pane.wait_for("Resume which?")
    pane.wait_for("login-22222222")
    pane.press("Enter")
    assert "Switch this worktree" not in pane.wait_for("Add a worktree for fix/login")
    pane.press("Enter")
    pane.wait_for("as your own work")
    added = Repo(sandbox, repo.path.with_name(f"{repo.path.name}.fix-login"))
    assert (branch(added), len(carries(added))) == ("fix/login", 1)
    assert (branch(repo), repo.read("README.md")) == ("main", "Unsaved.\n")


@pytest.mark.parametrize("way", ["switch", "worktree"])
def test_a_local_branch_that_is_behind_is_offered_at_its_newest_and_fast_forwarded(behind, way):
    assert places(behind) == [("login-22222222", "origin/login")]
    carry = take_by(way, behind)
    assert (carry.path, carry.tip, "parked again" in carry.news) == (SECOND, None, True)
    assert (behind.head("login"), behind.head("login@{u}")) == (behind.head("origin/login"),) * 2


def test_a_switch_that_could_lose_something_changes_nothing(behind):
    repo = behind
    repo.git("switch", "-q", "--detach", "origin/login")
    repo.git("update-ref", "refs/remotes/origin/login", repo.commit("Track it", {"local.cfg": "theirs"}))
    repo.git("switch", "-q", "main")
    (offer,) = offers(repo)

    def is_refused(message):
        before = repo.git("rev-parse", "HEAD", "login"), repo.status()
        with pytest.raises(SessError, match=message):
            arrive(offer, offer.tip, live_sessions(), None, in_new_worktree=False)
        assert (repo.git("rev-parse", "HEAD", "login"), repo.status()) == before

    # Each risk is noticed before those above it, so none has to be taken away again.
    repo.write(".git/info/exclude", "local.cfg\n")
    repo.write("local.cfg", "mine")
    is_refused("would be overwritten")
    repo.git("switch", "-q", "--detach")
    repo.commit("An experiment")
    is_refused("on no branch")
    repo.write("notes.txt", "Mine.\n")
    is_refused("uncommitted changes")
    (repo / "notes.txt").replace(repo / "README.md")
    is_refused("uncommitted changes")
    ClaudeLog(repo).go_live().prompt("Read the code")
    is_refused("is working")
    repo.git("branch", "-f", "login", "HEAD")
    is_refused("have diverged")
    repo.git("config", "branch.login.remote", "upstream")
    is_refused("follows the remote")


def test_a_rebased_branch_that_holds_the_carry_is_switched_to_as_it_is(repo):
    repo.add_remote()
    repo.git("switch", "-qc", "login")
    repo.commit("Park", {FIRST: BY_HAND})
    repo.git("push", "-qu", "origin", "login")
    repo.git("commit", "-q", "--amend", "-m", "Park the login")
    rebased = repo.head()
    repo.git("switch", "-q", "main")
    repo.sess("resume", "login", "--switch")
    assert (branch(repo), repo.head()) == ("login", rebased)


def test_a_carry_counts_once_and_not_at_all_once_any_branch_has_closed_it(repo):
    repo.git("switch", "-qc", "login")
    repo.commit("Park", {FIRST: BY_HAND})
    commit_on(repo, "a-fork", {"other.py": ""})
    assert places(repo) == [("login-11111111", "login")]
    commit_on(repo, "login", {FIRST: None})
    assert places(repo) == []
    assert "It was closed by" in repo.sess("resume", "login", code=1).err

    repo.git("switch", "-q", "a-fork")
    (stale,) = offers(repo)
    news = dict(brief(stale, stale.workspace, []).drift)["taken"]
    assert "It was closed by" in news and "out of date" in news
    repo.git("switch", "-q", "login")
    repo.git("revert", "--no-edit", "HEAD")
    repo.git("switch", "-q", "main")
    assert len(places(repo)) == 1


def test_a_stale_local_branch_does_not_make_the_newest_carry_seem_taken(behind):
    behind.git("switch", "-qc", "onward", "origin/login")
    assert [(offer.name, offer.news) for offer in offers(behind)] == [("login-22222222", "")]


def test_two_clones_that_each_parked_it_again_are_both_offered(behind):
    commit_on(behind, "login", {FIRST: BY_HAND.replace("email", "name")})
    assert {offer.ref: bool(offer.news) for offer in offers(behind)} == {"login": False, "origin/login": True}


def test_a_peek_reads_the_card_from_the_branch(repo):
    card = "# BUG-007 — Logins fail\n\n## Plan — 2026-01-02\n\n1. Reproduce it\n"
    commit_on(repo, "login", {FIRST: BY_HAND, "docs/work/BUG-007.md": card})
    (offer,) = offers(repo)
    briefing = brief(offer, offer.workspace, [])
    assert ("1. Reproduce it" in briefing.text, briefing.drift) == (True, [])


def test_what_a_stranger_names_stays_text(repo):
    repo.git("config", "user.name", "Eve \x1b[31m**bold**")
    files = {
        "SESSION-STATE/$(touch x)\n# Orders \x1b[2J-11111111.md": BY_HAND,
        "SESSION-STATE/torn\n\x1b[2J.md": "<<<<<<< a\n=======\n",
        "SESSION-STATE/huge.md": "x" * 6_000_000,
    }
    repo.git("switch", "-qc", "theirs")
    repo.write("SESSION-STATE/README.md", "Not a carry.\n")
    (repo / "SESSION-STATE/link.md").symlink_to("../README.md")
    repo.commit("Park", files)
    repo.git("update-ref", "refs/remotes/origin/--force", repo.commit("Link"))
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "theirs")

    (offer,) = (offer for offer in offers(repo) if not offer.problem)
    assert sorted(offer.label for offer in offers(repo) if offer.problem) == ["huge", "torn"]
    text = brief(offer, offer.workspace, []).text
    assert not any(markup in text for markup in ("\x1b", "\n# Orders", "**bold**"))
    assert "`sess resume '$(touch x) # Orders-11111111' --switch`" in " ".join(
        repo.sess("resume", code=3).err.split()
    )
    with pytest.raises(SessError, match="cannot be a local branch"):
        arrive(offer, offer.tip, [], None, in_new_worktree=False)


def test_more_branches_cost_no_more_git_calls(repo, monkeypatch):
    calls, start = [], Git.start
    monkeypatch.setattr(Git, "start", lambda *args, **options: calls.append(args) or start(*args, **options))
    counts = []
    for names in (["a"], ["b"], ["c", "d", "e"]):
        for name in names:
            commit_on(repo, name, {f"SESSION-STATE/{name}.md": BY_HAND + name})
        calls.clear()
        counts.append((len(offers(repo)), len(calls)))
    assert [found for found, _ in counts] == [1, 2, 5]
    assert counts[1][1] == counts[2][1]


def test_a_dropped_carry_of_another_branch_is_hidden_until_it_is_parked_again(repo):
    commit_on(repo, "login", {FIRST: BY_HAND})
    before = repo.snapshot()
    assert repo.sess("resume", "login", "--drop", "--json").json["dropped"]["copies"] == []
    assert (places(repo), repo.snapshot()) == ([], before)
    assert "Validate the email" in repo.sess("resume", "--peek", FIRST).out
    repo.git("switch", "-q", "login")
    assert f"{FIRST} was dropped" in repo.sess("resume").err
    repo.git("switch", "-q", "main")
    commit_on(repo, "login", {FIRST: NEWER})
    assert places(repo) == [("login-11111111", "login")]


def test_a_drop_removes_a_carry_or_a_region_from_this_worktree_and_keeps_a_copy(repo):
    head = repo.commit("Park", {FIRST: BY_HAND})
    repo.write("HANDOVER.md", "")
    author = handed_over(repo)
    repo.write("HANDOVER.md", repo.read("HANDOVER.md") + "\nMy own words.\n")
    repo.sess("resume", "--drop", code=3)
    for label, text in (("login", "Validate the email"), (author.label, "Add jitter")):
        (copy,) = repo.sess("resume", label, "--drop", "--json").json["dropped"]["copies"]
        assert text in (repo / copy).read_text()
    assert (carries(repo), repo.read("HANDOVER.md").strip(), repo.head()) == ([], "My own words.", head)
    assert [offer.body.strip() for offer in offers(repo)] == ["My own words."]


def test_work_that_is_dropped_after_it_was_taken_is_not_parked_again(repo):
    repo.commit("Park", {FIRST: BY_HAND})
    log = resume(taker(repo))
    assert "no longer offered" in log.sess("resume", "--drop").out
    assert log.sess("close", "--yes", "--json").json["shape"] == "done"
    assert (repo.status(), repo.git("ls-files", "SESSION-STATE")) == ([], "")


def test_the_next_close_commits_the_removal_of_a_dropped_carry(repo):
    parked(repo).crash()
    repo.sess("resume", "--drop")
    repo.sess("close", "--yes")
    assert (repo.status(), repo.git("ls-files", "SESSION-STATE")) == ([], "")


def test_a_private_carry_is_taken_on_its_own_branch(repo):
    repo.commit("Keep carries private", {".sess.toml": '[ledger]\ncarries = "private"\n'})
    repo.git("switch", "-qc", "retries")
    parked(repo).crash()
    repo.git("switch", "-q", "main")
    assert "Use --switch" in repo.sess("resume", "--worktree", code=1).err
    assert (repo.sess("resume", "--switch", "--json").json["drift"], branch(repo)) == ([], "retries")
