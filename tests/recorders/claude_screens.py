"""Claude Code's screen in each state that `sess` must tell apart."""

import json
import time

from sess.agents.claude.terminal import TERMINAL
from tests.support.claude_rig import ClaudeRig, ask, bash, question, write
from tests.support.model_server import Fail, Hold, call

Rig = ClaudeRig
LOOKALIKE = "Do you want to proceed?\n❯ 1. Yes\n  2. No\nesc to cancel\nAPI Error: 429\nesc to interrupt"


def strip(record):
    return record


def _at_the_box(rig, pane, keep):
    pane.turn("Quote a prompt", f"```\n{LOOKALIKE}\n```")
    keep("quotation", "2. No")
    hold = Hold()
    rig.on("Think it over", [hold, "Done."])
    pane.submit("Think it over")
    hold.wait_until_reached()
    keep("spinner", "… (")
    hold.release()
    pane.wait_turn_end(1)
    pane.turn("Hit the limit", Fail(429, "rate_limit_error"))
    keep("error", "Send a message to try again")
    pane.paste("half a draft")
    pane.press("C-a")
    keep("draft", "half a draft")
    pane.press("C-k")


def _at_prompts(pane, repo, keep):
    prompts = {
        "choice": (ask(question("Do you want to proceed?", "Yes", "No", header="Go")), "2. No"),
        "multi": (ask(question("Which checks?", "Lint", "Tests", multi=True)), "Submit"),
        "command": (bash("touch one\ntouch two"), "4. No"),
        "tall command": (bash("\n".join(f"touch file{number}" for number in range(50))), "4. No"),
        "file": (write(repo / "note.txt", " ❯ 1. Yes\n"), "3. No"),
    }
    for name, (step, showing) in prompts.items():
        pane.until_prompt(
            f"Open the {name} prompt", step, showing="Type something" if "Ask" in step.name else showing
        )
        keep(name, showing)
        pane.press("Escape")
        pane.wait_status("idle")
    pane.submit("/model")
    keep("dialog", "Select model")


def _at_a_subagents_prompts(rig, pane, repo, keep):
    rig.on("the delegated job", bash("touch one\ntouch two"), write(repo / "note.txt", "A note\n"))
    delegate = call(
        "Agent", description="Make it", prompt="the delegated job", subagent_type="general-purpose"
    )
    pane.until_prompt("Delegate", delegate, showing="4. No")
    keep("subagent command", "4. No")
    time.sleep(TERMINAL.settle_seconds)
    pane.press("1")
    keep("subagent file", "Create file")


def screens(rig, sandbox):
    repo, target = sandbox.repo(), sandbox.root / "screens.jsonl"
    rig.allow = []
    pane = rig.start(repo, "--name", "named session", width=80, height=30)

    def keep(name, showing):
        pane.wait_for(showing)
        with target.open("a") as file:
            file.write(json.dumps({"name": name, "screen": pane.screen("-e")}) + "\n")

    _at_the_box(rig, pane, keep)
    _at_prompts(pane, repo, keep)
    pane = rig.start(repo, width=80, height=30)
    _at_a_subagents_prompts(rig, pane, repo, keep)
    pane = rig.start(repo, "--permission-mode", "plan", width=80, height=30)
    pane.until_prompt(
        "Plan a store", ask(question("Which database?", "Postgres", "SQLite")), showing="2. SQLite"
    )
    keep("plan mode question", "Planning:")
    return {"tests/fixtures/claude_screens/screens.jsonl": target}


SCENARIOS = [screens]
