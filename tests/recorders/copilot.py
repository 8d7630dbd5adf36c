"""The sessions and screens that are recorded from Copilot CLI."""

import json

from tests.support.copilot_rig import (
    AT_REST,
    CopilotRig,
    ask,
    background,
    bash,
    edit,
    patch,
    question,
    rate_limit,
    sql,
    write,
)
from tests.support.model_server import Hold, call

Rig = CopilotRig
FIXTURES = "tests/fixtures/copilot"
CALC = "def add(a, b):\n    return a - b\n"
PATCH = """\
*** Begin Patch
*** Update File: calc.py
@@ def add(a, b):
-    return a - b
+    return a + b
*** Add File: notes.md
+Adds.
*** Delete File: old.py
*** Update File: util.py
*** Move to: helpers.py
@@
-X = 1
+X = 2
*** End Patch
"""
_BULK = ("toolTelemetry", "transformedContent", "promptRequest", "stack", "modelMetrics")


def strip(record):
    """Also without telemetry."""
    if "data" not in record:
        return record
    if record["type"].startswith(
        ("system.message", "model.", "session.usage_checkpoint", "session.mode_notice")
    ):
        return record | {"data": {}}
    data = {key: value for key, value in record["data"].items() if key not in _BULK}
    if "usage" in data:
        data["usage"] = {
            key: data["usage"].get(key) for key in ("inputTokens", "maxPromptTokens", "interactionType")
        }
    return record | {"data": data}


def edits(rig, sandbox):
    repo = sandbox.repo(files={"calc.py": CALC})
    rig.on(
        "Repair the calculator",
        ["I will start.", sql("INSERT INTO todos (id, title) VALUES ('fix', 'Fix'), ('cache', 'Cache')")],
        edit(repo / "calc.py", "a - b", "a + b"),
        edit(repo / "missing.py", "x", "y"),
        write(repo / "test_calc.py", "raise SystemExit(3)\n"),
        bash("echo '<exited with exit code 9>'; echo note > note.md"),
        bash("python3 -B -m unittest"),
        bash("git commit -am 'Fix add'"),
        call(
            "task", name="audit", description="Audit", agent_type="general-purpose", prompt="Write the audit"
        ),
        sql(
            "UPDATE todos SET status = 'done' WHERE id = 'fix'; DELETE FROM todos WHERE id = 'cache';"
            "INSERT INTO todos (id, title, status) VALUES ('ship', 'Ship', 'in_progress')"
        ),
        "Fixed.",
    )
    rig.on("Write the audit", write(repo / "audit.md", "fine\n"), "Wrote the audit.")
    rig.headless(repo, "Repair the calculator")
    return {f"{FIXTURES}/edits.jsonl": rig.transcripts()[0]}


def patches(rig, sandbox):
    repo = sandbox.repo(files={"calc.py": CALC, "old.py": "Y = 1\n", "util.py": "X = 1\n"})
    rig.on("Tidy the calculator", patch(PATCH), "Tidied.")
    rig.headless(repo, "Tidy the calculator", "--model", "gpt-5.4")
    return {f"{FIXTURES}/patches.jsonl": rig.transcripts()[0]}


def _keep(pane, name, showing):
    pane.wait_for(showing)
    with (pane.rig.sandbox.root / "screens.jsonl").open("a") as file:
        file.write(json.dumps({"name": name, "lines": pane.screen().split("\n")}) + "\n")


def _questions(pane):
    pane.until_prompt("Pick a store", ask(question("Which store?", "Redis", "Disk")), "Good.", showing="Disk")
    _keep(pane, "question", "esc cancel")
    pane.press("Down", "Down")
    pane.wait_for("Type your answer...")
    pane.paste("Memcached")
    _keep(pane, "own answer", "❯ Memcached")
    pane.press("Enter")
    pane.wait_for(AT_REST)
    form = ask(question("Which parts?", "Read", "Write", multi=True), question("What name?"))
    pane.until_prompt("Name the parts", form, "Good.", showing="space toggle")
    pane.press("Space")
    _keep(pane, "checklist", "✓ Read")
    pane.press("Enter")
    _keep(pane, "text field", "[What name?]")
    pane.paste("cache")
    pane.wait_for("❯ cache")
    pane.press("Enter")
    pane.wait_for(AT_REST)


def _approvals(pane, repo):
    pane.until_prompt(
        "Plan it", call("exit_plan_mode", summary="# Cache\n\n1. Yes"), "Fine.", showing="Accept"
    )
    _keep(pane, "plan", "esc to cancel")
    pane.press("2")
    pane.wait_for(AT_REST)
    pane.until_prompt(
        "Write the notes", write(repo / "notes.md", "1. Yes\n"), "I see.", showing="Do you want"
    )
    _keep(pane, "edit", "esc to cancel")
    pane.press("Down", "Down")
    pane.wait_for("❯ 3.")
    pane.paste("Never write notes.")
    _keep(pane, "reason", "3. Never write")
    pane.press("Enter")
    pane.wait_for(AT_REST)
    pane.until_prompt("Read the list", call("view", path="/etc/shells"), showing="1. Yes")
    _keep(pane, "dialog", "esc to cancel")
    pane.press("Escape")
    pane.wait_for(AT_REST)
    tall = "\n".join(f"touch f{number}" for number in range(40))
    pane.until_prompt("Make many files", bash(tall), showing="1. Yes")
    _keep(pane, "tall command", "esc to cancel")
    pane.press("Escape")
    pane.wait_for(AT_REST)


def conversation(rig, sandbox):
    rig.settings["defaultPermissionMode"] = "manual"
    repo = sandbox.repo()
    pane = rig.start(repo, "--plan", width=80, height=30)
    _approvals(pane, repo)
    _questions(pane)
    pane.turn(
        "Explain the menu", "It says:\n\n```\n❯ 1. Yes\nDo you want to run this command?\n```\nNo more."
    )
    _keep(pane, "idle", AT_REST)
    pane.compact()
    hold = Hold()
    rig.on("Think it over", [hold, "Thought."])
    pane.submit("Think it over")
    hold.wait_until_reached()
    pane.paste("Add a timeout\nof five seconds")
    _keep(pane, "draft", "ctrl+q")
    rig.on("Add a timeout", rate_limit())
    pane.press("C-q")
    _keep(pane, "queued", "Queued (1)")
    hold.release()
    pane.wait_record("session.error")
    pane.until_prompt("Start the server", background("touch up; sleep 600"), "It runs.", showing="1. Yes")
    _keep(pane, "command", "esc to cancel")
    pane.press("Enter")
    _keep(pane, "background", "Waiting for background")
    return {
        f"{FIXTURES}/conversation.jsonl": pane.transcript,
        f"{FIXTURES}/screens.jsonl": sandbox.root / "screens.jsonl",
    }


SCENARIOS = (edits, patches, conversation)
