"""Committing a session's hunks of a file that has other authors too."""

import os

import pytest

from sess.closeout.actions import commit as commit_action
from sess.repo import commit as committing
from sess.repo.git import GitError, Result
from tests.support.authors import Agent, change, numbered, ticked_text
from tests.support.closing import forked_sess, rows, standing

CODE = numbered()
OWN = CODE.replace("= 2\n", "= 'own'\n")


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"app.py": CODE})


@pytest.fixture
def log(repo):
    """A session that has changed one line of a file in which the person has changed another."""
    change(repo, "app.py", "= 20\n", "= 'person'\n")
    return Agent(repo).edit("app.py", "= 2\n", "= 'own'\n").reply("Done.")


def close(log, *flags, code=0):
    result = forked_sess(log, "close", "--json", *flags)
    assert result.code == code, result
    return result.json


def undo(log):
    assert forked_sess(log, "undo", "--yes").code == 0


def version(repo, revision, path="app.py"):
    return repo.git("show", f"{revision}:{path}") + "\n"


def test_two_sessions_each_commit_their_own_hunks_and_the_person_keeps_theirs(repo, log):
    change(repo, "app.py", "'person'", "'ghp_" + "a1B2c3D4" * 4 + "e5F6'")  # It stops nobody else's commit.
    other = Agent(repo, "second").edit("app.py", "= 10\n", "= 'second'\n").reply("Done.")
    worktree = repo.read("app.py")

    report = close(log, "--yes")

    row = rows(report)["commit"]
    assert (row["paths"], row["partial"], report["left_dirty"]) == (["app.py"], ["app.py"], ["app.py"])
    assert version(repo, "HEAD") == OWN and repo.status() == [" M app.py"]
    assert "secret" not in row["evidence"]
    close(other, "--yes")
    assert version(repo, "HEAD") == OWN.replace("= 10\n", "= 'second'\n")
    assert (repo.read("app.py"), repo.status()) == (worktree, [" M app.py"])
    repo.sess("commit", "--yes", "--session", "none", "--allow-secrets")
    assert repo.status() == []


@pytest.mark.parametrize("staged", ["the person's", "both", "an earlier state"])
def test_the_rest_stays_staged_or_unstaged_as_it_was_and_undo_restores_every_byte(repo, staged):
    def stage_if(wanted):
        if staged == wanted:
            repo.git("add", "app.py")

    change(repo, "app.py", "= 20\n", "= 'person'\n")
    stage_if("the person's")
    log = Agent(repo).edit("app.py", "= 2\n", "= 'draft'\n")
    stage_if("an earlier state")
    log.edit("app.py", "'draft'", "'own'").write("new.py", "1\n").reply("Done.")
    stage_if("both")
    change(repo, "app.py", "= 25\n", "= 'unstaged'\n")
    before = standing(repo)

    close(log, "--yes")

    assert version(repo, "HEAD") == OWN and repo.committed_paths() == ["app.py", "new.py"]
    assert version(repo, ":0") == OWN.replace("= 20\n", "= 'person'\n")
    assert standing(repo)[0] == before[0]
    undo(log)
    assert standing(repo) == before


@pytest.mark.parametrize("flags", [["--pick", "commit:shared"], ["--include", "app.py"]])
def test_the_whole_file_can_still_be_asked_for(repo, log, flags):
    assert rows(close(log, "--yes", *flags))["commit"]["partial"] == []
    assert repo.status() == []


