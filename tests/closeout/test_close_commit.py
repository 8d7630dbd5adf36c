"""What a close commits, and every way in which git can get in the way."""

import os
import shutil

import pytest

from sess.base.state import Store
from tests.support.claude_log import ClaudeLog
from tests.support.closing import CALC, add_notes, bug_fixed, forked_sess, results, rows, standing
from tests.support.repo import Repo
from tests.support.sandbox import missing

TOKEN = "ghp_" + "a1B2c3D4" * 4 + "e5F6"


def close(log, *flags, code=0):
    result = forked_sess(log, "close", "--json", *flags)
    assert result.code == code, result
    return result.json


def test_only_my_file_is_committed_while_anothers_stays_staged_and_a_shared_one_is_unticked(repo):
    repo.commit("Add files", {"a": "a\n", "b": "b\n", "c": "one\ntwo\n"})
    first, second = ClaudeLog(repo).prompt("Change a and c"), ClaudeLog(repo).prompt("Change b and c")
    second.edit("b", "b", "B").bash("git add b", run=True).edit("c", "one", "1").reply("Done.").go_live()
    first.edit("a", "a", "A").edit("c", "1", "1 and more").reply("Done.")

    report = first.sess("close", "--yes", "--json").json

    assert repo.committed_paths() == ["a"]
    assert repo.status() == ["M  b", " M c"]
    shared = rows(report)["commit:shared"]
    assert (shared["paths"], shared["default"], shared["result"]) == (["c"], False, "declined")
    assert report["left_dirty"] == ["b", "c"]


def test_a_plan_stays_valid_while_the_agent_shows_it_and_undo_leaves_its_amended_commit(repo):
    log = bug_fixed(repo).prompt("close the session")
    os.utime(repo / "README.md", (1, 1))
    repo.write("uv.lock", "1\n")
    repo.write("draft", "1\n")
    before = repo.snapshot()
    shown = log.sess("close", "--json", code=3, stdin="\n")
    assert repo.snapshot() == before and "sess close --include PATH" in shown.err
    plan = shown.json
    log.reply("It would commit calc.py. Shall I run it?").prompt("yes")

    report = log.sess("close", "--plan", plan["plan"], "--yes", "--json").json

    assert (report["shape"], report["plan"], results(report)["commit"]) == ("done", plan["plan"], "done")
    assert repo.git("log", "-1", "--format=%B") == rows(plan)["commit"]["draft"] == "Fix the sign in add"
    repo.git("commit", "-q", "--amend", "-m", "Say it better")
    head = repo.head()
    assert "rewritten" in log.sess("undo", "--yes").out and repo.head() == head


def test_a_change_begun_before_a_clear_is_committed_whole(repo):
    before = ClaudeLog(repo).go_live().prompt("Add the importer").write("a", "a\n").reply("Half is written.")
    before.sess("handover")
    after = before.reply("Handed over.").clear().prompt("sess resume")
    after.sess("resume", after.sess("resume", "--peek", "--json", code=None).json["candidates"][0]["label"])
    after.reply("Ready.").prompt("Finish the importer").write("b", "b\n").reply("Done.")

    after.sess("close", "--done", "--anyway", "--yes")

    assert (repo.committed_paths(), repo.status()) == (["a", "b"], [])
    assert repo.git("rev-list", "--count", "HEAD") == "2"


def test_work_done_in_the_resuming_turn_is_named_for_what_was_left_open(repo):
    before = ClaudeLog(repo).prompt("Add the importer").write("a", "a\n").reply("Added.")
    before.sess("note", "pending", "Validate the rows")
    before.sess("close", "--park", "--yes")
    after = ClaudeLog(repo).go_live().prompt("Start by running sess resume")
    after.sess("resume")
    after.write("b", "b\n").reply("Done.").sess("commit", "--yes")
    assert repo.git("log", "-1", "--format=%s") == "Validate the rows"


def test_odd_names_renames_and_deletions_are_committed_literally(repo):
    repo.commit("Add files", {"I.tsx": "i\n", "old": "old\n", "gone": "gone\n"})
    names = ["[ID].tsx", ":x", "-n", "two\nlines", os.fsdecode(b"caf\xe9"), "a,b *"]
    for name in [*names, "I.tsx"]:
        repo.write(name, "new\n")
    repo.git("mv", "old", "new")
    repo.git("rm", "-q", "gone")
    before = standing(repo)

    repo.sess("commit", "--yes", "--exclude", "I.tsx", *(f"--include={name}" for name in names))

    assert repo.committed_paths() == sorted([*names, "old", "new", "gone"])
    assert repo.status() == [" M I.tsx"]
    repo.sess("undo", "--yes")
    assert standing(repo) == before


