"""What the reader makes of rollouts and screens that the real client wrote."""

import json

import pytest

from sess.agents.codex.client import CLIENT
from sess.agents.codex.terminal import TERMINAL
from sess.agents.diffs import enclosing_name, line_counts
from sess.agents.reading import read_digest
from sess.agents.terminal import Capture
from sess.agents.texts import edit_of, prompt_of, reply_of
from sess.base.notices import take_warnings
from sess.wording.api_errors import error_kind
from tests.support.sandbox import PROJECT

FIXTURES = PROJECT / "tests/fixtures/codex"
APP = "/home/dev/app"
PATCHED = {
    "calc.py": "edited",
    "old.txt": "deleted",
    "new.txt": "created",
    "gone.txt": "deleted",
    "test_calc.py": "created",
    "note.md": "edited",
}


def digest_of(path):
    digest = read_digest(CLIENT.from_transcript(path))
    assert take_warnings() == []
    return digest


def changes(digest):
    return {path.removeprefix(f"{APP}/"): touches[-1].change for path, touches in digest.files.items()}


def tasks(digest):
    return [(task.text, task.status) for task in digest.tasks.values()]


@pytest.fixture
def turns():
    return {prompt_of(turn): turn for turn in digest_of(FIXTURES / "conversation.jsonl").turns}


@pytest.mark.parametrize("which", [0, 1], ids=["by its own file", "by its subagent's"])
def test_patches_scripts_and_a_subagent(which):
    digest = digest_of(sorted((FIXTURES / "edits").iterdir())[which])
    [turn] = digest.turns
    assert (prompt_of(turn), turn.state, reply_of(turn)) == ("Repair the calculator", "ended", "Fixed.")
    assert changes(digest) == PATCHED | {"audit.md": "created"}
    [calc], [test] = digest.files[f"{APP}/calc.py"], digest.files[f"{APP}/test_calc.py"]
    edit = edit_of(calc, f"{APP}/calc.py")
    assert (line_counts([edit]), enclosing_name(edit, "calc.py")) == ((1, 1), "add")
    assert edit_of(test, f"{APP}/test_calc.py").after == "import unittest\n1 / 0\n"
    assert "+    return a + b\n" in edit_of(calc, f"{APP}/calc.py").patch[0].lines
    assert tasks(digest) == [("Fix add", "done"), ("Write docs", "pending")]
    assert [check.passed for check in turn.checks] == [False]
    assert [(job.kind, job.what, job.outcome) for job in digest.jobs.values()] == [
        ("subagent", "auditor", "ok")
    ]
    assert (digest.tokens, digest.window, digest.open_calls) == (20_040, 258_400, {})


def test_a_fork_whose_parent_is_gone_has_its_own_turns():
    digest = digest_of(FIXTURES / "fork.jsonl")
    assert ([prompt_of(turn) for turn in digest.turns], digest.files) == (["After the fork"], {})


def test_the_older_format():
    digest = digest_of(FIXTURES / "older.jsonl")
    repair, limited = digest.turns
    assert (prompt_of(repair), repair.state, reply_of(repair)) == ("Repair the calculator", "ended", "Fixed.")
    assert changes(digest) == PATCHED
    assert tasks(digest) == [("Fix add", "done"), ("Write docs", "pending")]
    assert [check.passed for check in repair.checks] == [False]
    assert all(job.outcome for job in digest.jobs.values())
    assert (limited.state, limited.error.kind) == ("failed", "api_error")


def test_a_job_that_ends_after_its_turn_gives_its_verdict_and_leaves_the_turn_over(turns):
    jobs = digest_of(FIXTURES / "conversation.jsonl").jobs.values()
    assert [(job.command[:9], job.outcome) for job in jobs] == [("sleep 600", None), ("sleep 1; ", "ok")]
    assert turns["Start the jobs"].state == "ended"
    assert [check.passed for check in turns["Start the jobs"].checks] == [False]


def test_a_shell_escape_and_a_prompt_typed_mid_turn(turns):
    escape = turns["echo mine > mine.txt"]
    assert (escape.kind, escape.state, escape.files) == ("shell", "ended", (f"{APP}/mine.txt",))
    assert [prompt for prompt, turn in turns.items() if turn.mid_turn] == ["Also the docs"]


