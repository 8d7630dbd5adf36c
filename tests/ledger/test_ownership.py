import os
import time

import pytest

from sess.agents.claude.client import CLIENT
from sess.agents.codex.edits import file_changes as codex_changes
from sess.agents.digest import Digest, Touch
from sess.agents.reading import read_digest
from sess.base.files import fingerprint
from sess.ledger.ownership.authors import commit_authors, record_commit
from sess.ledger.ownership.classify import own_files
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.state.inheritance import Inheritance, Source
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import open_workspace
from sess.repo.recency import authored
from tests.support.claude_log import ClaudeLog

BIG = "head\nmiddle\n" + "filler line\n" * 1000
NOTHING = Inheritance()


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files=dict.fromkeys(("a", "b", "c", "lib/x", "lib/y"), "one\ntwo\n") | {"big": BIG})


@pytest.fixture
def log(repo):
    return ClaudeLog(repo, name="first").prompt("Work")


def subject(log):
    return subject_of(CLIENT.from_transcript(log.path))


def owned(repo, log=None, inheritance=NOTHING):
    workspace = open_workspace(repo.path)
    who = subject(log) if log else own_subject(workspace)
    digest = read_digest(who.session) if log else Digest()
    files = own_files(workspace, who, digest, workspace.checkout(), CLIENT.live_sessions(), inheritance)
    return {file.path: file for file in files}


def owners(*arguments):
    return {path: file.owner for path, file in owned(*arguments).items()}


def by_hand(repo, path, extra="by hand\n"):
    later = time.time() + 5
    os.utime(repo.write(path, repo.read(path) + extra), (later, later))


def test_two_sessions_in_one_checkout(repo, log):
    other = ClaudeLog(repo, name="second").prompt("Work").edit("b", "one", "B").go_live()
    repo.git("add", "b")
    log.edit("a", "one", "A").edit("c", "one", "A")
    other.edit("c", "two", "B")
    repo.write("stray", "")
    files = owned(repo, log)
    assert {path: file.owner for path, file in files.items()} == {
        "a": "mine",
        "b": "other",
        "c": "shared",
        "stray": "unknown",
    }
    assert (files["c"].reason, files["b"].sessions) == ("also changed by second", ("second",))
    other.crash()
    assert owners(repo, log)["b"] == "other"


def test_shell_commands_and_subagents_claim_what_they_write(repo, log):
    log.bash(
        "sed -i s/one/1/ a && rm b && git mv c d && echo more >> d && mv lib pkg && echo > new", run=True
    )
    log.subagent().write("audit.md", "fine\n")
    assert owners(repo, log) == dict.fromkeys(
        ["a", "b", "d", "lib/x", "lib/y", "pkg/x", "pkg/y", "new", "audit.md"], "mine"
    )


@pytest.mark.parametrize("path", ["a", "big"])
def test_a_file_that_the_session_renames_and_then_edits_is_its_own(repo, log, path):
    log.bash(f"git mv {path} moved", run=True).edit("moved", "\n", "\nmore\n")
    assert owners(repo, log) == {"moved": "mine"}


