"""Which source wins: the client's files, hook events or the screen."""

import time

import pytest
from msgspec.structs import replace

from sess.agents.client import Live
from sess.agents.digest import Call, Digest, Turn
from sess.agents.events import Option, Question
from sess.agents.hooks.state import HookState
from sess.agents.terminal import SCROLLED, Menu, Screen
from sess.base.config import Settings
from sess.fleet.activity import resolve_activity
from sess.fleet.needs import SeenNeeds, need_of
from sess.fleet.state import read_states
from tests.support.claude_log import ClaudeLog
from tests.support.claude_rig import question
from tests.support.hooks import fire

NO_SCREEN, AT_REST, SPINNING = Screen(), Screen("idle", ""), Screen("busy", "")
QUESTION = Question("Which?", "Pick", (Option("A"), Option("B")))
ASKED = HookState("ASK", 150, "asked", (QUESTION,))
RUNNING = HookState("RUNNING", 150, "working")
STOPPED = HookState("IDLE", 150, "stopped", text="Done.")
FAILED = HookState("ERR", 150, "failed", error="rate_limited", text="429")
MAY_TEST = HookState("ASK", 150, "asked", tool="Bash", text="make test")
TESTS = Call("c1", "Bash", "", "make test", None, 149)


def digest(state, updated, *calls):
    turn = Turn(id="t1", kind="typed", started=100, state=state, updated=updated)
    return Digest([turn], open_calls={call.id: call for call in calls})


def live(status, since, waiting_for=None):
    return Live(1, status, since, waiting_for)


@pytest.mark.parametrize(
    ("client", "transcript", "hook", "screen", "expected"),
    [
        (live("busy", 100), digest("running", 101), None, SPINNING, ("working", "agent")),
        (live("busy", 100), digest("running", 101), None, AT_REST, ("working", "agent")),
        (live("unknown", 0), digest("running", 101), None, NO_SCREEN, ("working", "agent")),
        (live("unknown", 0), digest("ended", 101), None, SPINNING, ("working", "tmux")),
        (live("unknown", 0), Digest(), None, NO_SCREEN, ("unknown", "agent")),
        (live("unknown", 0), digest("ended", 151), RUNNING, NO_SCREEN, ("idle", "agent")),
        (live("idle", 120), digest("interrupted", 151), RUNNING, NO_SCREEN, ("idle", "agent")),
        (live("idle", 120), digest("ended", 120), RUNNING, NO_SCREEN, ("working", "hook")),
        (live("idle", 151), digest("interrupted", 151), ASKED, NO_SCREEN, ("idle", "agent")),
        (live("idle", 149), digest("interrupted", 149), ASKED, AT_REST, ("idle", "agent")),
        (live("busy", 100), digest("running", 101), ASKED, NO_SCREEN, ("asking", "hook")),
        (live("busy", 151), digest("running", 101), ASKED, NO_SCREEN, ("working", "agent")),
        (
            live("waiting", 120, "input needed"),
            digest("running", 101),
            RUNNING,
            NO_SCREEN,
            ("asking", "agent"),
        ),
        (live("busy", 100), digest("running", 101), STOPPED, NO_SCREEN, ("idle", "hook")),
        (live("busy", 100), digest("running", 150.1), STOPPED, NO_SCREEN, ("working", "agent")),
        (live("busy", 100), digest("running", 149, TESTS), MAY_TEST, NO_SCREEN, ("asking", "hook")),
        (
            live("busy", 100),
            digest("running", 149, replace(TESTS, permitted=True)),
            MAY_TEST,
            NO_SCREEN,
            ("working", "agent"),
        ),
        (live("busy", 160), digest("ended", 150), STOPPED, NO_SCREEN, ("working", "agent")),
        (live("idle", 151), digest("running", 101), FAILED, NO_SCREEN, ("failed", "hook")),
        (live("idle", 200), digest("ended", 200), FAILED, NO_SCREEN, ("idle", "agent")),
        (live("idle", 101), Digest(), None, Screen("idle", "", error="API Error: 401"), ("failed", "tmux")),
        (live("busy", 100), digest("running", 101), RUNNING, Screen(menu=Menu("plan")), ("asking", "tmux")),
    ],
)
def test_the_newest_source_wins(client, transcript, hook, screen, expected):
    activity = resolve_activity(client, transcript, hook, screen)
    assert (activity.kind, activity.source) == expected


