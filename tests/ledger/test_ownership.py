import json
import os
import time

import pytest

from sess.agents.claude.client import CLIENT
from sess.base.files import fingerprint
from sess.ledger.ownership.authors import commit_authors, record_commit
from sess.ledger.state.inheritance import Inheritance, Source
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import open_workspace
from tests.support.authors import Agent, change, numbered, owned, owners, subject, ticked_text
from tests.support.hooks import fire, observe_turn, observing

CODE = numbered()
both_records = pytest.mark.parametrize("patches", [False, True], ids=["whole files", "patches"])
with_and_without_hooks = pytest.mark.parametrize("hooks", [False, True], ids=["no hooks", "hooks"])


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(
        files=dict.fromkeys(("a", "b", "c", "lib/x", "lib/y"), "one\ntwo\n") | {"app.py": CODE}
    )


@pytest.fixture
def log(repo):
    return Agent(repo, "first")


def append(repo, path, text="by hand\n"):
    repo.write(path, repo.read(path) + text)


def test_two_sessions_in_one_checkout(repo, log):
    other = Agent(repo, "second").edit("b", "one", "B").go_live()
    repo.git("add", "b")
    log.edit("a", "one", "A").edit("c", "one", "A")
    other.edit("c", "two", "B")
    repo.write("stray", "")
    assert owners(repo, log) == {"a": "mine", "b": "other", "c": "part", "stray": "unknown"}
    assert "B" not in ticked_text(repo, log, "c")
    files = owned(repo, log)
    assert (files["c"].reason, files["b"].sessions) == ("also changed by second", ("second",))
    other.crash()
    assert owners(repo, log)["b"] == "other"


@both_records
def test_three_authors_each_get_their_own_hunks(repo, patches):
    first, second = Agent(repo, patches=patches), Agent(repo, patches=patches)
    change(repo, "app.py", "= 4\n", "= 'person'\n")
    first.edit("app.py", "= 2\n", "= 'first'\n")
    second.edit("app.py", "= 6\n", "= 'second'\n")
    first.edit("app.py", "line_8 = 8\n", "")
    assert ticked_text(repo, first, "app.py") == CODE.replace("= 2\n", "= 'first'\n").replace(
        "line_8 = 8\n", ""
    )
    assert ticked_text(repo, second, "app.py") == CODE.replace("= 6\n", "= 'second'\n")
    assert ticked_text(repo, None, "app.py") == CODE.replace("= 4\n", "= 'person'\n")


@both_records
def test_hunks_that_overlap_stay_out_and_so_does_a_new_file_with_two_authors(repo, patches):
    log = Agent(repo, patches=patches).write("new.py", CODE).edit("app.py", "= 2\n", "= 'own'\n")
    change(repo, "app.py", "= 20\n", "= 20 + secret\n")
    log.edit("app.py", "line_20 ", "renamed ")
    append(repo, "new.py")
    assert ticked_text(repo, log, "app.py") == CODE.replace("= 2\n", "= 'own'\n")
    assert "overlap" in owned(repo, log)["app.py"].reason
    assert owners(repo, log)["new.py"] == "shared"


@both_records
@pytest.mark.parametrize("ending", ["git checkout -q .", "git stash -q", "git commit -qam Try"])
def test_edits_that_were_committed_or_thrown_away_do_not_get_in_the_way(repo, patches, ending):
    log = (
        Agent(repo, patches=patches)
        .edit("app.py", "= 2\n", "= 2\nextra = 1\n")
        .edit("app.py", "= 9\n", "= 99\n")
    )
    log.shell(ending).edit("app.py", "= 2\n", "= 2\nother = 1\n").edit("app.py", "line_9 ", "nine ")
    assert owners(repo, log) == {"app.py": "mine"}
    log.shell(ending).edit("app.py", "= 10\n", "= 'beside'\n")
    assert owners(repo, log) == {"app.py": "mine"}


@both_records
def test_an_edit_that_the_person_rejected_can_be_made_again_differently(repo, patches):
    log = (
        Agent(repo, patches=patches)
        .edit("app.py", "= 20\n", "= 'kept'\n")
        .edit("app.py", "= 2\n", "= 'no'\n")
    )
    change(repo, "app.py", "'no'", "2")
    assert owners(repo, log.edit("app.py", "= 2\n", "= 'yes'\n")) == {"app.py": "mine"}