# Each file's attributes, and the bytes that git stores for a text.
FORMS = {
    "crlf_and_bom": ("-text", lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()),
    "no_final_newline": ("-text", lambda text: text.rstrip().encode()),
    "latin_1": ("-text", lambda text: text.replace("line_29", "caf\xe9").encode("latin-1")),
    "autocrlf": ("", str.encode),
    "eol": ("text eol=crlf", str.encode),
    "filter": ("-text filter=up", lambda text: text.upper().encode()),
}


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_commit_keeps_the_form_in_which_git_stores_each_file(repo, is_shared):
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "filter.up.clean", "tr a-z A-Z")
    repo.git("config", "filter.up.smudge", "tr A-Z a-z")
    attributes = "".join(f"{path} {attributes}\n" for path, (attributes, _) in FORMS.items())
    files = {path: stored(CODE) for path, (_, stored) in FORMS.items()}
    repo.commit("Store them", files | {".gitattributes": attributes})
    for path in FORMS:
        (repo / path).unlink()
    repo.git("checkout", *FORMS)
    log = Agent(repo)
    patch = [{"oldStart": 2, "lines": [" line_1 = 1", "-line_2 = 2", "+line_2 = 'own'", " line_3 = 3"]}]
    for file in (repo / path for path in FORMS):
        file.write_bytes(file.read_bytes().replace(b"line_2 = 2", b"line_2 = 'own'"))
        log.result(log.call("Edit", file_path=str(file)), "Done.", {"structuredPatch": patch})
        if is_shared:
            file.write_bytes(file.read_bytes().replace(b"= 20", b"= 'person'"))

    report = close(log.reply("Done."), "--yes")

    for path, (_, stored) in FORMS.items():
        expected = repo.git("hash-object", "--no-filters", repo.write("../expected", stored(OWN)))
        assert repo.head(f"HEAD:{path}") == expected, path
    left = sorted(FORMS) if is_shared else []
    assert (rows(report)["commit"]["partial"], repo.status()) == (left, [f" M {path}" for path in left])


def test_a_mode_or_line_ends_that_the_person_changed_stay_out(repo):
    repo.commit("Add more", {"b.py": CODE})
    log = Agent(repo).edit("app.py", "= 2\n", "= 'own'\n").edit("b.py", "= 2\n", "= 'own'\n").reply("Done.")
    (repo / "app.py").chmod(0o755)
    repo.write("b.py", OWN.replace("\n", "\r\n"))
    close(log, "--yes")
    assert repo.git("show", "--format=", "--numstat", "--summary").split("\n") == [
        "1\t1\tapp.py",
        "1\t1\tb.py",
    ]
    assert repo.status() == [" M app.py", " M b.py"]


def test_a_binary_file_with_two_authors_is_never_split(repo):
    repo.commit("Add data", {"data.bin": f"\0{CODE}"})
    log = Agent(repo, hooks=True).shell("sed -i s/line_2/own/ data.bin").reply("Done.")
    assert rows(close(log, "--dry-run"))["commit"]["paths"] == ["data.bin"]
    change(repo, "data.bin", "line_10", "person")
    assert list(rows(close(log, "--dry-run"))) == ["commit:shared"]


REFORMAT = 'sed -i "s/\'own\'/\\"own\\"/" app.py'


@pytest.mark.parametrize(
    ("hook", "committed"),
    [
        (
            "git diff --cached | grep -q own && ! git diff --cached | grep -q person || exit 1; "
            "git stash -q --keep-index; ! grep -q person app.py; ok=$?; "
            "git reset -q --hard; git stash pop -q --index; exit $ok",
            OWN,
        ),
        ("git add -A", OWN),
        (
            f"git diff > ../rest; git checkout app.py; {REFORMAT}; git add app.py; git apply ../rest",
            OWN.replace("'own'", '"own"'),
        ),
    ],
    ids=["checks and stashes", "adds everything", "sets aside and reformats"],
)
def test_no_pre_commit_hook_gets_the_other_hunks_into_the_commit_or_loses_them(repo, log, hook, committed):
    repo.hook("pre-commit", hook)
    repo.hook("commit-msg", "echo 'Hooked: yes' >> $1")
    close(log, "--yes")
    assert version(repo, "HEAD") == committed and "Hooked: yes" in repo.git("log", "-1", "--format=%B")
    assert (repo.read("app.py"), repo.status()) == (
        committed.replace("= 20\n", "= 'person'\n"),
        [" M app.py"],
    )


def test_a_hook_that_stages_the_other_hunks_in_its_own_way_stops_the_commit(repo, log):
    blob = "$(sed s/line_9/nine/ app.py | git hash-object -w --stdin)"
    repo.hook("pre-commit", f"git update-index --cacheinfo 100644,{blob},app.py")
    before = standing(repo)
    assert "stages more of app.py" in str(close(log, "--yes", code=1))
    assert standing(repo) == before