def test_include_and_exclude_overrule_from_a_subfolder(repo):
    log = bug_fixed(repo).write("src/mine.py", "1\n").reply("Done.")
    ClaudeLog(repo).prompt("Add theirs").write("src/theirs.py", "2\n").reply("Done.")

    log.sess("close", "--yes", "--exclude", ".", "--include", "theirs.py", cwd=repo / "src")

    assert repo.committed_paths() == ["calc.py", "src/theirs.py"]
    assert "names no file" in log.sess("close", "--yes", "--exclude", "typo.py", code=2).err
    log.write("top.txt", "1\n").write("src/deep.txt", "1\n").reply("Done.")
    log.sess("commit", "--yes", "--exclude", "*.txt")
    assert repo.committed_paths() == ["src/mine.py"]


def test_what_a_commit_by_path_cannot_take_is_left_and_named(repo, sandbox):
    repo.commit("Add files", {"a": "a\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", sandbox.repo("lib").path, "lib")
    repo.commit("Add the library")
    repo.write("a", "A\n")
    repo.write("lib/README.md", "changed inside\n")
    repo.write("vanished", "v\n")
    repo.git("add", "vanished")
    (repo / "vanished").unlink()

    report = repo.sess("commit", "--yes", "--include", ".", "--json").json

    assert repo.committed_paths() == ["a"]
    assert repo.status() == [" M lib", "AD vanished"]
    assert len([each for each in report["warnings"] if "left out of the commit" in each]) == 2


@pytest.mark.parametrize("ignored", [True, False])
def test_a_file_that_is_no_longer_to_be_tracked_is_removed_from_git_and_stays_on_disk(repo, ignored):
    repo.commit("Add files", {".env": "A=1\n", ".gitignore": "", "theirs": "1\n"})
    for name, text in ((".env", f"KEY={TOKEN}\n"), (".gitignore", ".env\n" * ignored), ("theirs", "2\n")):
        repo.write(name, text)
    repo.git("rm", "-q", "--cached", ".env")
    repo.git("add", "theirs")
    repo.write("new", "n\n")
    repo.hook("pre-commit", "git diff --cached --quiet -- theirs")
    before = standing(repo)

    repo.sess("commit", "--yes", "--exclude", "theirs", "--include", "new")

    assert repo.git("ls-tree", "--name-only", "HEAD").split() == [".gitignore", "README.md", "new", "theirs"]
    assert repo.status() == ["M  theirs", *["?? .env"] * (not ignored)] and TOKEN in repo.read(".env")
    repo.sess("undo", "--yes")
    assert standing(repo) == before


def test_a_path_that_is_removed_and_used_again_is_committed_as_it_now_is(sandbox):
    repo = sandbox.repo(files={name: f"{name}\n" for name in ("a", "b", "c", "d/x", "e/x")})
    log = ClaudeLog(repo).prompt("Rearrange the files")
    for command in (
        "git rm -q a && echo fresh > a",
        "git mv b z && echo shim > b",
        "rm c && mkdir c && echo x > c/x",
        "rm -r d && echo x > d",
        "mv e pkg && ln -s pkg e",
    ):
        log.bash(command, run=True)
    before = standing(repo)
    close(log.reply("Done."), "--yes")
    tree = repo.git("ls-tree", "-r", "--name-only", "HEAD").split()
    assert (tree, repo.status()) == (["a", "b", "c/x", "d", "e", "pkg/x", "z"], [])
    log.sess("undo", "--yes")
    assert standing(repo) == before


@pytest.mark.parametrize(
    ("moment", "command"),
    [("as git starts", "rm a && mkdir a && echo x > a/x"), ("pre-commit", "echo more > a")],
)
def test_a_commit_that_someone_makes_meanwhile_is_built_upon_and_never_reverted(sandbox, command, moment):
    repo = sandbox.repo(files={"a": "a\n", "theirs": "1\n"})
    log = ClaudeLog(repo).prompt("Change a").bash(command, run=True).reply("Done.")
    git, real = sandbox.bin / "git", (sandbox.bin / "git").resolve()
    # Plumbing, since a commit by path holds the index's lock while its hooks run.
    meanwhile = f"""[ -e {sandbox.root}/raced ] || (
        cd {repo.path}; export GIT_INDEX_FILE={sandbox.root}/raced; echo 2 > theirs
        {real} read-tree HEAD; {real} add theirs
        {real} update-ref HEAD $({real} commit-tree -p HEAD -m Theirs $({real} write-tree)))"""
    if moment == "as git starts":
        git.unlink()
        git.write_text(f'#!/bin/sh\ncase "$*" in *" commit "*) {meanwhile};; esac\nexec {real} "$@"\n')
        git.chmod(0o755)
    else:
        repo.hook(moment, meanwhile)

    close(log, "--yes")

    assert repo.git("log", "-2", "--format=%B").split("\n\n") == ["Change a", "Theirs"]
    assert repo.git("show", "HEAD:theirs") == "2" and "a" in repo.committed_paths()
    log.sess("undo", "--yes")
    assert repo.git("log", "-1", "--format=%s") == "Theirs"


@pytest.mark.parametrize(
    ("command", "also"),
    [
        ("echo more > a", "git symbolic-ref HEAD refs/heads/theirs"),
        ("echo more > a && rm b && mkdir b && echo x > b/x", "echo by hand >> a"),
    ],
)
def test_a_commit_is_not_tried_again_on_a_changed_file_or_another_branch(sandbox, command, also):
    repo = sandbox.repo(files={"a": "a\n", "b": "b\n"})
    log = ClaudeLog(repo).prompt("Change a").bash(command, run=True).reply("Done.")
    race = (
        f"git update-ref HEAD $(git commit-tree -p HEAD -m Theirs HEAD^{{tree}}); git branch theirs; {also}"
    )
    repo.hook("pre-commit", f"[ -e {sandbox.root}/raced ] || {{ touch {sandbox.root}/raced; {race}; }}")

    assert "changed while the close ran" in log.sess("close", "--yes", code=1).err
    assert "Change a" not in repo.git("log", "--all", "--format=%s")


def test_someones_new_file_at_a_renames_old_name_is_not_committed(repo):
    log = ClaudeLog(repo).prompt("Rename it").bash("git mv README.md intro.md", run=True).reply("Done.")
    repo.write("README.md", "someone's draft\n")
    close(log, "--yes")
    assert (repo.committed_paths(), repo.status()) == (["intro.md"], ["D  README.md", "?? README.md"])


def test_a_rename_that_changes_only_case_is_committed_where_case_is_ignored(repo):
    repo.git("config", "core.ignorecase", "true")
    log = ClaudeLog(repo).prompt("Rename it").bash("git mv README.md Readme.md", run=True).reply("Done.")
    if not (repo / "README.md").exists():  # As it does on such a file system.
        os.link(repo / "Readme.md", repo / "README.md")
    close(log, "--yes")
    assert (repo.git("ls-tree", "--name-only", "HEAD"), repo.status()) == ("Readme.md", [])


@pytest.mark.parametrize(
    ("index", "command"), [("--sparse-index", "rm a && mkdir a"), ("--no-sparse-index", "true")]
)
def test_a_sparse_checkout_commits_a_file_outside_it_and_loses_none_that_it_hides(sandbox, index, command):
    repo = sandbox.repo(files={"a": "a\n", "lib/x": "x\n", "far/y": "y\n"})
    repo.git("sparse-checkout", "set", index, "src")
    log = ClaudeLog(repo).prompt("Add it").bash(command, run=True).write("lib/new", "n\n").reply("Done.")
    before = repo.status()
    close(log, "--yes")
    assert (set(repo.committed_paths()) - {"a"}, repo.status()) == ({"lib/new"}, [])
    log.sess("undo", "--yes")
    assert repo.status() == before


def test_a_change_that_git_normalises_away_is_no_failure(repo):
    repo.git("config", "core.autocrlf", "input")
    repo.write("README.md", "# app\r\n")
    assert results(repo.sess("commit", "--yes", "--json").json) == {"commit": "not-run"}


def test_settings_that_change_what_git_prints_or_asks_change_nothing(repo):
    repo.add_remote()
    repo.git("switch", "-qc", "feature")
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    settings = (
        f"commit.template={repo / 'calc.py'} commit.cleanup=strip commit.verbose=true color.ui=always "
        "status.showUntrackedFiles=no status.showStash=true log.decorate=full format.pretty=oneline "
        "i18n.commitEncoding=KOI8-R i18n.logOutputEncoding=UTF-16 core.splitIndex=true diff.noprefix=true"
    )
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    assert set(results(close(log, "--yes", "--pick", "merge", "-m", "#12 café")).values()) == {"done"}
    assert repo.git("log", "-1", "--encoding=UTF-8", "--format=%B", "origin/main") == "#12 café"


def test_commit_notes_split_the_commit_and_are_used_once(repo):
    log = bug_fixed(repo).write("docs/a.md", "# A\n").write("other.py", "1\n").reply("Done.")
    add_notes(
        log,
        {"kind": "commit", "text": "Fix add", "paths": ["calc.py"]},
        {"kind": "commit", "text": f"Describe A\n\nWith {TOKEN}", "paths": ["docs"]},
    )
    assert "splits into 3 commits" in rows(close(log, "--dry-run"))["commit"]["summary"]

    assert forked_sess(log, "close", "--yes").out.count("done      Committed 1 file") == 3

    assert [repo.committed_paths(f"HEAD~{n}") for n in (2, 1, 0)] == [
        ["calc.py"],
        ["docs/a.md"],
        ["other.py"],
    ]
    assert repo.git("log", "-1", "--format=%B", "HEAD~") == "Describe A\n\nWith [redacted]"
    log.reply("Closed.").prompt("Add subtraction").edit("calc.py", "b\n", "b\n# sub\n").reply("Added.")
    assert rows(close(log, "--dry-run"))["commit"]["draft"] == "Add subtraction"


def test_a_file_that_changes_during_an_earlier_commit_is_not_committed_unseen(repo):
    log = bug_fixed(repo).write("later.py", "1\n").reply("Done.")
    add_notes(log, {"kind": "commit", "text": "Fix add", "paths": ["calc.py"]})
    repo.hook("post-commit", "echo 'by another hand' >> later.py; rm $0")
    assert "later.py changed while the close ran" in close(log, "--yes", code=1)["error"]
    assert (repo.committed_paths(), repo.status()) == (["calc.py"], ["?? later.py"])
    assert "has changed later.py" in close(log, "--continue", code=1)["error"]


def test_an_unusual_repository_runs_its_hooks_and_keeps_what_others_staged(sandbox):
    repo = Repo(sandbox, sandbox.home / "odd $HOME")
    sandbox.run("git", "init", "-q", "--object-format=sha256", repo.path)
    repo.commit("Start", {"partly": "1\n"})
    repo.hook("commit-msg", "echo 'Hooked: yes' >> $1")
    repo = repo.worktree("side")
    repo.git("update-index", "--index-version=4", "--split-index")
    log = bug_fixed(repo).write("new.py", "1\n").write("brief", "1\n")
    log.bash("rm brief", run=True).reply("Done.")
    staging = "echo 2 > partly; git add partly; echo 3 | tee partly > meant; git add -N meant"
    sandbox.run("sh", "-c", staging, cwd=repo.path)
    before = repo.status(), repo.git("ls-files", "-s")

    close(log, "--yes")

    assert (repo.committed_paths(), repo.status()) == (["calc.py", "new.py"], [" A meant", "MM partly"])
    assert repo.git("log", "-1", "--format=%B").endswith("Hooked: yes")
    log.sess("undo", "--yes")
    assert (repo.status(), repo.git("ls-files", "-s")) == before


def test_a_secret_stops_the_commit_and_is_never_printed(repo):
    repo.commit("Add an old key", {"old.py": f"KEY = '{TOKEN}x'\n"})
    log = (
        bug_fixed(repo)
        .edit("old.py", "\n", "\nMORE = 1\n")
        .write("k.py", f"\nKEY = '{TOKEN}'\n")
        .reply("Done.")
    )
    remote, head = repo.add_remote(), repo.head()

    stopped = log.sess("close", "--yes", "--json", code=1)

    assert "k.py:2" in stopped.json["error"] and "old.py" not in stopped.json["error"]
    assert TOKEN not in stopped.out + stopped.err
    assert (results(stopped.json), repo.head()) == ({"commit": "failed", "push": "not-run"}, head)
    close(log, "--continue", "--allow-secrets")
    assert remote.head() == repo.head() != head


def test_a_secret_that_is_removed_by_hand_lets_the_close_continue_and_git_never_gets_it(repo):
    log = ClaudeLog(repo).prompt("Add the client").write("k.py", f"A = 1\nKEY = '{TOKEN}'\n").reply("Done.")
    assert "Remove it and continue" in close(log, "--yes", code=1)["error"]
    repo.write("k.py", "A = 1\nKEY = env('KEY')\n")

    assert results(close(log, "--continue")) == {"commit": "done"}

    assert repo.status() == [] and TOKEN not in repo.git("cat-file", "--batch-all-objects", "--batch")


def test_a_failing_hook_or_a_rejected_push_loses_nothing_and_the_close_continues(repo):
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    remote = repo.add_remote()
    repo.hook("pre-commit", "echo 'lint: bad style' >&2; exit 7")
    before = standing(repo)

    failed = log.sess("close", "--yes", code=1)

    assert "lint: bad style" in failed.err and "sess close --continue" in failed.err
    assert "not-run" in failed.out and standing(repo) == before
    repo.hook("pre-commit", "true")
    remote.write("hooks/pre-receive", "#!/bin/sh\nrm $0; exit 1\n").chmod(0o755)
    rejected = close(log, "--continue", code=1)
    assert (results(rejected), rejected["ahead"]) == ({"commit": "done", "push": "failed"}, 1)
    assert results(close(log, "--continue")) == {"commit": "done", "push": "done"}
    assert remote.committed_paths() == ["calc.py", "new.py"]
    assert "main is not ahead of origin/main" in log.sess("close", "--continue").out


@pytest.mark.parametrize("ending", ["exit 1", "git add calc.py new.py"])
def test_what_the_closes_own_hook_reformats_stays_the_sessions(repo, ending):
    log = bug_fixed(repo).write("new.py", "1\n").edit("README.md", "app", "App").reply("Done.")
    repo.write("README.md", "# App\nsomeone's line\n")
    repo.hook("pre-commit", f"echo | tee -a calc.py new.py README.md; {ending}")
    if forked_sess(log, "close", "--yes", "--pick", "commit:shared").code == 0:
        log.sess("undo", "--yes")

    plan = rows(close(log, "--dry-run"))

    assert plan["commit"]["paths"] == ["README.md", "calc.py", "new.py"]
    assert plan["commit"]["partial"] == plan["commit:shared"]["paths"] == ["README.md"]
    repo.write("new.py", "by hand\n")
    assert rows(close(log, "--dry-run"))["commit"]["paths"] == ["README.md", "calc.py"]


def test_hooks_see_globs_and_the_locale_and_may_rewrite_files(repo):
    log = bug_fixed(repo)
    seen = repo.sandbox.root / "seen"
    script = f"echo $(git diff --cached --name-only -- '*.py') \"[$LC_ALL]\" > {seen}"
    repo.hook("pre-commit", f"{script}; echo '# formatted' >> calc.py; git add calc.py")

    close(log, "--yes")

    assert seen.read_text() == "calc.py []\n"
    assert repo.git("show", "HEAD:calc.py").endswith("# formatted") and repo.status() == []


def test_a_hook_that_adds_unpicked_files_stops_the_push_and_undo_gives_them_back(repo):
    log = bug_fixed(repo)
    remote = repo.add_remote()
    repo.write("README.md", "someone's draft\n")
    repo.hook("pre-commit", "git add -u")
    before, published = standing(repo), remote.head()

    report = close(log, "--yes", code=1)

    assert "README.md" in report["error"] and rows(report)["push"]["result"] == "not-run"
    assert "hook added README.md" in close(log, "--continue", code=1)["error"]
    assert not rows(close(log, "--dry-run"))["push"]["default"]
    assert (remote.head(), repo.status()) == (published, [])
    log.sess("undo", "--yes")
    assert standing(repo) == before


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"commit.gpgsign": "true", "gpg.program": "false"}, "could not sign"),
        ({"user.useConfigOnly": "true", "user.name": ""}, "who you are"),
    ],
)
def test_a_commit_that_git_cannot_sign_or_attribute_is_not_made(repo, settings, said):
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    for name, value in settings.items():
        repo.git("config", name, value)
    before = standing(repo)
    assert said in close(log, "--yes", code=1)["error"]
    assert standing(repo) == before