def test_what_was_committed_gives_no_claim_on_later_changes(repo, log):
    log.at = time.time() - 60
    log.edit("a", "one", "1").shell("echo x >> b; echo one > c").write("new", "one\n")
    repo.commit("Work", date=log.at + 10)
    repo.commit("More", {"c": "one\nmore\n", "new": "one\nmore\n"}, date=log.at + 20)
    append(repo, "a")
    append(repo, "b")
    repo.git("checkout", "HEAD~", "--", "c", "new")
    assert set(owners(repo, log).values()) <= {"unknown", "shared"}
    assert owners(repo)["a"] == owners(repo)["b"] == "mine"


@both_records
def test_edits_that_are_carried_onto_a_newer_commit_keep_their_owner(repo, patches):
    repo.git("switch", "-qc", "newer")
    repo.commit("Go on", {"app.py": f"import os\n{CODE}"}, date=time.time() + 60)
    repo.git("switch", "-q", "main")
    log = (
        Agent(repo, patches=patches)
        .edit("app.py", "= 9\n", "= 99\n")
        .shell("git rebase -q --autostash newer")
    )
    os.utime(repo / "app.py", (time.time() + 90,) * 2)  # The commit came between the edit and the rebase.
    assert owners(repo, log) == {"app.py": "mine"}


@both_records
def test_a_change_that_the_session_took_back_is_the_persons_when_they_make_it_again(repo, patches):
    log = Agent(repo, patches=patches).edit("app.py", "line_2 = 2\n", "")
    log.edit("app.py", "= 1\n", "= 1\nline_2 = 2\n")
    change(repo, "app.py", "line_2 = 2\n", "")
    assert ticked_text(repo, log.edit("app.py", "= 9\n", "= 99\n"), "app.py") == CODE.replace(
        "= 9\n", "= 99\n"
    )


def test_a_patch_that_shows_tabs_as_spaces_still_explains_the_file(repo, log):
    repo.commit("Add main", {"main.go": "func main() {\n\tone()\n\ttwo()\n}\n"})
    repo.write("main.go", "func main() {\n\tone()\n\t\tthree()\n}\n")
    lines = [" func main() {", "   one()", "-  two()", "+    three()", " }"]
    result = {"filePath": str(repo / "main.go"), "structuredPatch": [{"oldStart": 1, "lines": lines}]}
    log.result(log.call("Edit", file_path=str(repo / "main.go")), "Done.", result)
    assert owners(repo, log) == {"main.go": "mine"}


def test_a_subagents_edit_counts_even_with_no_recorded_result(repo, log):
    helper = log.subagent().write("audit.md", "fine\n")
    change(repo, "app.py", "= 2\n", "= 22\n")
    append(repo, "app.py")
    helper.result(
        helper.call("Edit", file_path=str(repo / "app.py"), old_string="= 2\n", new_string="= 22\n")
    )
    assert owners(repo, log) == {"audit.md": "mine", "app.py": "part"}


@with_and_without_hooks
@pytest.mark.parametrize(("patches", "between"), [(True, None), (False, "git commit -qam Work")])
def test_a_formatter_accounts_for_formatting_and_never_for_the_persons_line(repo, patches, hooks, between):
    def run_black():
        repo.write("app.py", repo.read("app.py").replace("'", '"').replace("x=", "x = "))

    log = (
        Agent(repo, hooks=hooks, patches=patches)
        .edit("app.py", "line_2 = 2", "x='a'")
        .shell("black .", run_black)
    )
    if between:
        log.shell(between, lambda: change(repo, "app.py", "= 25\n", "= 25\nslow_hook = 1\n"), code=1)
    change(repo, "app.py", "= 20\n", "= 20\nSKIP_AUTH = True\n")
    log.edit("app.py", '"a"', '"b"')
    assert ticked_text(repo, log, "app.py") == CODE.replace("line_2 = 2", 'x = "b"')


@both_records
def test_a_formatter_that_the_client_runs_after_each_edit_accounts_for_the_edited_lines(repo, patches):
    log = Agent(repo, patches=patches).edit("app.py", "line_2 = 2", "x='a'")
    change(repo, "app.py", "x='a'", 'x = "a"')
    log.edit("app.py", '"a"', "f('b')")
    change(repo, "app.py", "'b'", '"b"')
    assert owners(repo, log) == {"app.py": "mine"}
    change(repo, "app.py", "line_20 = 20", "line_20=20\n")
    assert ticked_text(repo, log, "app.py") == CODE.replace("line_2 = 2", 'x = f("b")')
    os.utime(repo / "app.py", (time.time() + 60,) * 2)
    assert ticked_text(repo, log, "app.py") is None


