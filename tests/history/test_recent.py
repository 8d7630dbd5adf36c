"""Ended sessions in `sess list --recent`, in `sess resume`, and when they are named."""

import os
import time
from functools import partial

import pytest

from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.base.state import Store
from sess.history.lookup import sessions_titled
from sess.history.recent import past_sessions
from sess.ledger.select_session import SeveralSessionsError, find_session
from sess.ledger.state.session_flags import set_mark
from tests.support.claude_log import ClaudeLog
from tests.support.past import DAY, HOUR, headless, past
from tests.support.repo import Repo
from tests.support.resuming import handed_over, note, taker


def steps(days=7):
    return {each.session.id: each.next_step for each in past_sessions([], time.time() - days * DAY)}


def offers(repo, *arguments):
    return repo.sess("resume", "--peek", "--json", *arguments).json["candidates"]


def owners(result):
    return {file["path"]: file["owner"] for file in result.json["repo"]["dirty"]}


def test_eight_sessions_in_three_repositories_are_listed_three_days_after_a_reboot(sandbox):
    repos = [sandbox.repo(name) for name in ("api", "site", "docs")]
    logs = [past(repos[n % 3], f"Add part {n}", None, ago=3 * DAY + n).go_live().crash() for n in range(8)]
    older, live = past(repos[0], "Explain it", ago=8.5 * DAY), past(repos[1], "Style the page").go_live()
    first, *ended = sandbox.sess("list", "--recent", "--json").json
    assert (first["id"], first["live"], first["repo"]) == (live.id, True, "site")
    assert [(row["id"], row["repo"]) for row in ended] == [(log.id, log.repo.path.name) for log in logs]
    assert {(row["status"], row["bucket"], row["live"]) for row in ended} == {("ended", "needs-you", False)}
    text = sandbox.sess("list", "--since", "2w").out
    assert f"{logs[7].id[:8]}  Add part 7  site · Claude · 3d ago\n          Unfinished: Add part 7\n" in text
    assert text.endswith(f"\nEnded and done, or parked\n{older.id[:8]}  Explain it  api · Claude · 8d ago\n")
    assert "| Unfinished: Add part 7 |" in sandbox.sess("list", "--recent", "--format", "markdown").out


def test_what_an_ended_session_left_follows_git_notes_and_marks(repo):
    repo.add_remote()
    asking = past(repo, "Add a cache", "Which store should it use, Redis or SQLite?")
    editing, finished = past(repo, "Add a parser", parser="P = 1\n"), past(repo, "Explain the build")
    committing = ClaudeLog(repo).prompt("Add a licence").write("LICENSE", "MIT\n")
    committing.bash("git add LICENSE && git commit -m 'Add a licence'", run=True).reply("Done.")
    assert steps() == {
        asking.id: "Asks: Which store should it use, Redis or SQLite?",
        editing.id: "1 uncommitted file",
        committing.id: "1 unpushed commit",
        finished.id: "Nothing is left open",
    }
    repo.commit("Keep the parser", date=time.time())
    repo.write("parser.py", "P = 2\n")
    repo.git("push", "-q")
    repo.sess("dismiss", "cache")
    note(finished, {"kind": "pending", "text": "Draw a diagram"})
    assert steps() == {
        asking.id: "Dismissed",
        editing.id: "Nothing is left open",
        committing.id: "Nothing is left open",
        finished.id: "Still to do: Draw a diagram",
    }
    asking.at = None
    asking.prompt("Use Redis")
    assert steps()[asking.id].startswith("Unfinished")
    repo.sess("close", "--session", finished.id, "--yes")
    assert steps()[finished.id] == "Parked"
    set_mark(Store(), "claude", asking.id, "closed")
    assert steps()[asking.id] == "Closed"


@pytest.mark.parametrize("damaged", ["index", "config", "HEAD"])
def test_a_session_whose_files_git_cannot_read_is_not_done(repo, sandbox, damaged):
    editing, talking = past(repo, "Add a parser", parser="P = 1\n"), past(repo, "Explain the build")
    committing = ClaudeLog(repo).prompt("Mark it").bash("git commit --allow-empty -m Mark", run=True)
    committing.reply("Done.")
    (repo / ".git/index").unlink()
    repo.write(f".git/{damaged}", "[damaged")
    rows = sandbox.sess("list", "--recent", "--json").json
    assert [row["dirty"] for row in rows if row["bucket"] == "needs-you"] == [None, None]
    assert steps() == {
        editing.id: "Unknown: git cannot read its worktree",
        committing.id: "Unknown: git cannot read its worktree",
        talking.id: "Nothing is left open",
    }


def test_what_a_session_left_in_another_worktree_counts_but_its_clients_own_files_do_not(repo, sandbox):
    repo.add_remote()
    side = repo.worktree("side")
    Repo(sandbox, sandbox.home / ".claude").write("README.md", "Dotfiles\n")
    sandbox.run("git", "init", sandbox.home / ".claude")
    log = ClaudeLog(repo).prompt("Add a parser").write(side / "a.py", "1\n").write("b.py", "2\n")
    log.bash("git add b.py && git commit -m 'Add b'", run=True)
    log.write(sandbox.home / ".claude/memory.md", "Parsers\n").reply("Done.")
    assert steps() == {log.id: "1 uncommitted file · 1 unpushed commit"}


def test_the_commands_that_need_no_repository_run_from_a_deleted_folder(repo, sandbox):
    past(repo, "Add a webhook", None)
    commands = ["list --recent", "reopen --print", "show --session webhook", "dismiss webhook", "needs"]
    script = "mkdir gone && cd gone && rmdir ../gone" + "".join(f" && sess {words}" for words in commands)
    result = sandbox.run("sh", "-c", f"{script} && sess close --yes")
    assert "FLEET STATUS" in result.out and "The current folder no longer exists" in result.err


