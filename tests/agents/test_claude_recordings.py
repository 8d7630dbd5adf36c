"""What the reader makes of sessions that the real client wrote."""

import pytest

from sess.agents.claude.client import CLIENT
from sess.agents.claude.reader import TranscriptReader
from sess.agents.demo import STARTING_FILES, replay_demo
from sess.agents.diffs import enclosing_name, line_counts
from sess.agents.reading import read_digest
from sess.agents.texts import edit_of, prompt_of
from sess.base.notices import take_warnings
from tests.support.sandbox import PROJECT

FIXTURES = PROJECT / "tests/fixtures/claude"
APP = "/home/dev/app"


def session(name):
    return CLIENT.from_transcript(FIXTURES / f"{name}.jsonl")


def prompts(digest):
    return [prompt_of(turn) for turn in digest.turns]


def test_files_from_tools_the_shell_and_a_subagent():
    digest = read_digest(session("edits"))
    changes = {
        path.removeprefix(f"{APP}/"): [(t.change, t.by) for t in found]
        for path, found in digest.files.items()
    }
    assert changes == {
        "calc.py": [("edited", "tool")],
        "big.txt": [("edited", "tool")],
        "test_calc.py": [("created", "tool")],
        "old.txt": [("deleted", "shell")],
        "docs/new.txt": [("created", "shell")],
        "docs/note.md": [("edited", "shell")],
        "audit.md": [("created", "tool")],
    }
    assert set(digest.turns[0].files) == set(digest.files)
    [calc], [big] = digest.files[f"{APP}/calc.py"], digest.files[f"{APP}/big.txt"]
    edit = edit_of(calc, f"{APP}/calc.py")
    assert edit.after == "def add(a, b):\n    return a + b\n"
    assert (line_counts([edit]), enclosing_name(edit, "calc.py")) == ((1, 1), "add")
    large = edit_of(big, f"{APP}/big.txt")
    assert (large.before, large.after) == (None, None) and large.patch


def test_checks_commits_tasks_and_tokens():
    digest = read_digest(session("edits"))
    [turn] = digest.turns
    assert [(check.name, check.passed) for check in turn.checks] == [("unittest", False)]
    assert (turn.state, turn.commits, turn.pushed) == ("ended", ("Fix add",), True)
    tasks = [(task.text, task.status, task.blocked_by) for task in digest.tasks.values()]
    assert tasks == [("Fix add", "done", ()), ("Write docs", "pending", ("1",))]
    assert (digest.cwd, digest.branch, digest.tokens, digest.window) == (APP, "main", 20_010, None)


def test_a_todo_that_is_dropped_is_cancelled_and_a_final_error_fails_the_turn():
    digest = read_digest(session("todos"))
    statuses = {task.text: task.status for task in digest.tasks.values()}
    assert statuses == {"Parse": "done", "Cache": "cancelled", "Ship": "pending"}
    assert (digest.turns[0].state, digest.turns[0].error.kind) == ("failed", "rate_limited")


def test_a_mid_turn_prompt_an_interrupt_questions_and_a_job():
    digest = read_digest(session("conversation"))
    assert [(prompt_of(turn), turn.state, turn.mid_turn) for turn in digest.turns] == [
        ("Build in the background", "ended", False),
        ("Run the suite", "ended", False),
        ("Also update the docs", "ended", True),
        ("Think it over", "interrupted", False),
        ("Pick a store", "ended", False),
        ("Pick a port", "running", False),
    ]
    assert [ask.answers for turn in digest.turns for ask in turn.asks] == [("Disk",), None]
    assert [(job.command, job.outcome) for job in digest.jobs.values()] == [("sleep 600", None)]


def test_compaction_keeps_history_and_a_rewind_drops_its_turn():
    digest = read_digest(session("parent"))
    assert prompts(digest) == ["First request", "Second request", "Right turn"]
    assert digest.compactions == 1


@pytest.mark.parametrize("name", ["cleared", "cleared-again"])
def test_a_cleared_session_names_the_first_of_its_row(name):
    digest = read_digest(session(name))
    assert (prompts(digest), digest.predecessor) == ([f"Now {name}"], session("parent").id)


def test_a_fork_keeps_its_parents_conversation_and_files():
    digest = read_digest(session("fork"))
    assert prompts(digest)[-3:] == ["Second request", "Right turn", "After the fork"]
    assert (digest.forked_from, digest.predecessor) == (session("parent").id, None)
    assert digest.files and digest.files.keys() <= read_digest(session("parent")).files.keys()


def test_a_fork_of_a_cleared_session_was_not_itself_cleared():
    digest = read_digest(session("fork-of-cleared"))
    assert prompts(digest) == ["Now cleared", "After the fork"]
    assert (digest.forked_from, digest.predecessor, digest.cleared_at) == (session("cleared").id, None, None)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.jsonl")), ids=lambda path: path.stem)
def test_reading_as_it_grows_equals_reading_at_once(path, tmp_path):
    data, growing, whole = path.read_bytes(), tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    whole.write_bytes(data)
    found = CLIENT.from_transcript(whole)
    for start in range(0, len(data), 3571):
        with growing.open("ab") as file:
            file.write(data[start : start + 3571])
        digest = read_digest(found._replace(transcript=growing))
    assert repr(digest).replace(str(growing), str(whole)) == repr(read_digest(found))
    assert take_warnings() == []


def test_the_demo_replays_as_a_session_that_just_ended(sandbox):
    repo = sandbox.repo("shop", STARTING_FILES)
    assert replay_demo(sandbox.home / ".claude", repo.path) == {
        "CLAUDE_CONFIG_DIR": sandbox.env["CLAUDE_CONFIG_DIR"]
    }
    status = repo.sess("status", "--json").json
    owners = {each["path"]: each["owner"] for each in status["repo"]["dirty"]}
    assert owners == dict.fromkeys(["cart.py", "discounts.py", "test_discounts.py"], "mine")
    [found] = CLIENT.stored_sessions(repo.path, 0)
    assert [(turn.state, turn.checks[0].passed) for turn in read_digest(found).turns] == [
        ("ended", True),
        ("interrupted", False),
    ]


@pytest.mark.parametrize("name", ["conversation", "edits", "parent"])
def test_skimming_skips_nothing_that_matters(name, monkeypatch):
    skimmed, copy = read_digest(session(name)._replace(id="skimmed")), session(name)._replace(id="parsed")
    monkeypatch.setattr(TranscriptReader, "skips", lambda self, line: False)
    assert read_digest(copy) == skimmed