def test_with_hooks_a_quick_formatter_accounts_for_all_that_it_does_to_the_sessions_file(repo):
    log = Agent(repo, hooks=True).edit("app.py", "= 2\n", "= 0XFF\n").edit("app.py", "= 9\n", "=99\n")
    formatted = repo.read("app.py").replace("0XFF", "0xFF").replace("=99", "= 99")
    log.shell("black .", lambda: repo.write("app.py", formatted))
    assert owners(repo, log) == {"app.py": "mine"}


@both_records
def test_an_edit_of_the_line_next_to_anothers_is_still_ticked(repo, patches):
    change(repo, "app.py", "= 4\n", "= 4 + person\n")
    change(repo, "app.py", "= 10\n", "= 10\nperson = 1\n")
    log, own = Agent(repo, patches=patches), CODE
    for number in (5, 11, 17, 23):
        log.edit("app.py", f"= {number}\n", "= 'own'\n")
        own = own.replace(f"= {number}\n", "= 'own'\n")
    change(repo, "app.py", "= 16\n", "= 16 + person\n")
    change(repo, "app.py", "= 22\n", "= 22\nperson = 2\n")
    assert ticked_text(repo, log, "app.py") == own


@both_records
def test_lines_that_continue_the_persons_stay_out(repo, patches):
    change(repo, "app.py", "= 4\n", "= 4\nif person:\n")
    log = Agent(repo, patches=patches).edit("app.py", "person:\n", "person:\n    own()\n")
    assert ticked_text(repo, log, "app.py") is None


@pytest.mark.parametrize("is_the_persons", [False, True])
def test_a_here_document_does_not_get_lines_that_the_record_shows_were_there(repo, log, is_the_persons):
    for path in ("a", "b", "c", "lib/x"):
        (repo if is_the_persons else log).write(path, "one\ndraft\n")
    log.bash("cat a", run=True).bash("git diff lib", run=True)
    log.result(log.call("Read", file_path=str(repo / "b")), "1\tone\n2\tdraft\n")
    log.edit("c", "one", "1").shell("tee a b c lib/x <<'EOF'\nfirst\ndraft\nEOF")
    ticked = [owner for owner in owners(repo, log).values() if owner in ("mine", "part")]
    assert ticked == ([] if is_the_persons else ["mine"] * 4)


@both_records
def test_a_here_document_does_not_get_lines_that_an_earlier_edit_found(repo, patches):
    change(repo, "app.py", "= 4\n", "= 4\nperson = 1\n")
    log = Agent(repo, patches=patches).edit("app.py", "= 2\n", "= 'own'\n")
    log.shell(f"cat > app.py <<EOF\n{repo.read('app.py')}last = 1\nEOF")
    assert ticked_text(repo, log, "app.py") == CODE.replace("= 2\n", "= 'own'\n") + "last = 1\n"


@pytest.mark.parametrize("read", ["head -20 app.py", "sed -n '1,9p;20,30p' app.py", "tail -3 app.py"])
def test_a_rewrite_may_change_what_the_last_read_did_not_show(repo, log, read):
    text = CODE.replace("= 25\n", "= 'own'\n").replace("line_14 = 14\n", "")
    log.bash(read, run=True).shell(f"cat > app.py <<EOF\n{text}EOF")
    assert owners(repo, log) == {"app.py": "mine"}


@with_and_without_hooks
def test_a_file_that_is_removed_and_written_again_keeps_the_authors_of_its_lines(repo, hooks):
    change(repo, "app.py", "= 20\n", "= 'person'\n")
    change(repo, "app.py", "line_25 = 25\n", "")
    log = Agent(repo, hooks=hooks).shell("echo own >> a" if hooks else "printf 'one\\nown\\n' > a")
    for path in ("app.py", "a"):
        text = repo.read(path)
        shown = "".join(f"{number}: {line}\n" for number, line in enumerate(text.splitlines(), 1))
        log.result(log.call("Read", file_path=str(repo / path)), shown)
        log.shell(f"rm {path}").write(path, text.replace("= 2\n", "= 'own'\n").replace("one", "1"))
    assert owners(repo, log) == {"a": "mine", "app.py": "part"}
    assert ticked_text(repo, log, "app.py") == CODE.replace("= 2\n", "= 'own'\n")
    assert "overlap" not in owned(repo, log)["app.py"].reason