MOVES = {
    "git mv lib/x z": "z",
    "mv lib/x z": "z",
    "git mv lib pkg": "pkg/x",
    "mv lib pkg": "pkg/x",
    "mv lib/x tmp && mv a b2 && mv tmp z": "z",
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("changer", ["nobody", "itself", "the person", "another session"])
@pytest.mark.parametrize("then_edits", [False, True])
def test_moving_a_file_claims_nobody_elses_changes_to_it(repo, log, move, changer, then_edits):
    if changer == "the person":
        by_hand(repo, "lib/x")
    elif changer != "nobody":
        (log if changer == "itself" else ClaudeLog(repo).prompt("Work")).edit("lib/x", "one", "1")
    os.utime(repo / "lib/x", (time.time() - 5,) * 2)
    log.at = time.time() + 60  # Long after the files were made: moving their folder leaves their ctime.
    log.bash(move, run=True).at += 1
    if then_edits:
        log.edit(MOVES[move], "two", "2")
    found = owners(repo, log)
    moved = {found.pop(MOVES[move]), found.pop("lib/x", None)} - {None}
    assert moved == ({"mine"} if changer in ("nobody", "itself") else {"shared"})
    assert set(found.values()) <= {"mine"}


@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_patches_alone_vouch_for_a_large_file_that_was_moved(repo, log, other_hand, owner):
    if other_hand:
        by_hand(repo, "big")
    log.bash("mv big moved", run=True).edit("moved", "head", "top")
    assert owners(repo, log) == {"big": owner, "moved": owner}


def test_an_untracked_file_keeps_its_owner_when_it_is_moved(repo, log):
    for path in ("draft", "lib/draft"):
        os.utime(repo.write(path, "the person's\n"), (time.time() - 5,) * 2)
    log.write("own", "1\n").write("lib/own", "2\n").write("kept", "3\n")
    log.bash("mv draft notes; mv own ours; mv lib pkg; mv kept kept.bak; mv kept.bak kept", run=True)
    assert {path: owner for path, owner in owners(repo, log).items() if owner != "mine"} == {
        "notes": "shared",
        "pkg/draft": "unknown",
    }


@pytest.mark.parametrize("name", ["lib", "lib/x"])
@pytest.mark.parametrize("owner", ["mine", "unknown"])
def test_a_file_that_is_moved_aside_and_back_keeps_its_owner(repo, log, name, owner):
    if owner == "mine":
        log.edit("lib/x", "one", "1")
    else:
        repo.write("lib/x", "by hand\n")
    log.bash(f"mv {name} aside", run=True).bash(f"mv aside {name}", run=True)
    assert owners(repo, log) == {"lib/x": owner}


def test_a_file_that_is_replaced_by_moving_another_onto_it_is_mine(repo, log):
    assert owners(repo, log.bash("sort -r a > tmp && mv tmp a", run=True)) == {"a": "mine"}


def test_another_sessions_move_is_its_own(repo, log):
    ClaudeLog(repo).prompt("Work").bash("mv lib pkg", run=True)
    found = owners(repo, log.edit("pkg/x", "one", "1"))
    assert found == {"lib/x": "other", "lib/y": "other", "pkg/x": "shared", "pkg/y": "other"}


@pytest.mark.parametrize(
    ("person", "session", "owner"),
    [
        ("git mv big z", "sed -i s/head/top/ z && git add z", "shared"),
        ("git rm -q big", "git show HEAD:big > z && git add z", "shared"),
        ("cp big z && git add -N z", "rm big", "shared"),
        ("true", "cat big > z && rm big && git add -A", "mine"),
    ],
)
def test_what_git_calls_a_rename_is_mine_only_if_both_ends_are(repo, log, person, session, owner):
    repo.sandbox.run("sh", "-c", person, cwd=repo.path)
    assert owners(repo, log.bash(session, run=True)) == {"z": owner}


def test_an_edit_through_a_link_claims_the_target_and_making_the_link_does_not(repo, log):
    (repo / "CLAUDE.md").symlink_to("a")
    repo.commit("Link the instructions")
    by_hand(repo, "b")
    log.edit("CLAUDE.md", "one", "1").bash("ln -s b link", run=True)
    assert owners(repo, log) == {"a": "mine", "b": "unknown", "link": "mine"}


@pytest.mark.parametrize("attribute", ["filter=cipher", "ident", "text eol=crlf"])
@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_a_file_that_git_stores_in_another_form_is_compared_as_checked_out(
    repo, log, attribute, other_hand, owner
):
    for direction in ("clean", "smudge"):
        repo.git("config", f"filter.cipher.{direction}", "tr a-z n-za-m")
    repo.commit("Add a key", {".gitattributes": f"key {attribute}\n", "key": "$Id$\none\n"})
    (repo / "key").unlink()
    repo.git("checkout", "key")
    if other_hand:
        by_hand(repo, "key")
    assert owners(repo, log.edit("key", "one", "uno")) == {"key": owner}


@pytest.mark.parametrize(("path", "old", "other"), [("a", "one", "two"), ("big", "head", "middle")])
@pytest.mark.parametrize("when", ["never", "before", "between", "after"])
def test_another_hand_makes_a_file_shared_whatever_its_size(repo, log, path, old, other, when):
    steps = {"before": 0, "between": 1, "after": 2}
    for position, word in enumerate([old, other, None]):
        if steps.get(when) == position:
            by_hand(repo, path)
        if word:
            log.edit(path, word, word.upper())
    assert owners(repo, log) == {path: "mine" if when == "never" else "shared"}


def test_many_edits_still_make_an_unbroken_chain(repo, log):
    for number in range(20):
        log.edit("a", "one", f"one{number}").edit("big", "head", f"head{number}")
    assert owners(repo, log) == {"a": "mine", "big": "mine"}


def test_a_shell_write_that_is_changed_afterwards_or_a_partly_staged_edit_is_shared(repo, log):
    log.bash("echo x >> a", run=True).edit("b", "one", "1")
    repo.git("add", "b")
    log.edit("b", "two", "2")
    by_hand(repo, "a")
    assert {path: file.reason for path, file in owned(repo, log).items()} == {
        "a": "it was changed afterwards by another hand",
        "b": "it is partly staged",
    }


def test_its_own_formatter_keeps_a_file_mine_and_claims_no_other(repo, log, sandbox):
    (sandbox.bin / "black").write_text("#!/bin/sh\necho formatted | tee -a a b\n")
    (sandbox.bin / "black").chmod(0o755)
    log.edit("a", "one", "1").bash("black .", run=True).edit("a", "two", "2").bash("black .", run=True)
    files = owned(repo, log)
    assert (files["a"].owner, files["b"].owner, files["b"].reason) == (
        "mine",
        "unknown",
        "changed while `black .` ran",
    )
    by_hand(repo, "a")
    assert owners(repo, log)["a"] == "shared"


def test_a_committed_edit_gives_no_claim_on_later_changes(repo, log):
    log.edit("a", "one", "1").edit("big", "head", "top").bash("echo x >> b && git commit -qam Work", run=True)
    for path in ("a", "b", "big"):
        by_hand(repo, path)
    assert owners(repo, log) == dict.fromkeys(["a", "b", "big"], "unknown")


def test_another_sessions_committed_edit_does_not_make_mine_shared(repo, log):
    other = ClaudeLog(repo).prompt("Work").edit("a", "one", "1").edit("big", "head", "top").go_live()
    other.bash("git commit -qam Theirs", run=True)
    log.edit("a", "two", "2").edit("big", "middle", "centre")
    assert owners(repo, log) == {"a": "mine", "big": "mine"}


def test_after_clears_earlier_files_are_offered_until_the_work_is_resumed(repo, log):
    second = log.edit("a", "one", "1").clear().prompt("More").edit("b", "one", "1")
    third = second.clear().prompt("More").edit("c", "one", "1").edit("a", "two", "2")
    assert owners(repo, third) == {"a": "shared", "b": "shared", "c": "mine"}
    taken = Inheritance(
        at=time.time(), sources=tuple(Source("handover", "", "claude", each.id) for each in (log, second))
    )
    assert owners(repo, third, taken) == dict.fromkeys("abc", "mine")
    log.edit("lib/x", "one", "after letting go")
    assert owners(repo, third, taken)["lib/x"] != "mine"


def test_with_no_session_tracked_changes_that_no_live_session_claims_are_mine(repo, log):
    log.edit("a", "one", "1")
    ClaudeLog(repo).prompt("Work").edit("b", "one", "1").go_live()
    by_hand(repo, "c")
    repo.write("stray", "")
    assert owners(repo) == {"a": "mine", "b": "other", "c": "mine", "stray": "unknown"}


def test_what_sess_wrote_for_a_session_is_its_own_and_a_carry_goes_by_its_name(repo, log):
    claim_files(
        open_workspace(repo.path).store, "claude", log.id, {str(repo.write("card.md", "x")): fingerprint("x")}
    )
    mine, theirs = f"SESSION-STATE/work-{log.id[:8]}.md", "SESSION-STATE/work-0123abcd.md"
    repo.write(mine, "x")
    repo.write(theirs, "x")
    assert owners(repo, log) == {"card.md": "mine", mine: "mine", theirs: "other"}


@pytest.mark.parametrize("manual", [None, "# Manual\n\nRead me.\n"])
def test_handover_regions_are_never_dirt(repo, log, manual):
    if manual:
        repo.commit("Add a manual", {"HANDOVER.md": manual})
    log.reply("Done.").sess("handover")
    assert (owners(repo, log), len(repo.status())) == ({}, 1)
    if manual:
        log.edit("HANDOVER.md", "Read me.", "Read this.").sess("handover", "--next", "Ship it")
        assert owners(repo, log) == {"HANDOVER.md": "mine"}


def test_commits_are_traced_to_the_live_session_that_made_them(repo, log):
    other, workspace = ClaudeLog(repo).prompt("Work").go_live(), open_workspace(repo.path)
    loud = other.bash("git commit --allow-empty -m Loud", run=True) and repo.head()
    quiet = other.bash("git commit -q --allow-empty -m Quiet", run=True) and repo.head()
    closed, persons = repo.commit("By a close"), repo.commit("By the person")
    record_commit(workspace.store, subject(other), authored(workspace.git, [closed])[0])
    commits, live = [loud, quiet, closed, persons], CLIENT.live_sessions()
    assert set(commit_authors(workspace, subject(log), live, commits)) == {loud, quiet, closed}
    assert commit_authors(workspace, subject(other), live, commits) == {}


def test_a_clear_with_no_reply_yet_still_offers_what_came_before(repo, log):
    os.utime(ClaudeLog(repo).prompt("Earlier").edit("b", "one", "1").path, (time.time() - 600,) * 2)
    assert owners(repo, log.edit("a", "one", "1").go_live().clear()) == {"a": "shared", "b": "other"}


@pytest.mark.parametrize("command", ["black .", "git commit -m Other b"])
def test_a_later_command_that_left_the_file_alone_does_not_excuse_another_hand(repo, log, command):
    log.edit("a", "one", "1")
    repo.write("a", "1\nby hand\n")
    log.at = time.time() + 5
    assert owners(repo, log.bash(command)) == {"a": "shared"}


@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_many_edits_after_a_commit_of_an_earlier_one(repo, log, other_hand, owner):
    log.at = time.time() - 100
    log.edit("a", "one", "0")
    repo.commit("Keep it", date=log.at + 10)
    if other_hand:
        by_hand(repo, "a")
    log.at = None
    for number in range(10):
        log.edit("a", str(number), str(number + 1))
    assert owners(repo, log) == {"a": owner}


def test_a_formatter_that_left_a_large_file_alone_does_not_excuse_what_it_held_before(repo, log):
    by_hand(repo, "big")
    log.edit("big", "head", "top").at = time.time() + 5
    assert owners(repo, log.bash("black .")) == {"big": "shared"}


@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_a_patch_that_moves_and_edits_a_file_is_checked_against_its_old_content(repo, log, other_hand, owner):
    if other_hand:
        by_hand(repo, "a")
    repo.write("z", repo.read("a").replace("one", "1"))
    (repo / "a").unlink()
    patch = {"a": {"type": "update", "move_path": "z", "unified_diff": "@@ -1 +1 @@\n-one\n+1\n"}}
    files = {
        each.path: [Touch(each.at, each.change, "tool", shift=each.shift, origin=each.origin)]
        for each in codex_changes(time.time(), None, patch, str(repo.path))
    }
    workspace = open_workspace(repo.path)
    found = own_files(workspace, subject(log), Digest(files=files), workspace.checkout(), [], NOTHING)
    assert {file.path: file.owner for file in found} == {"a": owner, "z": owner}


def test_a_submodule_that_is_behind_is_nobodys_work_and_one_that_is_ahead_is(repo, sandbox):
    library = sandbox.repo("library")
    library.commit("Go on")
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.path, "sub")
    repo.commit("Add the library")
    repo.git("-C", "sub", "commit", "-q", "--allow-empty", "-m", "Go further")
    assert owners(repo) == {"sub": "mine"}
    repo.git("-C", "sub", "checkout", "-q", "HEAD~2")
    assert owners(repo) == {"sub": "unknown"}