def test_a_helper_run_counts_only_with_a_change_or_a_note(repo):
    real = past(repo, "Explain the build", ago=2 * HOUR)
    helper = headless(past(repo, "Summarise this", None))
    assert list(steps()) == [real.id]
    assert repo.sess("status", "--json").json["session"]["id"] == real.id
    worker = headless(past(repo, "Bump the version", version="2\n"))
    note(helper, {"kind": "lesson", "text": "Summaries help"})
    assert set(steps()) == {real.id, helper.id, worker.id}


def test_a_session_is_dated_by_its_records_and_not_by_its_touched_file(repo):
    recent = past(repo, "Add a granite scale", None, granite="G = 1\n")
    for days in (2, 20):
        past(repo, "Explain slate", ago=days * DAY).append({"type": "last-prompt"})
    os.utime(recent.path, (recent.at, recent.at))
    assert list(steps(days=1)) == [recent.id]
    assert repo.sess("status", "--json").json["session"]["id"] == recent.id


def test_resume_offers_every_unfinished_session_of_the_week_and_a_named_one_at_any_age(repo, sandbox):
    crashed = [past(repo, f"Add report {n}", None, ago=n * DAY + HOUR) for n in range(7)]
    old = past(repo, "Port the sundial", None, ago=40 * DAY, sundial="S = 1\n")
    past(repo, "Explain the build")
    past(sandbox.repo("other"), "Add report 9", None)
    assert [offer["session"] for offer in offers(repo)] == [log.id for log in crashed]
    assert "Port the sundial" in repo.sess("resume", "--peek", old.id[:8]).out
    log = taker(repo)
    assert log.sess("resume", "sundial", "--json").json["taken"]["session"] == old.id
    assert owners(log.sess("status", "--json"))["sundial.py"] == "mine"


def test_a_taken_handover_and_its_takers_snapshot_are_one_offer(repo):
    handed_over(repo).crash()
    log = taker(repo)
    log.sess("resume")
    log.write("upload.py", "retries = 4\n")
    event = f'{{"hook_event_name": "PreCompact", "session_id": "{log.id}", "cwd": "{repo.path}"}}'
    repo.sess("hook", "claude", stdin=event, env=log.env)
    log.crash()
    assert [(offer["kind"], offer["session"]) for offer in offers(repo)] == [("snapshot", log.id)]


def test_a_renamed_project_keeps_its_sessions_and_their_files(repo, sandbox):
    asking = past(repo, "Add a key", "Which corner, left or right?", ago=2 * HOUR)
    log = past(repo, "Add a river index", None, river="R = 1\n")
    moved = Repo(sandbox, repo.path.rename(sandbox.home / "atlas"))
    assert sandbox.sess("reopen", "river", "--print").out == f"cd {moved.path} && claude --resume {log.id}\n"
    assert steps()[log.id].startswith("1 uncommitted file")
    assert [offer["session"] for offer in offers(moved)] == [log.id, asking.id]
    assert owners(moved.sess("status", "--json")) == {"river.py": "mine"}


def test_a_removed_worktree_is_not_taken_for_a_renamed_one(repo):
    side = repo.worktree("side")
    past(side, "Add a river index", None, river="R = 1\n")
    repo.git("worktree", "remove", "--force", side.path)
    repo.write("river.py", "R = 1\n")
    (ended,) = past_sessions([], 0, within=None)
    assert (ended.session.cwd, ended.worktree) == (side.path, None)


def test_a_session_started_above_its_worktrees_belongs_to_the_one_that_it_edits(repo, sandbox):
    above = Repo(sandbox, sandbox.home / "vault")
    repo.git("clone", "-q", "--bare", ".", above / ".bare")
    above.write(".git", "gitdir: ./.bare\n")
    above.git("worktree", "add", "-q", "-b", "coins", "coins")
    coins = Repo(sandbox, above / "coins")
    log = ClaudeLog(above).go_live().prompt("Add a coin counter").write("coins/counter.py", "C = 1\n")
    assert owners(log.sess("status", "--json")) == {"counter.py": "mine"}
    log.crash()
    assert owners(coins.sess("status", "--json", "--session", "none")) == {"counter.py": "other"}
    assert [offer["session"] for offer in offers(coins)] == [log.id]
    log.write("notes.md", "In no worktree\n").reply("Done.")
    (row,) = sandbox.sess("list", "--recent", "--json").json
    assert (row["repo"], row["next_step"]) == ("vault", "1 uncommitted file")


def test_words_from_a_title_name_a_session_when_they_fit_just_one(repo, sandbox):
    parser = past(repo, "Add the parser for src/feed", ago=50 * DAY, parser="P = 1\n")
    printer = past(sandbox.repo("site"), "Add the printer").go_live()
    login = past(repo, "Go", name="修复登录页面")
    headless(past(repo, "Summarise the parser"))
    ClaudeLog(repo, "add00000-0000-4000-8000-000000000000").prompt("Something else")
    live = live_sessions()

    def named(words):
        return find_session(words, live, sandbox.home, partial(sessions_titled, live)).id

    assert named("PARSER") == named("the parser") == named("src/feed") == parser.id
    assert (named("printer"), named("登录")) == (printer.id, login.id)
    with pytest.raises(SessError, match="No session matches"):
        named("pars")
    with pytest.raises(SeveralSessionsError) as several:
        named("add")
    assert len(several.value.candidates) == 3 and parser.id[:8] in several.value.message
    assert owners(sandbox.sess("status", "--json", "--session", "parser")) == {"parser.py": "mine"}