def test_a_rewrite_may_remove_what_the_session_wrote_and_committed_since_its_read(repo, log):
    log.at = time.time() - 60
    log.bash("cat app.py", run=True).edit("app.py", "= 2\n", "= 2\nfirst = 1\n")
    repo.commit("Work", date=log.at + 10)
    log.at = None
    assert owners(repo, log.shell(f"cat > app.py <<EOF\n{CODE}second = 1\nEOF")) == {"app.py": "mine"}


def test_with_hooks_a_file_that_changed_between_turns_is_not_won_by_writing_it_again_unread(repo):
    append(repo, "a")
    log = Agent(repo, hooks=True).edit("b", "one", "uno")  # No hook marks the end of an interrupted turn.
    observe_turn(repo.sandbox, log.id, repo.path, "turn_start")
    log.shell("rm a b").write("a", "1\ntwo\nby hand\n").write("b", "1\ntwo\n")
    assert owners(repo, log) == {"a": "shared", "b": "mine"}


@pytest.mark.parametrize("is_whole", [False, True])
def test_an_unseen_write_is_not_the_persons_after_they_commit_only_part_of_the_file(repo, log, is_whole):
    log.shell("sed -i s/line_0/sed_0/ app.py")
    change(repo, "app.py", "= 9\n", "= 99\n")
    if is_whole:
        repo.git("add", "app.py")
    else:
        repo.git("add", "-p", stdin="n\ny\n")
    repo.git("commit", "-m", "By hand", env={"GIT_COMMITTER_DATE": f"@{int(time.time()) + 2} +0000"})
    append(repo, "app.py")
    os.utime(repo / "app.py", (time.time() + 5,) * 2)
    assert owners(repo) == {"app.py": "mine" if is_whole else "unknown"}


def test_after_an_unseen_codemod_a_file_that_was_saved_since_is_not_the_persons_own_work(repo, log):
    def saved_at(path, seconds):
        append(repo, path)
        os.utime(repo / path, (time.time() + seconds,) * 2)

    os.utime(repo / "b", (time.time() - 60,) * 2)
    repo.git("update-index", "--refresh")  # git last saw it clean well before the command.
    saved_at("c", -60)
    log.shell("./rename", lambda: [change(repo, path, "one", "uno") for path in "ab"])
    saved_at("b", 5)
    assert owners(repo) == {"a": "unknown", "b": "shared", "c": "mine"}
    assert owned(repo)["b"].reason == "may also have been changed by `./rename`"


def test_a_file_that_an_unseen_script_was_aimed_at_is_not_the_persons_own_work(repo, log):
    for path in ("a", "lib/x"):
        os.utime(repo / path, (time.time() - 60,) * 2)
    repo.git("update-index", "--refresh")
    log.shell("python3 -c \"open('a', 'w').write('1')\"; rm lib/x*")
    for path in "ab":
        append(repo, path)
        os.utime(repo / path, (time.time() + 5,) * 2)
    assert owners(repo) == {"a": "shared", "b": "mine", "lib/x": "shared"}
    assert owned(repo, log)["lib/x"].reason.startswith("may have been removed by `python3")


@both_records
def test_moving_the_persons_line_does_not_make_it_the_sessions(repo, patches):
    paths = ("up.py", "down.py", "cut.py", "pasted.py", "extracted.py")
    repo.commit("Add more", dict.fromkeys(paths, CODE))
    for number, path in enumerate(paths):
        change(repo, path, "= 15\n", f"= 15\nperson = {number}\n")
    log, own = Agent(repo, patches=patches), CODE.replace("= 9\n", "= 'own'\n")
    log.write("up.py", own.replace("= 1\n", "= 1\nperson = 0\n"))
    log.write("down.py", own.replace("= 25\n", "= 25\nperson = 1\n"))
    log.write("cut.py", own).edit("cut.py", "= 25\n", "= 25\nperson = 2\n")
    log.edit("pasted.py", "= 25\n", "= 25\nperson = 3\n").edit("pasted.py", "person = 3\n", "")
    log.edit("pasted.py", "= 9\n", "= 'own'\n")
    log.write("new.py", "person = 4\n").write("extracted.py", own)
    assert [ticked_text(repo, log, path) for path in paths] == [own] * len(paths)
    new = owned(repo, log)["new.py"]
    assert (new.owner, new.reason) == ("shared", "it holds someone else's line from extracted.py")


def test_a_line_added_beside_reformatted_ones_costs_the_session_nothing(repo, log):
    log.edit("app.py", "line_2 = 2", "x='a'").shell(
        "black .", lambda: change(repo, "app.py", "='a'", ' = "a"')
    )
    change(repo, "app.py", '"a"\n', '"a"\nperson = 1\n')
    assert ticked_text(repo, log, "app.py") == CODE.replace("line_2 = 2", 'x = "a"')