@pytest.mark.parametrize("command", ["git stash -q; git stash pop", "git stash list"])
@pytest.mark.parametrize("then_edits", [False, True])
@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_a_stash_that_comes_back_hides_no_other_hand(repo, log, command, then_edits, other_hand, owner):
    log.edit("a", "one", "1").edit("big", "head", "top").bash("sed -i s/one/1/ b", run=True)
    time.sleep(0.15)
    for path in ("a", "big") if other_hand else ():
        by_hand(repo, path)
    log.bash(command, run=True)
    if then_edits:
        log.edit("a", "two", "2").edit("big", "middle", "centre")
    assert owners(repo, log) == {"a": owner, "b": "mine", "big": owner}


@pytest.mark.parametrize(
    "ending", ["git checkout -q .", "git stash -q", "git commit -qam Try; git switch -q main"]
)
@pytest.mark.parametrize("by_itself", [False, True])
def test_earlier_edits_that_are_no_longer_in_a_file_do_not_share_it(repo, log, ending, by_itself):
    earlier = log if by_itself else ClaudeLog(repo).prompt("Try")
    earlier.bash("git switch -qc try", run=True).edit("a", "one", "1").edit("big", "head", "top")
    earlier.bash(ending, run=True)
    log.edit("a", "two", "2").edit("big", "middle", "centre")
    assert owners(repo, log) == {"a": "mine", "big": "mine"}
    assert set(owners(repo, earlier).values()) == {"mine" if by_itself else "other"}


