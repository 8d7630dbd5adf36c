import os

import pytest

from sess import __version__
from tests.support.claude_log import ClaudeLog

DAILY = [["status"], ["handover"], ["close", "--dry-run"]]


@pytest.mark.parametrize("command", DAILY)
def test_outside_a_repository(sandbox, command):
    failure = sandbox.sess(*command, "--json", code=1).json
    assert set(failure) == {"schema", "error", "warnings"}
    assert "not a git repository" in failure["error"]


@pytest.mark.installed
def test_without_git(repo):
    assert repo.sess("status", env={"PATH": "/nowhere"}, code=1).err == (
        "error: git was not found.\nInstall git and put it on PATH.\n"
    )


def test_no_commits_a_detached_head_and_a_rebase_are_reported(sandbox, repo):
    unborn = sandbox.repo("new", empty=True)
    assert "no commits yet" in unborn.sess("status").out
    unborn.sess("handover")
    first = repo.head()
    repo.commit("Ours", {"README.md": "ours\n"})
    repo.git("checkout", "-q", "--detach", first)
    assert "Detached HEAD" in repo.sess("status").out
    repo.commit("Theirs", {"README.md": "theirs\n"})
    repo.git("rebase", "main", check=False)
    assert repo.sess("handover", "--json").json["next_action"].startswith("Finish or abort the rebase")


def test_a_damaged_transcript_and_cache_cost_only_the_damaged_lines(repo, sandbox):
    log = ClaudeLog(repo).prompt("Fix the parser").interrupt()
    repo.sess("status")
    for entry in filter(os.path.isfile, (sandbox.state / "cache").rglob("*")):
        entry.write_bytes(b"junk")
    with log.path.open("ab") as file:
        file.write(b'{"type": "user", "mess\xff\n')
    status = log.prompt("Write the docs").interrupt().repo.sess("status", "--json").json
    assert [item["text"] for item in status["items"]] == ["Fix the parser", "Write the docs"]
    assert len(status["warnings"]) == 1


def test_wrong_usage_is_exit_2(repo):
    assert "--help" in repo.sess("status", "--view", "sideways", "--json", code=2).json["error"]


def test_an_inherited_git_dir_does_not_redirect_it(sandbox, repo):
    other = sandbox.repo("other")
    other.git("checkout", "-q", "-b", "elsewhere")
    status = sandbox.sess("status", "--json", "-C", repo.path, env={"GIT_DIR": other / ".git"}).json
    assert status["repo"]["branch"] == "main"


def test_an_ascii_locale_and_odd_file_names(repo):
    repo.write(os.fsdecode(b"caf\xe9 \x1b[2J\n\xe4\xb8\xad.txt"), "x")
    ascii_only = {"LC_ALL": "C"}
    repo.sess("note", "pending", "Größe 中", env=ascii_only)
    out = repo.sess("status", env=ascii_only).out
    assert "1 dirty file" in out
    assert "Größe 中" in out
    assert "\x1b" not in out


@pytest.mark.installed
def test_a_folder_with_an_odd_name(sandbox):
    repo = sandbox.repo("my $app\n中")
    repo.write("README.md", "changed\n")
    repo.sess("commit", "--yes")
    assert repo.status() == []


def test_version(sandbox):
    assert sandbox.sess("--version").out == f"sess {__version__}\n"


def test_a_mistyped_command_gets_a_suggestion(sandbox):
    assert "Did you mean 'status'" in sandbox.sess("statsu", code=2).err


def test_a_refused_command_line_says_what_would_work(sandbox):
    assert "Example: sess answer api-3f --option" in sandbox.sess("answer", "api", "yes", code=2).err
    assert "Options go after the command" in sandbox.sess("-C", ".", "status", code=2).err
    assert sandbox.sess("list", "--all", code=2).err.endswith("\nSee `sess list --help`.\n")


def test_text_may_start_with_a_dash_and_a_value_may_touch_its_flag(repo):
    repo.sess("note", "decision", "-n is the flag that -C hides", "--why", "- nobody used it")
    repo.sess("note", "pending", "--force is dropped", "--json")
    repo.sess("note", "pending", "--", "-x")
    listed = repo.sess("note", "--list").out
    assert "-n is the flag that -C hides" in listed and "--force is dropped" in listed
    assert "holds `- a b` and `c`" in repo.sess("find", "- a b", "c").out
    assert "Put `--` before" in repo.sess("note", "pending", "--froce", code=2).err
    repo.write("README.md", "changed\n")
    repo.sess("commit", "-mReword the title", "--yes")
    assert repo.git("log", "-1", "--format=%s") == "Reword the title"