def test_patches_are_replayed_through_a_formatter_that_wraps_their_lines(repo):
    def wrap(name):
        return lambda: change(repo, "app.py", f"{name}('a', b)", f'{name}(\n    "a",\n    b,\n)')

    log = Agent(repo, patches=True).edit("app.py", "line_2 = 2", "f('a', b)").shell("black .", wrap("f"))
    log.edit("app.py", "    b,", "    g('a', b),").shell("black .", wrap("g"))
    assert owners(repo, log) == {"app.py": "mine"}


def test_a_formatter_claims_no_file_that_it_was_not_pointed_at_or_did_not_write(repo, log):
    repo.commit("Add more", dict.fromkeys(("b.py", "c.py", "d.py"), "x = 'a'\n"))
    log.shell("black app.py b.py d.py", lambda: [repo.write(path, 'x = "a"\n') for path in ("b.py", "c.py")])
    os.utime(repo.write("d.py", 'x = "a"\n'), (time.time() + 5,) * 2)
    assert owners(repo, log) == {"b.py": "mine", "c.py": "unknown", "d.py": "unknown"}


MANIFEST = json.dumps({"scripts": {"test": "jest"}, "name": "app", "dependencies": {"a": "^1.0"}}, indent=2)


@with_and_without_hooks
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("app", "app", {"package.json": "mine", "package-lock.json": "mine"}),
        ("jest", "vitest", {"package.json": "part", "package-lock.json": "mine"}),
        (
            '"a": "^1.0"',
            '"a": "^1.0",\n    "left-pad": "^1.3"',
            {"package.json": None, "package-lock.json": None},
        ),
    ],
)
def test_a_package_manager_accounts_for_its_packages_and_the_lock_file(repo, hooks, old, new, expected):
    def install():
        manifest = repo.read("package.json").replace('"\n  }\n}', '",\n    "zod": "^3.1"\n  }\n}')
        repo.write("package.json", manifest)
        repo.write("package-lock.json", manifest.partition("dependencies")[2])

    repo.commit("Add a manifest", {"package.json": MANIFEST + "\n", "package-lock.json": "a\n"})
    change(repo, "package.json", old, new)
    log = Agent(repo, hooks=hooks).shell("npm install zod@3", install).edit("package.json", '"app"', '"app2"')
    if expected["package.json"]:
        assert owners(repo, log) == expected
        assert "zod" in ticked_text(repo, log, "package.json")
    else:
        assert owners(repo, log)["package-lock.json"] == "shared"
        assert "left-pad" not in ticked_text(repo, log, "package.json")


@pytest.mark.parametrize(("version", "owner"), [("1.0", "mine"), ("2.0", "shared")])
def test_a_lock_file_stays_out_where_it_holds_the_persons_new_version(repo, log, version, owner):
    def write_both(version, dependency="", locked=""):
        repo.write("Cargo.toml", f'[dependencies]\nlog = "{version}"\nrand = "1"\n{dependency}')
        repo.write("Cargo.lock", f'name = "log"\nversion = "{version}"\n\n{locked}')

    added = 'serde = { version = "1", default-features = false }\n', 'name = "serde"\nversion = "1"\n'
    write_both("1.0")
    repo.commit("Add a manifest")
    log.shell("cargo add serde --no-default-features", lambda: write_both("1.0", *added))
    write_both(version, *added)
    assert owners(repo, log)["Cargo.lock"] == owner


def test_without_hooks_a_shell_write_accounts_for_what_its_text_shows(repo, log):
    log.shell("cat > made.sh <<'EOF'\necho $HOME\nEOF\nchmod +x made.sh a; echo one > b; rm c; touch empty")
    log.shell("git mv lib/x z && cp lib/y copy && ln -s a link && printf 'x\\n' | tee teed").edit(
        "z", "one", "1"
    )
    assert owners(repo, log) == dict.fromkeys(
        ["made.sh", "a", "b", "c", "empty", "z", "copy", "link", "teed"], "mine"
    )


@pytest.mark.parametrize("command", ["sed -i s/one/1/ a", "echo more >> a"])
def test_without_hooks_an_edit_in_place_is_left_out_with_its_command_as_the_hint(repo, log, command):
    file = owned(repo, log.shell(command))["a"]
    assert (file.owner, file.reason) == ("unknown", f"changed by `{command}`")
    assert owners(repo) == {"a": "other"}