def test_a_commit_and_a_merge_are_signed_with_the_users_ssh_key(repo, sandbox):
    if not shutil.which("ssh-keygen"):
        missing("ssh-keygen")
    key, signers = sandbox.home / "key", sandbox.home / "signers"
    assert sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).code == 0
    signers.write_text(f"dev@example.com {key.with_suffix('.pub').read_text()}")
    repo.git("switch", "-qc", "feature")
    log = bug_fixed(repo)
    settings = {"gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": signers}
    for name, value in {**settings, "commit.gpgsign": "true", "merge.ff": "false"}.items():
        repo.git("config", name, value)
    close(log, "--yes", "--pick", "merge")
    assert repo.git("show", "-s", "--format=%G?", "main", "feature").split() == ["G", "G"]


def test_a_staged_copy_does_not_take_its_source_along(repo):
    repo.commit("Add a list", {"list": "one\ntwo\nthree\n"})
    repo.git("config", "diff.renames", "copies")
    log = ClaudeLog(repo).prompt("Copy the list").write("copy", repo.read("list")).reply("Copied.")
    repo.write("list", "one\ntwo\nthree\nfour\n")
    repo.git("add", "list", "copy")
    close(log, "--yes")
    assert (repo.committed_paths(), repo.status()) == (["copy"], ["M  list"])