def test_errors_outlast_a_compaction(turns):
    assert {prompt: turn.error.kind for prompt, turn in turns.items() if turn.error} == {
        "Hit the rate limit": "rate_limited",
        "Hit the usage limit": "usage_limit",
    }
    digest = digest_of(FIXTURES / "conversation.jsonl")
    assert digest.compactions == 1


def test_a_refused_command_changed_nothing(turns):
    assert (turns["Remove it"].state, turns["Remove it"].files) == ("interrupted", ())


def test_questions_and_a_plan_whose_approval_continues_the_request(turns):
    [passing], planned = turns["Ask in passing"].asks, turns["Plan a cache"]
    assert (passing.blocking, passing.answers, passing.questions[0].options[1].label) == (False, None, "8080")
    assert [ask.answers for ask in planned.asks] == [("Disk",)]
    assert [plan.approved for plan in planned.plans] == [True]
    assert (planned.state, planned.files) == ("ended", (f"{APP}/store.py",))


@pytest.mark.parametrize("name", ["conversation", "older"])
def test_reading_a_line_at_a_time_gives_the_same_digest(name, sandbox):
    source, growing = FIXTURES / f"{name}.jsonl", sandbox.root / "growing.jsonl"
    for line in source.read_bytes().splitlines(keepends=True):
        with growing.open("ab") as file:
            file.write(line)
        digest = digest_of(growing)
    assert repr(digest).replace(str(growing), str(source)) == repr(digest_of(source))


def screen(name):
    records = map(json.loads, (FIXTURES / "screens.jsonl").read_text().splitlines())
    [found] = [record for record in records if record["name"] == name]
    return TERMINAL.read(Capture.of(found["title"], found["screen"]))


@pytest.mark.parametrize(
    ("name", "activity", "draft", "error"),
    [
        ("quoting", "idle", "", None),
        ("draft", "idle", "half a thought", None),
        ("error", "idle", "", "rate_limited"),
        ("busy", "busy", "", None),
        ("interrupted", "idle", "", None),
    ],
)
def test_screens_with_an_input_box(name, activity, draft, error):
    shown = screen(name)
    assert (shown.activity, shown.draft, error_kind(shown.error) if shown.error else None, shown.menu) == (
        activity,
        draft,
        error,
        None,
    )


@pytest.mark.parametrize(
    ("name", "kind", "subject"),
    [
        ("command", "permission", "git commit -m 'Two words'"),
        ("edit", "permission", "/home/dev/a.txt, /home/dev/b.txt"),
        ("question", "question", "Which store?"),
        ("plan", "plan", "Implement this plan?"),
        ("dialog", "dialog", "Select Model and Effort"),
    ],
)
def test_screens_with_a_menu(name, kind, subject):
    shown = screen(name)
    assert (shown.menu.kind, shown.menu.subject, shown.draft) == (kind, subject, None)


@pytest.mark.parametrize(
    ("styled", "draft"),
    [
        ("\x1b[1m›\x1b[0m \x1b[2mAsk Codex to do anything\x1b[0m", ""),
        ("\x1b[1m›\x1b[0m 1. one\n\n  2. two", "1. one\n\n  2. two"),
        ("\x1b[1m!\x1b[0m ls", "! ls"),
        ("\x1b[1;2m› \x1b[0man earlier prompt", None),
        ("\x1b[1m› 1. Yes, proceed (y)\x1b[0m\n  2. No", None),
    ],
)
def test_a_box_without_rules_is_known_by_its_mark(styled, draft):
    shown = f"• Hi.\n\n{styled}\n\n  a model · ~/app\n\n"
    assert TERMINAL.read(Capture.of("", shown)).draft == draft


def test_a_pane_so_short_that_only_the_rows_show_has_a_partial_subject():
    lines = ["› 1. Yes, proceed (y)", "  2. No", "", "  Press enter to confirm or esc to cancel"]
    assert TERMINAL.read(Capture("", lines, lines)).menu.subject == "…"