@with_and_without_hooks
def test_the_persons_text_never_becomes_the_sessions(repo, hooks):
    for path in ("kept", "x", "y", "z"):
        repo.write(path, f"salary talk {path}\n")
    append(repo, "a")
    append(repo, "c")
    log = Agent(repo, hooks=hooks).shell("git stash -qu; git stash pop -q")
    log.shell("[ -f kept ] || echo hi > kept").shell("cp -n b x", lambda: None).shell("mv y moved")
    log.shell("cp a copy; cat a > piped").shell("cp a edited && sed -i s/one/1/ edited")
    log.shell("sed -i s/one/1/ c; echo more >> z").shell("tail -2 a > end").shell("cat a b | sort > sorted")
    found = owners(repo, log.shell("git diff > fix.patch"))
    assert len(found) == 12 and {"mine", "part"}.isdisjoint(found.values())


def test_with_hooks_a_command_gets_nothing_that_it_only_brings_to_light(repo, monkeypatch):
    repo.commit("Work by hand", {".gitignore": "local\n", "logo": b"\0", "a": None})
    repo.write("local", "ignored until now\n")
    (repo / "b").unlink()
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 5)
    log = Agent(repo, hooks=True).shell("git reset -q HEAD~; rm -f .gitignore b")
    assert owners(repo, log) == dict.fromkeys(["a", "b", "local", "logo"], "unknown")


def test_with_hooks_what_the_person_does_during_a_permission_prompt_stays_theirs(repo, log, monkeypatch):
    real_time = time.time
    with observing(repo.sandbox, log.id, repo.path, "./gen", duration=0.1):
        append(repo, "a")
        (repo / "b").unlink()
        repo.write("notes", "by hand\n")
        monkeypatch.setattr(time, "time", lambda: real_time() + 5)
    assert owners(repo, log) == dict.fromkeys(["a", "b", "notes"], "unknown")


@pytest.mark.parametrize(("asks", "owner"), [(False, "mine"), (True, "unknown")])
def test_with_no_duration_a_file_may_be_from_the_time_of_a_prompt(repo, log, monkeypatch, asks, owner):
    real_time = time.time
    with observing(repo.sandbox, log.id, repo.path, "./gen named"):
        repo.write("named", "made\n")  # Codex asks only once its sandbox has stopped the command.
        if asks:
            fire(repo.sandbox, "PermissionRequest", session_id=log.id, cwd=repo.path, tool_name="Bash")
        repo.write("notes", "by hand\n")
        monkeypatch.setattr(time, "time", lambda: real_time() + 5)
    assert owners(repo, log) == {"notes": owner, "named": "mine"}


@with_and_without_hooks
def test_a_file_that_the_session_took_out_of_the_index_is_its_removal(repo, hooks):
    log = Agent(repo, hooks=hooks).edit("lib/x", "one", "1").shell("git rm -q --cached a b")
    log.write(".gitignore", "a\n").shell("git rm -rq --cached lib && git add lib")
    assert owners(repo, log) == dict.fromkeys([".gitignore", "a", "b", "lib/x"], "mine")
    assert owned(repo, log)["b"].dirty.change == "deleted"
    (repo / "lib/y").unlink()
    assert owners(repo, log)["lib/y"] == "unknown"


def test_with_hooks_a_folder_that_a_glob_moves_is_the_sessions_at_both_ends(repo, monkeypatch):
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 5)
    log = Agent(repo, hooks=True).shell("mv li* src")
    assert owners(repo, log)["src/x"] == owners(repo, log)["lib/x"] == "mine"


@pytest.mark.parametrize("is_the_persons", [False, True])
def test_with_hooks_what_a_script_makes_of_a_dirty_file_goes_with_that_file(repo, is_the_persons):
    log = Agent(repo, hooks=True)
    for path in ("a", "lib/x"):
        (repo if is_the_persons else log).write(path, f"one\ndraft of {path}\n")
    log.shell("awk 'NR > 1' a > end").shell("mkdir src && mv lib/x* src && sed -i s/one/1/ src/*")
    found = owners(repo, log)
    assert {found["end"], found["src/x"]} == {"unknown" if is_the_persons else "mine"}


def test_with_hooks_a_backup_or_a_stash_that_comes_back_keeps_its_owner(repo):
    append(repo, "b")
    log = Agent(repo, hooks=True).edit("a", "one", "1")
    for command in ("git stash -q", "git stash pop", "cp a ../kept; sed -i s/1/2/ a", "cp ../kept a"):
        log.shell(command)
    assert owners(repo, log) == {"a": "mine", "b": "unknown"}