@pytest.mark.parametrize(
    ("on_screen", "reported"),
    [
        ("touch a", "touch a"),
        ("login ghp_ab cd12 now", "login [redacted] now"),
        ("touch a && rm b", "touch a && rm b"),
        ("touch a; curl x", "touch a; curl x"),
    ],
)
def test_the_permission_that_is_reported_is_the_one_on_the_screen(on_screen, reported):
    calls = [
        Call(text, "Bash", "", text, None, 101)
        for text in ("touch a && rm b", "touch a", "login [redacted] now")
    ]
    hook = HookState("ASK", 150, "asked", tool="Bash", text="touch a")
    screen = Screen(menu=Menu("permission", subject=on_screen))
    activity = resolve_activity(
        live("waiting", 150, "permission prompt"), digest("running", 101, *calls), hook, screen
    )
    assert activity.prompt.about == reported


def state(**settings):
    (only,) = read_states(Settings(**settings))
    return only


def test_a_question_that_the_transcript_lacks_has_the_hooks_options(repo, sandbox):
    log = ClaudeLog(repo).prompt("Set up a store").go_live("waiting", "input needed")
    assert (state().waiting_for, state().activity.prompt.questions) == ("input needed", ())
    asked = {"questions": [question("Which store?", "Redis", "Disk")]}
    fire(sandbox, "PreToolUse", session_id=log.id, tool_name="AskUserQuestion", tool_input=asked)
    activity = state().activity
    assert [option.label for option in activity.prompt.questions[0].options] == ["Redis", "Disk"]
    assert activity.source == "hook"
    assert state(state_stale_ms=1).activity.source == "agent"


def test_the_start_of_a_command_that_a_hook_kept_never_passes_for_the_whole(repo, sandbox):
    log = ClaudeLog(repo).prompt("Tidy up").go_live("waiting", "permission prompt")
    command, start = "true\n" * 200 + "touch last", Menu("permission", subject=f"{SCROLLED}true\ntrue")
    fire(sandbox, "PermissionRequest", session_id=log.id, tool_name="Bash", tool_input={"command": command})
    assert state().activity.prompt.is_partial

    def reported(*calls):
        running = digest("running", 101, *calls)
        return resolve_activity(live("unknown", 0), running, state().hook, Screen(menu=start)).prompt.about

    assert reported() == start.subject
    assert reported(Call("c1", "Bash", "", command, None, 101)) == command


def test_a_prompt_arrives_once_however_late_the_transcript_has_it(repo):
    log, arrivals = ClaudeLog(repo).prompt("Set up a store").go_live("waiting", "input needed"), SeenNeeds()
    assert arrivals.count_new([need_of(state())]) == 1
    log.ask("Which store?", ["Redis", "Disk"])
    assert arrivals.count_new([need_of(state())]) == 0
    log.interrupt().prompt("Ask again").ask("Which store?", ["Redis", "Disk"])
    assert arrivals.count_new([need_of(state())]) == 1


def test_a_question_left_open_by_a_crash_is_not_asked_after_a_resume(repo):
    ClaudeLog(repo).prompt("Set up a store").ask("Which store?", ["Redis", "Disk"]).go_live("idle")
    assert state().activity.kind == "idle"


def test_a_background_job_leaves_the_session_idle(repo):
    log = ClaudeLog(repo).prompt("Start the server")
    log.background("npm run dev")
    log.reply("It is up.").go_live("shell")
    assert (state().activity.kind, state().status) == ("idle", "shell")


def test_a_session_that_two_processes_resume_is_one_row(repo):
    first = ClaudeLog(repo).prompt("Set up a store").ask("Which store?", ["Redis", "Disk"])
    first.go_live("waiting", "input needed")
    ClaudeLog(repo, first.id).go_live("idle")
    assert state().live.pid == first.process.pid


def test_a_close_counts_until_a_new_turn_or_a_new_prompt(repo):
    log = ClaudeLog(repo).prompt("Add a file").write("a.txt", "a\n").go_live("busy")
    log.sess("close", "--done", "--yes")
    log.reply("Closed.").go_live("idle")
    assert state().dismissed
    log.at = time.time() + 1
    log.ask("Push too?", ["Yes", "No"]).go_live("waiting", "input needed")
    assert not state().dismissed