def test_continue_does_not_publish_what_another_live_session_has_committed_meanwhile(repo):
    log = bug_fixed(repo)
    remote = repo.add_remote()
    published = remote.head()
    repo.hook("pre-push", "exit 1")
    close(log, "--yes", code=1)
    repo.hook("pre-push", "true")
    other = ClaudeLog(repo, name="busy-bee").prompt("Add b").write("b", "b\n").reply("Added.").go_live()
    other.sess("commit", "--yes")
    assert "busy-bee" in close(log, "--continue", code=1)["error"] and remote.head() == published


def test_the_first_commit_of_a_repository_can_be_made_and_undone(sandbox):
    repo = sandbox.repo("fresh", empty=True)
    log = ClaudeLog(repo).prompt("Add the calculator").write("calc.py", CALC).reply("Added.")
    close(log, "--yes")
    assert repo.committed_paths() == ["calc.py"]
    log.sess("undo", "--yes")
    assert (repo.status(), repo.git("for-each-ref")) == (["?? calc.py"], "")


def test_a_commit_on_a_detached_head_must_be_picked_on_purpose(repo):
    log = bug_fixed(repo)
    repo.git("switch", "-q", "--detach")
    assert "detached" in log.sess("close", "--yes").out and repo.status() == [" M calc.py"]
    assert results(close(log, "--pick", "commit")) == {"commit": "done"}