@pytest.mark.parametrize("new", ["    one\ntwo\n", "two\none\n"])
def test_lines_that_someone_only_indented_or_reordered_are_their_change(repo, log, new):
    repo.write("a", new)
    ClaudeLog(repo).prompt("Work").edit("b", "one\ntwo\n", new).edit("big", "head", "    head")
    log.edit("a", "two", "2").edit("b", "two", "2").edit("big", "middle", "centre")
    assert owners(repo, log) == dict.fromkeys(["a", "b", "big"], "shared")


@pytest.mark.parametrize("then_edits", [False, True])
@pytest.mark.parametrize(("other_hand", "owner"), [(False, "mine"), (True, "shared")])
def test_edits_that_are_carried_onto_newer_commits_keep_their_owner(repo, log, then_edits, other_hand, owner):
    repo.commit("Lengthen it", {"a": BIG[:200]})
    repo.git("switch", "-qc", "newer")
    repo.commit("Go on", {"a": BIG[:200] + "more\n", "big": BIG + "more\n"})
    repo.git("switch", "-q", "main")
    for path in ("a", "big"):
        log.edit(path, "head", "top")
        if other_hand:
            repo.write(path, "by hand\n" + repo.read(path))
    log.bash("git rebase -q --autostash newer", run=True)
    if then_edits:
        log.edit("a", "middle", "centre").edit("big", "middle", "centre")
    assert owners(repo, log) == {"a": owner, "big": owner}


