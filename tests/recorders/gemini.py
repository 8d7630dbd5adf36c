"""The sessions and screens that are recorded from Gemini CLI."""

import json

from tests.support.gemini_rig import (
    EMPTY_BOX,
    GeminiRig,
    ask,
    background,
    bash,
    edit,
    question,
    rate_limit,
    write,
)
from tests.support.model_server import call
from tests.support.waiting import wait_for

Rig = GeminiRig
FIXTURES = "tests/fixtures/gemini"
CALC = "def add(a, b):\n    return a - b\n"
_OWN_WORDING = ("<session_context>", "<loaded_context>", "Please wait and try", "This request failed")


def strip(value):
    """Also without the tools' descriptions, and the grids in which commands' output was drawn."""
    if isinstance(value, list):
        return list(map(strip, value))
    if isinstance(value, dict):
        is_call = "displayName" in value
        return {
            key: strip(each)
            for key, each in value.items()
            if not (is_call and (key == "description" or (key == "resultDisplay" and isinstance(each, list))))
        }
    for mark in _OWN_WORDING if isinstance(value, str) else ():
        if mark in value:
            return f"{value.partition(mark)[0]}{mark} [stripped]"
    return value


def edits(rig, sandbox):
    def todos(**statuses):
        return call("write_todos", todos=[{"description": k, "status": v} for k, v in statuses.items()])

    repo = sandbox.repo(files={"calc.py": CALC})
    rig.allow += ["invoke_agent", "write_todos"]
    rig.on(
        "Repair the calculator",
        ["I will start.", todos(Fix="in_progress", Cache="pending")],
        edit("calc.py", "a - b", "a + b"),
        edit("missing.py", "x", "y"),
        write("test_calc.py", "raise SystemExit(3)\n"),
        bash("echo 'Exit Code: 9'; echo note > note.md"),
        bash("python3 -B -m unittest"),
        bash("git commit -am 'Fix add'"),
        call("invoke_agent", agent_name="generalist", prompt="Write the audit"),
        todos(Fix="completed", Ship="pending"),
        "Fixed.",
    )
    rig.on(
        "Write the audit", write("audit.md", "fine\n"), call("complete_task", result={"response": "Done."})
    )
    rig.headless(repo, "Repair the calculator", "-m", "gemini-2.5-pro")
    [main] = rig.transcripts()
    [helper] = main.parent.glob("*/*.jsonl")
    return {f"{FIXTURES}/edits.jsonl": main, f"{FIXTURES}/subagent.jsonl": helper}


class _Screens:
    def __init__(self, pane, path):
        self.pane, self.path = pane, path

    def keep(self, name, showing):
        self.pane.wait_for(showing)
        screen = {"name": name, "title": self.pane.title.strip(), "lines": self.pane.screen().split("\n")}
        with self.path.open("a") as file:
            file.write(json.dumps(screen) + "\n")


def _prompts(pane, screens):
    pane.until_prompt("Pick a store", ask(question("Which store?", "Redis", "Disk")), "Good.", showing="Disk")
    screens.keep("question", "Esc to cancel")
    pane.press("2")
    pane.wait_turn_end()
    pane.until_prompt("Write the notes", write("notes.md", "1. Allow once\n"), "Wrote them.", showing="Apply")
    screens.keep("edit", "4. No")
    pane.press("1")
    pane.wait_turn_end()
    pane.until_prompt("Start the server", background("sleep 600"), "It runs.", showing="Allow once")
    screens.keep("command", "3. No")
    pane.press("1")
    pane.wait_turn_end()
    tall = "\n".join(f"touch f{number}" for number in range(40))
    pane.until_prompt("Make many files", bash(tall), showing="Allow once")
    screens.keep("tall command", "3. No")
    pane.press("Escape")
    pane.wait_for("Request cancelled")
    pane.wait_turn_end()


def _rewind_one_turn(pane, screens):
    pane.paste("/rewind")
    pane.enter_until(lambda: "╰" in pane.screen().rstrip().split("\n")[-1])
    pane.press("Up")
    pane.enter_until(lambda: "Confirm Rewind" in pane.screen())
    screens.keep("dialog", "Do nothing")
    pane.press("1")
    wait_for(lambda: "Confirm Rewind" not in pane.screen(), "the dialog close", explain=pane.screen)
    screens.keep("draft", "/model")
    pane.press("C-u")
    pane.wait_for(EMPTY_BOX)


def conversation(rig, sandbox):
    rig.allow = []
    pane = rig.start(sandbox.repo(), width=80, height=30)
    screens = _Screens(pane, sandbox.root / "screens.jsonl")
    _prompts(pane, screens)
    pane.turn(
        "Explain @README.md to me", "It says:\n\n```\n● 1. Allow once\n(esc to cancel, 2s)\n```\nNo more."
    )
    screens.keep("idle", EMPTY_BOX)
    pane.compact()
    pane.turn("Wrong turn")
    _rewind_one_turn(pane, screens)
    rig.on("Run the suite", bash("touch began; sleep 600"))
    pane.until_prompt("Run the suite", showing="Allow once")
    pane.press("1")
    pane.wait_title("Working")
    screens.keep("running", EMPTY_BOX)
    pane.press("Escape")
    pane.wait_title("Ready")
    pane.turn("Add a timeout", rate_limit())
    return {f"{FIXTURES}/conversation.jsonl": pane.transcript, f"{FIXTURES}/screens.jsonl": screens.path}


SCENARIOS = (edits, conversation)