@pytest.mark.parametrize("operation", ["rebase", "revert", "bisect"])
def test_nothing_is_closed_in_the_middle_of_an_operation(repo, operation):
    repo.git("switch", "-qc", "side")
    repo.commit("Side", {"README.md": "side\n"})
    repo.git("switch", "-q", "main")
    repo.commit("Main", {"README.md": "main\n"})
    repo.git(operation, "start" if operation == "bisect" else "side", check=False)
    log = ClaudeLog(repo).prompt("Add a file").write("a", "a\n").reply("Added.")
    before = repo.snapshot()

    assert f"A {operation} is under way" in close(log, "--yes", code=1)["error"]
    assert close(log, "--dry-run")["moves"] == []
    assert repo.snapshot() == before


def test_another_writers_index_lock_is_waited_for_and_never_deleted(repo, monkeypatch):
    log = bug_fixed(repo)
    lock = repo.write(".git/index.lock", "")
    monkeypatch.setattr("sess.repo.index._LOCK_PATIENCE", 0.1)
    assert "index.lock" in close(log, "--yes", code=1)["error"] and lock.exists()
    lock.unlink()
    assert results(close(log, "--continue")) == {"commit": "done"}


def test_the_row_says_when_the_environment_has_switched_hooks_off(repo):
    log = bug_fixed(repo)
    blanked = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}
    row = rows(log.sess("close", "--dry-run", "--json", env=blanked).json)["commit"]
    assert "hooks will not run" in row["evidence"] and row["default"]
    assert rows(close(log, "--dry-run"))["commit"]["evidence"] is None