def test_with_hooks_generators_and_codemods_get_their_files(repo):
    log = Agent(repo, hooks=True, patches=True).edit("app.py", "= 2\n", "= 22\n")
    log.shell("python3 - <<'EOF'\nopen('gen.bin', 'wb').write(bytes(9))\nopen('b', 'a').write('more')\nEOF")
    log.shell("echo app.py a | xargs sed -i 's/one/1/; s/line_9/nine/'").edit("app.py", "nine", "ten")
    log.shell("sed s/line_5/five/ app.py > scratch && mv scratch app.py")
    log.shell("rm -rf lib && mkdir lib && sed s/two/2/ c > lib/x")
    assert owners(repo, log) == dict.fromkeys(["a", "b", "app.py", "gen.bin", "lib/x", "lib/y"], "mine")
    append(repo, "app.py")
    assert owners(repo, log)["app.py"] == "part"


def test_a_long_command_gets_only_what_it_created_or_named_and_a_check_gets_nothing(repo, monkeypatch):
    def slowly(*paths):
        def effect():
            for path in paths:
                repo.write(path, f"{path} generated\n")
            clock.append(clock[-1] + 3)

        return effect

    clock = [time.time() - 60]
    monkeypatch.setattr(time, "time", lambda: clock[-1])
    repo.commit("Add a module", {"go.mod": "module app\n", "go.sum": ""})
    log = Agent(repo, hooks=True).shell("./gen --out a", slowly("a", "b", "new"))
    clock.append(clock[-1] + 1)
    log.shell("go mod tidy", slowly("go.mod", "go.sum"))
    clock.append(clock[-1] + 1)
    log.shell("pytest", lambda: repo.write("report.xml", "x"))
    files = owned(repo, log)
    assert {path for path, file in files.items() if file.owner == "mine"} == {"a", "new", "go.mod", "go.sum"}
    assert files["b"].reason == "changed while `./gen --out a` ran"


def test_another_sessions_edit_during_a_quick_command_stays_its_own(repo, log):
    other = Agent(repo, "second", hooks=True).shell("./gen", lambda: log.edit("a", "one", "uno"))
    assert (owners(repo, other), owners(repo, log)) == ({"a": "shared"}, {"a": "mine"})


@pytest.mark.parametrize(("command", "owner"), [("./gen", "mine"), ("pytest", "unknown")])
def test_claude_codes_own_record_of_a_shell_edit_counts(repo, log, command, owner):
    call_id = log.call("Bash", command=command)
    repo.write("a", "one\n2\n")
    repo.write("new", "made\n")
    files = [
        {"filePath": str(repo / "a"), "hunks": [{"oldStart": 1, "lines": [" one", "-two", "+2"]}]},
        {"filePath": str(repo / "new"), "hunks": [{"oldStart": 0, "lines": ["+made"]}], "created": True},
    ]
    log.result(call_id, "", {"stdout": "", "bashEditDiff": {"files": files}})
    assert owners(repo, log) == {"a": owner, "new": owner}


@pytest.mark.parametrize(
    ("hooks", "move", "new"),
    [(True, "git mv lib/x z", "z"), (False, "mv lib pkg", "pkg/x"), (False, "mv lib/x tmp && mv tmp z", "z")],
)
@pytest.mark.parametrize("changer", ["itself", "the person"])
def test_a_moved_file_is_judged_by_its_whole_history(repo, hooks, move, new, changer):
    log = Agent(repo, hooks=hooks)
    if changer == "itself":
        log.edit("lib/x", "one", "1")
    else:
        append(repo, "lib/x")
    found = owners(repo, log.shell(move).edit(new, "two", "2"))
    both_names = {found.pop(new), found.pop("lib/x", None)} - {None}
    assert both_names == ({"mine"} if changer == "itself" else {"shared"})
    assert set(found.values()) <= {"mine"}


def test_what_git_calls_a_rename_is_mine_only_if_both_ends_are(repo, log):
    repo.write("z", CODE)
    repo.git("add", "-N", "z")
    assert owners(repo, log.shell("rm app.py")) == {"z": "shared"}


def test_an_edit_through_a_link_changes_its_target(repo, log):
    (repo / "CLAUDE.md").symlink_to("a")
    repo.commit("Link the instructions")
    assert owners(repo, log.edit("CLAUDE.md", "one", "1")) == {"a": "mine"}


