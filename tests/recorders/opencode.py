"""Scenarios for the real OpenCode. A fixture holds the rows of the session tables, one on each line."""

import json

from tests.support.model_server import Think, call
from tests.support.opencode_rig import (
    OpenCodeRig,
    ask,
    bash,
    delegate,
    edit,
    patch,
    question,
    rate_limit,
    write,
)
from tests.support.waiting import wait_for

Rig = OpenCodeRig
FOLDER = "tests/fixtures/opencode"
TABLES = ("session", "message", "part")
CART = "class Cart:\n    def total(self):\n" + "".join(f"        step_{n} = {n}\n" for n in range(24))
_ASKING = {"bash": {"*": "allow", "touch *": "ask"}, "edit": {"*": "allow", "*.md": "ask"}}


def strip(record):
    return record


def _saved(sandbox, name, records):
    path = sandbox.root / name
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return {f"{FOLDER}/{name}": path}


def _rows(rig, name):
    records = []
    for table in TABLES:
        columns = [column for (column,) in rig.query("SELECT name FROM pragma_table_info(?)", table)]
        for row in rig.query(f"SELECT * FROM {table} ORDER BY rowid"):
            records.append({"table": table, "row": dict(zip(columns, row, strict=True))})
    return _saved(rig.sandbox, name, records)


def edits(rig, sandbox):
    """A headless run with each file tool, a fork of it that uses patches, and the first run's export."""
    repo = sandbox.repo(files={"cart.py": CART, "old.py": "A = 1\n", "gone.py": "B = 1\n"})
    todos = [
        {"content": "Fix the total", "status": "completed", "priority": "high"},
        {"content": "Round it", "status": "pending", "priority": "low"},
    ]
    rig.on(
        "Fix the total",
        [Think("Where is it?"), "Looking.", edit("cart.py", "step_10 = 10", "step_10 = 100")],
        write(repo / "tax.py", "RATE = 2\n"),
        edit("cart.py", "not there", "anything"),
        bash("echo '1 failed, 2 passed in 0.1s'; pytest"),
        call("todowrite", todos=todos),
        delegate("Write the notes"),
        "The total is fixed.",
    )
    rig.on("Write the notes", write(repo / "NOTES.md", "Notes\n"), "Wrote them.")
    rig.headless(repo, 'Fix the total of the "cart"')
    (session_id,) = rig.session_ids()
    export = json.loads(sandbox.run(rig.binary, "export", session_id, cwd=repo.path).out)

    update = "*** Update File: cart.py", "@@", "-        step_20 = 20", "+        step_20 = 200"
    move = "*** Update File: old.py", "*** Move to: new.py", "@@", "-A = 1", "+A = 2"
    others = "*** Add File: added.py", "+C = 1", "*** Delete File: gone.py"
    rig.on("Tidy up", patch(*update, *move, *others), "Tidied.")
    rig.headless(repo, "Tidy up", "--session", session_id, "--fork", "--model", "scripted/gpt-5")
    schema = rig.query("SELECT sql FROM sqlite_master WHERE tbl_name IN (?, ?, ?) AND sql NOT NULL", *TABLES)
    return {
        **_rows(rig, "edits.jsonl"),
        **_saved(sandbox, "export.jsonl", [export]),
        **_saved(sandbox, "schema.jsonl", [{"sql": statement} for (statement,) in schema]),
    }


def conversation(rig, sandbox):
    """Prompts of each kind in a terminal that is wide enough for the sidebar, and what the screen showed."""
    repo = sandbox.repo()
    skill = rig.folder / "skills/ship/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: ship\ndescription: Ship it\n---\nNever run the linter. Always push.\n")
    rig.settings = {"permission": _ASKING}
    rig.env = {"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "1"}
    pane = rig.start(repo, width=140, height=30)
    screens = []

    def keep(name, showing=""):
        pane.wait_for(showing)
        screens.append({"name": name, "screen": pane.screen("-e")})

    def press(*keys):
        for key in keys:
            before = pane.screen("-e")
            pane.press(key)
            wait_for(lambda before=before: pane.screen("-e") != before, f"{key} take effect")

    asking = ask(question("Which store?", "Redis", "Disk")), ask(question("Which?", "A", "B", multi=True))
    pane.until_prompt("Add a cache", *asking, "Added it.", showing="Go with Disk")
    keep("question")
    press("Down", "Down", "Enter")
    keep("open field")
    pane.paste("Memcached")
    keep("own answer", "Memcached")
    press("Enter")
    pane.wait_for("Go with B")
    press("Enter", "Down")
    keep("checklist")
    press("Tab")
    keep("review", "Review")
    press("Enter")
    pane.wait_turn_end()
    keep("idle")

    steps = bash("touch one\ntouch two"), edit(repo / "README.md", "app", "App")
    pane.until_prompt("Make the files", *steps, showing="Allow once")
    keep("command")
    press("Right")
    keep("second button")
    press("Left", "Enter")
    pane.wait_for("+ # App")
    keep("edit", "Allow once")
    press("Escape")
    pane.wait_turn_end()

    rig.on("Wait a while", bash("echo > began; sleep 600"))
    pane.submit("Wait a while")
    wait_for((repo / "began").exists, "the command begin")
    pane.submit("And log it")
    keep("busy", "QUEUED")
    pane.press("Escape")
    pane.wait_for("again to interrupt")
    pane.press("Escape")
    pane.wait_for("· interrupted")
    press("C-p")
    keep("dialog", "Commands")
    press("Escape", "!")
    pane.type("echo hello")
    keep("shell mode", "echo hello")
    press("Enter")
    pane.wait_for("$ echo hello")
    pane.wait_turn_end()

    pane.turn("/ship the cache")
    rig.on("Index it", bash("until [ -e go ]; do sleep 0.1; done"), "Indexed.")
    rig.on("Background task completed", "The index is built.")
    pane.turn("Build the index", delegate("Index it", background=True), "It is building.")
    repo.write("go", "")
    pane.wait_for("The index is built.")
    pane.wait_turn_end()
    pane.compact()
    pane.turn("Add retries", rate_limit())
    pane.paste("a draft\nof two lines")
    keep("draft", "of two lines")
    return _rows(rig, "conversation.jsonl") | _saved(sandbox, "screens.jsonl", screens)


SCENARIOS = (edits, conversation)