def test_a_read_only_git_folder_is_seen_before_the_pick_and_the_plan_runs_outside(repo, sandbox):
    log = bug_fixed(repo)
    script = 'mount --bind .git .git && mount -o remount,ro,bind .git || exit 99; exec sess "$@"'

    def sandboxed(*arguments):
        return sandbox.run("unshare", "-rm", "sh", "-c", script, "sh", *arguments, cwd=repo.path, env=log.env)

    if (
        sandbox.run("unshare", "-rm", "true").code
        or (shown := sandboxed("close", "--park", "--json")).code == 99
    ):
        pytest.skip("this machine cannot make a read-only mount")
    before = repo.snapshot()
    assert shown.code == 3 and "approval" in shown.json["obstacle"]
    refused = sandboxed("close", "--park", "--yes")
    assert refused.code == 3 and "approval" in refused.err and repo.snapshot() == before
    assert results(close(log, "--plan", shown.json["plan"], "--yes"))["commit"] == "done"


def test_a_plan_that_could_not_be_saved_is_not_named_for_the_next_call(repo, sandbox):
    log = bug_fixed(repo)
    script = (
        'for d in "$SESS_STATE_DIR" "$PWD"; do mkdir -p "$d"; mount --bind -o ro "$d" "$d" || exit 99; done'
    )
    command = ("unshare", "-rm", "sh", "-c", f'{script}; cd "$PWD"; exec sess commit')
    if (
        sandbox.run("unshare", "-rm", "true").code
        or (shown := sandbox.run(*command, cwd=repo.path, env=log.env)).code == 99
    ):
        pytest.skip("this machine cannot make a read-only mount")
    assert shown.code == 3 and "repeat this command with --yes" in shown.err