def test_a_copied_folder_is_mine_with_its_later_edits_but_not_with_what_others_put_there(repo, log):
    log.at = time.time() - 60
    log.bash("cp -r lib pkg", run=True).at = None
    by_hand(repo, "pkg/y")
    repo.write("pkg/draft", "the person's\n")
    log.edit("pkg/x", "one", "1").edit("pkg/draft", "the", "a")
    assert owners(repo, log) == {"pkg/x": "mine", "pkg/y": "shared", "pkg/draft": "shared"}


def test_a_file_that_is_taken_from_another_commit_is_mine(repo, log):
    repo.commit("Go on", dict.fromkeys("abc", "newer\n"))
    log.bash("git checkout HEAD~ -- a && git restore --source=HEAD~ b && git restore c", run=True)
    repo.write("c", "by hand\n")
    assert owners(repo, log) == {"a": "mine", "b": "mine", "c": "unknown"}


def test_a_file_that_changed_again_during_the_sessions_own_command_names_it(repo, log, sandbox):
    (sandbox.bin / "uv").write_text("#!/bin/sh\nsleep 0.2; echo rich | tee -a a big b\n")
    (sandbox.bin / "uv").chmod(0o755)
    log.edit("a", "one", "1").edit("big", "head", "top").bash("rm b", run=True)
    files = owned(repo, log.bash("uv add rich", run=True))
    assert {(files[path].owner, files[path].reason) for path in ("a", "b", "big")} == {
        ("shared", "changed again while `uv add rich` ran")
    }


@pytest.mark.parametrize("when", ["between", "after"])
def test_a_person_who_only_reorders_or_indents_twice_is_not_taken_for_a_rebase(repo, log, when):
    repo.write("a", "two\none\n")
    log.edit("a", "one", "1")
    repo.write("a", "    two\n1\n")
    if when == "between":
        log.edit("a", "two", "2")
    assert owners(repo, log) == {"a": "shared"}


@pytest.mark.parametrize(
    "command",
    [
        "git stash -q && git checkout stash@{0} -- a",
        "git stash -q && git restore --source=stash a",
        "git restore --staged --source=main a",
        "git checkout @ -- b && git restore -S -s main a",
    ],
)
def test_taking_a_file_from_a_stash_or_into_the_index_claims_nothing(repo, log, command):
    repo.write("a", "by hand\n")
    assert owners(repo, log.bash(command, run=True)) == {"a": "unknown"}


RESTORES = [
    *("git restore lib/x", "git checkout -- lib/x", "git checkout lib/x", "git checkout HEAD -- lib"),
    *("git checkout .", "git -C lib restore -SW x", "git reset -q --hard"),
]


@pytest.mark.parametrize("restore", [*RESTORES, None])
def test_a_restore_ends_the_claim_of_a_shell_write(repo, log, restore):
    for command in ["echo x >> lib/x", restore] if restore else ["echo x >> lib/x; git restore lib/x"]:
        log.bash(command, run=True)
    repo.write("lib/x", "by hand\n")
    assert owners(repo, log.bash("git stash -q; git stash pop", run=True)) == {"lib/x": "unknown"}


