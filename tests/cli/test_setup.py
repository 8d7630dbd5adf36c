import json
import os
import re
import shlex

import pytest
import typer
import yaml

from sess.agents.install.plan import skill_pages
from sess.cli.app import build_app
from sess.cli.read_only import as_reading
from tests.support.claude_log import ClaudeLog
from tests.support.hooks import fire
from tests.support.sandbox import SESS

CLAUDE = ("--agent", "claude")
PAGES = {name: page.decode() for name, page in skill_pages("/bin/sess", "/bin/sess").items()}


@pytest.fixture
def settings(sandbox):
    path = sandbox.home / ".claude/settings.json"
    path.parent.mkdir()
    path.write_text('{"model": "x"}\n')
    return path


def checks(sandbox, code=0, **options):
    found = sandbox.sess("doctor", "--json", code=code, **options).json["checks"]
    return {check["name"]: check for check in found}


def test_without_a_yes_it_only_shows_the_changes(sandbox, settings):
    assert "edit   ~/.claude/settings.json" in sandbox.sess("setup", "--dry-run", "--yes").out
    assert "--yes" in sandbox.sess("setup", code=3, stdin="y\n").err
    asked = sandbox.sess("setup", *CLAUDE, "--json", code=3).json
    assert [each["action"] for each in asked["changes"]] == ["edit", *["create"] * len(PAGES)]
    assert list(settings.parent.iterdir()) == [settings] and settings.read_text() == '{"model": "x"}\n'


@pytest.mark.parametrize(("key", "outcome"), [("y", "Done."), ("n", "Nothing was changed.")])
def test_on_a_terminal_it_asks_once(sandbox, settings, key, outcome):
    pane = sandbox.tmux.open()
    pane.run("sess setup --agent claude")
    pane.wait_for("Make these changes?")
    pane.press(key, "Enter")
    pane.wait_for(outcome)
    assert ("hook claude" in settings.read_text()) == (key == "y")


def test_the_installed_hook_runs_without_a_path_and_doctor_sees_its_event(sandbox, settings):
    assert checks(sandbox)["Claude Code hooks"]["fix"] == "Run `sess setup --agent claude`."
    assert "/sess-status" in sandbox.sess("setup", "--yes", "--json").json["by_hand"]["claude"][0]
    assert "Already set up" in sandbox.run("sess", "setup").out  # The same program, through a link.
    command = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert command == f"{SESS} hook claude"
    event = json.dumps({"session_id": "s", "hook_event_name": "Stop"})
    assert sandbox.run("/bin/sh", "-c", command, stdin=event, env={"PATH": ""}) == (0, "", "")
    found = checks(sandbox)
    assert "last event" in found["Claude Code hooks"]["detail"]
    assert found["Claude Code skills"]["status"] == "ok"
    sandbox.sess("setup", "--remove", "--yes")
    assert settings.read_text() == '{"model": "x"}\n'
    assert sandbox.sess("setup", "--remove").out == "Nothing to remove.\n"


def test_doctor_wants_an_event_from_the_newest_session(sandbox, settings, repo):
    sandbox.sess("setup", *CLAUDE, "--yes")
    os.utime(settings, (1, 1))
    fire(sandbox, "Stop", session_id="an-older-session")
    log = ClaudeLog(repo).prompt("Fix the parser").reply("Fixed.")
    silent = checks(sandbox, cwd=repo.path)["Claude Code hooks"]
    assert silent["status"] == "missing" and log.id in silent["detail"] and "`/hooks`" in silent["fix"]
    fire(sandbox, "Stop", session_id=log.id)
    assert checks(sandbox, cwd=repo.path)["Claude Code hooks"]["status"] == "ok"
    other_account = ClaudeLog(repo).prompt("Fix the lexer").reply("Fixed.").path
    os.renames(other_account, str(other_account).replace("/.claude/", "/.claude-work/"))
    assert checks(sandbox, cwd=repo.path)["Claude Code hooks"]["status"] == "ok"


def test_set_up_warns_of_a_setting_that_stops_the_hooks_anywhere_in_the_project(sandbox, repo):
    repo.write(".claude/settings.json", '{"disableAllHooks": true}')
    repo.write("src/app.py", "")
    assert "will run no hook" in sandbox.sess("setup", *CLAUDE, "--yes", cwd=repo / "src").err


def test_skills_allow_only_commands_that_read_whatever_the_path():
    program = '/my "odd" tools/sess'
    allowed = set()
    for page in skill_pages(shlex.quote(program), "").values():
        for rule in yaml.safe_load(page.split(b"---\n")[1]).get("allowed-tools", []):
            allowed.add(rule.removeprefix(f"Bash({shlex.quote(program)} ").removesuffix(")"))
    with_any_arguments = {"status:*", "show:*", "find:*", "card list:*", "card show:*"}
    listings = {"list --json", "list --format markdown", "list --recent"}
    listings |= {"needs", "needs --json", "resume --peek"}
    plans = {f"close --dry-run --json{shape}" for shape in ("", " --done", " --park")}
    assert allowed == with_any_arguments | listings | plans | {"Bash(sess-read:*"}