def test_a_refused_commit_changes_nothing_and_continues_only_while_the_hunks_are_as_planned(repo, log):
    repo.hook("pre-commit", "exit 1")
    before = standing(repo)
    close(log, "--yes", code=1)
    assert standing(repo) == before
    repo.hook("pre-commit", "true")
    change(repo, "app.py", "'own'", "'reworked'")
    assert "have changed since" in close(log, "--continue", code=1)["error"]
    change(repo, "app.py", "'reworked'", "'own'")
    close(log, "--continue")
    assert version(repo, "HEAD") == OWN


def test_a_line_that_the_person_saves_during_a_slow_hook_does_not_become_the_sessions(repo):
    log = Agent(repo).edit("app.py", "= 2\n", "= 'own'\n").reply("Done.")
    repo.hook("pre-commit", f"{REFORMAT}; echo 'person = 1' >> app.py; rm $0; exit 1")
    close(log, "--yes", code=1)
    close(log, "--yes")
    assert version(repo, "HEAD") == OWN.replace("'own'", '"own"')


def test_where_every_hunk_overlaps_nothing_is_pushed_and_the_session_stays_open(repo):
    remote = repo.add_remote()
    repo.git("switch", "-qc", "feature")
    log = Agent(repo).edit("app.py", "= 2\n", "= 'own'\n").reply("Done.")
    change(repo, "app.py", "'own'", "'own' + person")
    result = forked_sess(log, "close", "--yes")
    assert "Closed as done" not in result.out and remote.git("branch", "--list", "feature") == ""


def test_a_rewrite_is_not_the_persons_after_another_session_commits_its_own_hunk(repo):
    first = Agent(repo).edit("app.py", "= 2\n", "= 'first'\n").reply("Done.")
    second = Agent(repo).bash("cat app.py", run=True)
    second.shell(f"cat > app.py <<EOF\n{repo.read('app.py')}second = 1\nEOF")
    forked_sess(first, "commit", "--yes")
    change(repo, "app.py", "= 9\n", "= 'person'\n")
    assert ticked_text(repo, None, "app.py") == repo.read("app.py").replace("second = 1\n", "")


def test_after_the_disk_fills_undo_leaves_no_file_marked_to_be_added(repo, monkeypatch):
    def no_space(*_):
        raise GitError("reset", Result(128, b"", "No space left on device"))

    log = Agent(repo).write("new.py", "1\n").reply("Done.")
    before = standing(repo)
    with monkeypatch.context() as full_disk:
        for module, name in (
            (committing, "_commit"),
            (committing.index, "reset_paths"),
            (commit_action, "reset_paths"),
        ):
            full_disk.setattr(module, name, no_space)
        close(log, "--yes", code=1)
    assert repo.status() == [" A new.py"]
    undo(log)
    assert standing(repo) == before


def test_an_undo_that_is_killed_just_after_any_git_starts_keeps_the_staged_version(repo, sandbox):
    change(repo, "app.py", "= 20\n", "= 'staged only'\n")
    repo.git("add", "app.py")
    change(repo, "app.py", "'staged only'", "20")
    log = Agent(repo).edit("app.py", "= 2\n", "= 'own'\n").write("new.py", "1\n").reply("Done.")
    repo.git("add", "-N", "new.py")
    before = standing(repo)
    close(log, "--yes")
    git, real = sandbox.bin / "git", os.path.realpath(sandbox.bin / "git")
    git.unlink()
    # Each command that writes kills its caller the first time, and then runs all the same.
    git.write_text(
        f'#!/bin/sh\ncase "$3" in update-*|reset|add) mkdir "{sandbox.root}/killed-$3-$4" 2>/dev/null '
        f'&& kill -9 $PPID;; esac\nexec {real} "$@"\n'
    )
    git.chmod(0o755)
    codes = []
    while len(codes) < 6 and 0 not in codes:
        codes.append(forked_sess(log, "undo", "--yes").code)
    assert codes.count(-9) >= 3 and codes[-1] == 0
    assert standing(repo) == before