@pytest.mark.parametrize(
    "commands",
    [
        ["git restore a && echo y >> a"],
        ["git status", "git restore a", "echo y >> a"],
        ["git add a", "git restore a"],
        ["git add a", "git restore --staged a"],
        ["git stash -q", "git reset -q --hard", "git stash pop"],
        ["git restore a no-such-file"],
        ["git restore a no-such-file; true"],
        ["git restore b || git restore a", "git checkout -q -b a"],
    ],
)
def test_a_restore_leaves_the_claim_on_what_stays_or_is_written_later(repo, log, commands):
    for command in ["echo x >> a", *commands]:
        log.bash(command, run=True)
    assert owners(repo, log) == {"a": "mine"}


def test_restoring_a_folder_leaves_the_claim_on_its_untracked_files(repo, log):
    log.bash("echo x > lib/new", run=True).bash("echo x > lib/newer; git checkout .", run=True)
    assert owners(repo, log) == {"lib/new": "mine", "lib/newer": "mine"}


def test_edits_that_come_back_after_a_restore_are_still_mine(repo, log):
    log.edit("a", "one", "1").bash("git diff > ../patch; git restore a", run=True)
    assert owners(repo, log.bash("git apply ../patch", run=True).edit("a", "two", "2")) == {"a": "mine"}


def test_a_backup_that_comes_back_after_a_restore_hides_no_other_hand(repo, log):
    repo.write("a", "one\nby hand\n")
    log.edit("a", "one", "1").bash("cp a ../kept && git restore a", run=True)
    assert owners(repo, log.bash("cp ../kept a", run=True)) == {"a": "shared"}


def look(log, how):
    log.at = (log.at or time.time()) + 2  # A commit's time is in whole seconds.
    log.bash(how, run=True) if how else log.look_at_status()
    log.at += 1
    return log


LOOKS = ["", "git status", "git status -sb", "git -c color.ui=always status", "cd lib && git status -s"]


@pytest.mark.parametrize("how", LOOKS)
def test_a_shell_write_to_a_file_that_was_seen_dirty_is_shared(repo, log, how):
    theirs = ["a", "lib/x", "dé jà", "drafts/plan"]
    for path in theirs:
        repo.write(path, "by hand\n")
    look(log, how).bash("sed -i s/^/+/ a b lib/x 'dé jà' && echo x >> drafts/plan", run=True)
    for _ in range(8):
        look(log, how).bash("echo x | tee -a a b", run=True)
    assert owners(repo, log) == dict.fromkeys(theirs, "shared") | {"b": "mine"}


def test_a_file_that_was_seen_dirty_is_shared_under_its_new_name_too(repo, log):
    by_hand(repo, "a")
    look(log, "").bash("mv a z && echo x >> z", run=True)
    assert owners(repo, log) == {"a": "shared", "z": "shared"}


def test_a_persons_change_that_is_seen_after_a_restore_is_shared(repo, log):
    log.bash("echo x >> a", run=True).bash("git restore a", run=True)
    repo.write("a", "by hand\n")
    assert owners(repo, look(log, "git status").bash("echo y >> a", run=True)) == {"a": "shared"}


def test_what_was_seen_dirty_and_then_committed_is_no_longer_held_against_a_file(repo, log):
    by_hand(repo, "a")
    look(log, "")
    repo.commit("By the person", date=log.at)
    log.at += 2
    assert owners(repo, log.bash("echo x >> a", run=True)) == {"a": "mine"}


def test_seeing_its_own_changes_costs_a_session_no_file(repo, log):
    log.bash("echo x >> a && mkdir new && echo x > new/one && git mv b moved && git status", run=True)
    look(log.bash("cp -r lib pkg", run=True), "git status -s")
    log.bash("echo y | tee -a a new/two moved pkg/x && cp c new/one", run=True)
    assert set(owners(repo, log).values()) == {"mine"}


def test_inherited_changes_that_were_dirty_at_the_start_stay_mine(repo, log):
    log.bash("echo x >> a", run=True)
    taker = look(ClaudeLog(repo).prompt("Go on"), "").bash("echo y >> a", run=True)
    taken = Inheritance(at=time.time(), sources=(Source("handover", "", "claude", log.id),))
    assert owners(repo, taker, taken) == {"a": "mine"}