def test_sess_read_runs_each_reading_command_of_the_skills_and_none_that_writes(sandbox, repo):
    pages = b"".join(page.split(b"---\n", 2)[2] for page in skill_pages("WRITE", "READ").values()).decode()
    for program, line in re.findall(r"(WRITE|READ) ([^`\n<]+)", pages):
        assert bool(as_reading(shlex.split(line))) == (program == "READ"), line
    for line in ("", "list --act", "needs --answer", "close --yes", "resume x", "card resolve list"):
        assert not as_reading(line.split())
    assert "runs only these" in sandbox.run("sess-read", "note", "next", "x", cwd=repo.path).err
    assert sandbox.run("sess-read", "needs", "--offline", f"-C{repo.path}", "--json").json == []


def test_sess_read_takes_options_in_any_order_and_still_only_plans(sandbox, repo):
    repo.write("new.py", "x = 1\n")
    plan = sandbox.run("sess-read", "close", "--json", "--session=none", "-C", repo.path, "--dry-run")
    assert plan.json["moves"]
    head = repo.git("rev-parse", "HEAD")
    sandbox.run("sess-read", "close", "--include", "new.py", "--yes", "-m", "--dry-run", cwd=repo.path)
    assert repo.git("rev-parse", "HEAD") == head
    assert "--park" in sandbox.run("sess-read", "close", "--help").out


@pytest.mark.parametrize("command", ["list", "needs", "status", "show", "find"])
def test_no_new_option_reaches_sess_read_unseen(sandbox, command):
    reading = (
        "json offline session help view last turn here since limit recent format idle-min no-enrich count"
    )
    only_with_act = {"yes"}
    for name in re.findall(r"(?m)^  (?:-\w, )?--([\w-]+)", sandbox.sess(command, "--help").out):
        assert name in {*reading.split(), *only_with_act} or not as_reading([command, f"--{name}"])


def test_invalid_settings_are_named_with_their_line(sandbox, settings):
    settings.write_text('{\n"a": oops}')
    error = sandbox.sess("setup", "--yes", code=1).err
    assert str(settings) in error and "line 2" in error
    assert checks(sandbox, code=1)["Claude Code settings"]["status"] == "broken"


def test_an_unknown_or_absent_client_is_explained(sandbox):
    assert "claude" in sandbox.sess("setup", "--agent", "clod", code=2).err
    assert "nothing to set up" in sandbox.sess("setup", "--agent", "cursor", code=2).err
    none = {
        **dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME")),
        "PATH": sandbox.bin,
    }
    assert "--agent" in sandbox.sess("setup", "--yes", env=none, code=1).err
    assert checks(sandbox, env=none)["Claude Code"]["status"] == "absent"


def test_doctor_gives_the_version_of_a_client(sandbox):
    (sandbox.bin / "claude").write_text("#!/bin/sh\necho '2.1.7 (Claude Code)'\n")
    (sandbox.bin / "claude").chmod(0o755)
    assert checks(sandbox)["Claude Code"]["detail"].startswith("2.1.7; ")


@pytest.mark.installed
def test_doctor_reports_every_broken_thing_at_once_and_never_the_token(sandbox, repo):
    repo.write(".sess.toml", "[cards\n")
    sandbox.state.write_text("")
    found = checks(sandbox, code=1, cwd=repo.path, env={"PATH": ""})
    assert [name for name, each in found.items() if each["status"] == "broken"] == [
        "git",
        "State folder",
        "Settings",
    ]
    shown = sandbox.sess("doctor", env={"GH_TOKEN": "hunter2"}, code=1).out
    assert "a token for github.com" in shown and "hunter2" not in shown


@pytest.mark.parametrize("name", PAGES)
def test_a_skill_names_itself_and_only_commands_and_flags_that_exist(name):
    header = yaml.safe_load(PAGES[name].split("---\n")[1])
    assert header["name"] == name and header["description"]
    lines = re.findall(r"/bin/sess ([^`\n<]+)", PAGES[name].split("---\n", 2)[2])
    assert lines
    for subcommand, *words in map(shlex.split, lines):
        command = typer.main.get_command(build_app()).get_command(None, subcommand)
        if subcommand == "card":
            command = command.commands[words[0]]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "NOTES" in page])
def test_the_notes_that_a_skill_shows_are_accepted(repo, name):
    batch = re.search(r"<<'NOTES'\n(.*?)NOTES", PAGES[name], re.DOTALL)[1]
    repo.sess("note", "pending", "Move to the new API")
    repo.sess("status")
    repo.sess("note", "--from", "-", stdin=batch)
    assert yaml.safe_load(batch)[0]["text"][:20] in repo.sess("note", "--list").out