@pytest.mark.parametrize("author", ["another session", "the session"])
def test_continue_takes_added_lines_only_from_the_session_itself(repo, author):
    log = bug_fixed(repo)
    repo.hook("pre-commit", "grep -q tidy calc.py")
    close(log, "--yes", code=1)
    fixer = log if author == "the session" else ClaudeLog(repo)
    fixer.prompt("Tidy up").edit("calc.py", "def", "# tidy\ndef").reply("Done.")

    if author == "the session":
        close(log, "--continue")
    else:
        assert "has changed calc.py" in close(log, "--continue", code=1)["error"]
        close(log, "--yes", "--include", "calc.py")
    assert repo.status() == []


@pytest.mark.parametrize("journal_names_blobs", [False, True])
def test_continue_takes_a_fix_by_hand_of_the_lines_that_a_hook_refused(repo, journal_names_blobs):
    log = bug_fixed(repo)
    repo.hook("pre-commit", "grep -q tidy calc.py")
    close(log, "--yes", code=1)
    if journal_names_blobs:
        (file,) = repo.sandbox.state.glob("closes/*/*.json")
        with Store().editing(f"closes/{file.parent.name}/{file.stem}") as journal:
            commit = journal["steps"][0]["action"]
            del commit["refused_lines"]
            commit["refused"] = {"calc.py": repo.git("hash-object", "-w", "calc.py")}
    fixed = repo.read("calc.py").replace("a + b", "a + b  # tidy")
    repo.write("calc.py", f"# A remark of my own\n{fixed}")
    assert "has changed calc.py" in close(log, "--continue", code=1)["error"]

    repo.write("calc.py", fixed)
    assert results(close(log, "--continue")) == {"commit": "done"}
    assert "# tidy" in repo.git("show", "HEAD:calc.py") and repo.status() == []


def test_a_stash_that_the_session_left_is_named_and_an_older_one_is_not(repo):
    repo.write("README.md", "the person's\n")
    repo.git("stash", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00"})
    log = bug_fixed(repo).bash("git stash", run=True).reply("Done.")
    (warning,) = close(log, "--dry-run")["warnings"]
    assert "stash@{0}" in warning and "stash@{1}" not in warning
    assert close(log.bash("git stash pop", run=True).reply("Done."), "--dry-run")["warnings"] == []


def test_the_sessions_work_in_another_worktree_is_named_with_the_way_to_commit_it(repo):
    place = ".claude/worktrees/side"
    log = ClaudeLog(repo).prompt("Change the title").bash(f"git worktree add -q {place}", run=True)
    side = Repo(repo.sandbox, (repo / place).resolve())
    side.write("draft", "the person's\n")
    log.edit(f"{place}/README.md", "app", "App").reply("Done.")

    report = close(log, "--yes")

    (warning,) = report["warnings"]
    assert report["moves"] == []
    assert "changed README.md in" in warning and warning.endswith(f"sess commit -C {side.path}")
    log.sess("commit", "-C", side.path, "--yes")
    assert (side.git("log", "-1", "--format=%s"), side.status()) == ("Change the title", ["?? draft"])
    assert close(log, "--dry-run")["warnings"] == []
