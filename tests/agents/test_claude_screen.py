import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.claude.terminal import TERMINAL
from sess.agents.screen_text import begins_with, undimmed
from sess.agents.terminal import Capture, Screen
from sess.base.text import plain
from sess.wording.api_errors import error_kind
from tests.support.sandbox import PROJECT

RECORDS = map(json.loads, (PROJECT / "tests/fixtures/claude_screens/screens.jsonl").read_text().splitlines())
SCREENS = {record["name"]: record["screen"] for record in RECORDS}
LINES = sorted({line for screen in SCREENS.values() for line in screen.split("\n")})


def read(screen):
    return TERMINAL.read(Capture.of("", screen))


def test_a_reply_that_quotes_a_prompt_an_error_and_a_spinner_is_none_of_them():
    assert read(SCREENS["quotation"]) == Screen("idle", "")


def test_the_prompt_glyph_under_a_spinner_is_work():
    assert read(SCREENS["spinner"]) == Screen("busy", "")


def test_the_box_of_a_subagents_view_is_not_the_sessions():
    viewing = SCREENS["error"].replace("end a message to try again", "Message @general-purpose…")
    assert read(viewing).draft is None


def test_a_placeholder_is_no_draft_whatever_it_says():
    reworded = read(SCREENS["error"].replace("a message to try again", "the tests once more"))
    assert (reworded.draft, error_kind(reworded.error)) == ("", "rate_limited")
    assert read(plain(SCREENS["error"])).draft == ""
    assert read(SCREENS["draft"]).draft == "half a draft"


@pytest.mark.parametrize(
    ("name", "kind", "subject"),
    [
        ("choice", "question", "Do you want to proceed?"),
        ("multi", "question", "Which checks?"),
        ("command", "permission", "touch one\ntouch two"),
        ("file", "permission", "note.txt"),
        ("plan mode question", "question", "Which database?"),
        ("subagent command", "permission", "touch one\ntouch two"),
        ("subagent file", "permission", "note.txt"),
        ("dialog", "dialog", "Select model"),
    ],
)
def test_each_menu_is_told_apart(name, kind, subject):
    screen = read(SCREENS[name])
    assert (screen.menu.kind, screen.menu.subject, screen.draft) == (kind, subject, None)


def test_a_subagents_prompt_has_no_border_and_stays_the_same_while_others_queue():
    menu = read(SCREENS["subagent command"]).menu
    assert "general-purpose agent" in menu.body and not set(menu.body + menu.title) & set("│╌─")
    assert (
        read(plain(SCREENS["subagent command"]).replace("purpose agent", "purpose agent    1 of 2")).menu
        == menu
    )


def test_a_servers_tool_is_named():
    rule, fence = "─" * 40, "╌" * 40
    panel = f"{rule}\n Tool use\n db — Query Tool: (MCP)\n{fence}\n sql: drop table users\n{fence}\n"
    menu = read(f"{panel} Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n esc to cancel").menu
    assert (menu.title, menu.subject) == ("db — Query Tool", "sql: drop table users")


def test_a_command_that_is_partly_out_of_sight_says_so():
    subject = read(SCREENS["tall command"]).menu.subject
    assert subject.startswith("…touch file")
    assert subject.endswith("touch file49")


def test_a_question_can_be_read_from_the_screen_alone():
    question = read(SCREENS["multi"]).menu.question
    assert ([option.label for option in question.options], question.multi_select) == (["Lint", "Tests"], True)


@given(st.lists(st.sampled_from(LINES) | st.text("❯ 1.─╌[]", max_size=8), max_size=30))
def test_no_jumble_of_lines_is_read_as_ready_without_a_box(lines):
    screen = read("\n".join(lines))
    assert screen.draft is None or sum(plain(line).startswith("───") for line in lines) >= 2


def test_a_colour_that_holds_a_2_is_not_faint():
    assert undimmed("\x1b[38;5;2ma\x1b[38;2;2;2;2mb\x1b[0;2mc\x1b[22md") == "abd"


def test_masked_and_clipped_text_is_still_recognised_on_a_screen():
    assert begins_with("Use key abc\n123 for the\nlong job?", "Use key [redacted] for the…")
    assert not begins_with("Use key abc123 at once?", "Use key [redacted] for the…")