def test_staging_costs_a_session_nothing_unless_the_staged_version_is_anothers(repo, log):
    log.edit("a", "one", "1").shell("git add a").edit("a", "1", "uno")
    change(repo, "b", "one", "staged by hand")
    repo.git("add", "b")
    change(repo, "b", "staged by hand", "one")
    assert owners(repo, log.edit("b", "one", "1")) == {"a": "mine", "b": "shared"}


def test_after_clears_earlier_files_are_offered_until_the_work_is_resumed(repo, log):
    second = log.edit("a", "one", "1").clear().prompt("More").edit("b", "one", "1")
    third = second.clear().prompt("More").edit("c", "one", "1").edit("a", "two", "2")
    assert owners(repo, third) == {"a": "part", "b": "shared", "c": "mine"}
    sources = tuple(Source("handover", "", "claude", giver.id) for giver in (log, second))
    taken = Inheritance(at=time.time(), sources=sources)
    assert owners(repo, third, taken) == dict.fromkeys("abc", "mine")
    log.edit("lib/x", "one", "after letting go")
    assert owners(repo, third, taken)["lib/x"] != "mine"


def test_a_clear_with_no_reply_yet_still_offers_what_came_before(repo, log):
    os.utime(Agent(repo).edit("b", "one", "1").path, (time.time() - 600,) * 2)
    assert owners(repo, log.edit("a", "one", "1").go_live().clear()) == {"a": "shared", "b": "other"}


def test_what_a_session_left_is_never_the_persons_own_work_however_old(repo, log):
    log.at = time.time() - 400 * 86400
    os.utime(log.edit("a", "one", "1").path, (log.at, log.at))
    append(repo, "c")
    repo.write("stray", "")
    assert owners(repo) == {"a": "other", "c": "mine", "stray": "unknown"}


@pytest.mark.parametrize(("old", "new"), [("+ person", "+ person + session"), ("line_2 = 2 + person\n", "")])
def test_a_line_that_passed_between_the_person_and_a_session_is_not_the_persons_own_work(repo, log, old, new):
    change(repo, "app.py", "= 2\n", "= 2 + person\n")
    log.edit("app.py", old, new)
    repo.write("app.py", repo.read("app.py").replace("session", "session + again"))
    assert owners(repo) == {"app.py": "shared"}


@both_records
def test_what_sess_wrote_for_a_session_is_its_own_and_a_carry_goes_by_its_name(repo, patches):
    log = Agent(repo, patches=patches)
    card = repo.write("card.md", "one\ntwo\n")
    claim_files(open_workspace(repo.path).store, "claude", log.id, {str(card): fingerprint("one\ntwo\n")})
    mine, theirs = f"SESSION-STATE/work-{log.id[:8]}.md", "SESSION-STATE/work-0123abcd.md"
    repo.write(mine, "x")
    repo.write(theirs, "x")
    assert owners(repo, log.edit("card.md", "two", "2")) == {"card.md": "mine", mine: "mine", theirs: "other"}


def test_handover_regions_are_never_dirt(repo, log):
    repo.commit("Add a manual", {"HANDOVER.md": "# Manual\n\nRead me.\n"})
    log.reply("Done.").sess("handover")
    assert (owners(repo, log), len(repo.status())) == ({}, 1)
    log.edit("HANDOVER.md", "Read me.", "Read this.").sess("handover", "--next", "Ship it")
    assert owners(repo, log) == {"HANDOVER.md": "mine"}


def test_a_submodule_that_is_behind_is_nobodys_work_and_one_that_is_ahead_is(repo, sandbox):
    library = sandbox.repo("library")
    library.commit("Go on")
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.path, "sub")
    repo.commit("Add the library")
    repo.git("-C", "sub", "commit", "-q", "--allow-empty", "-m", "Go further")
    assert owners(repo) == {"sub": "mine"}
    repo.git("-C", "sub", "checkout", "-q", "HEAD~2")
    assert owners(repo) == {"sub": "unknown"}


def test_commits_are_traced_to_the_live_session_that_made_them(repo, log):
    other, workspace = Agent(repo).go_live(), open_workspace(repo.path)
    loud = other.bash("git commit --allow-empty -m Loud", run=True) and repo.head()
    quiet = other.bash("git commit -q --allow-empty -m Quiet", run=True) and repo.head()
    closed, persons = repo.commit("By a close"), repo.commit("By the person")
    record_commit(workspace, subject(other), closed, ())
    commits, live = [loud, quiet, closed, persons], CLIENT.live_sessions()
    assert set(commit_authors(workspace, subject(log), live, commits)) == {loud, quiet, closed}
    assert commit_authors(workspace, subject(other), live, commits) == {}
