"""The sessions that are recorded from Codex."""

import json

from tests.support import codex_rig as steps
from tests.support.codex_rig import (
    CodexRig,
    ask,
    ask_and_wait,
    background,
    bash,
    edit,
    question,
    script,
    write,
)
from tests.support.model_server import Fail, Hold, call
from tests.support.sandbox import PROJECT, missing
from tests.support.waiting import wait_for

Rig = CodexRig
FIXTURES = "tests/fixtures/codex"
FILES = {"calc.py": "def add(a, b):\n    return a - b\n", "old.txt": "old\n", "gone.txt": "gone\n"}
PATCH = (
    *("*** Update File: calc.py", "@@", "-    return a - b", "+    return a + b"),
    *("*** Update File: old.txt", "*** Move to: new.txt", "@@", "-old", "+new"),
    *("*** Delete File: gone.txt", "*** Add File: test_calc.py", "+import unittest", "+1 / 0"),
)
PLAN = [{"step": "Fix add", "status": "completed"}, {"step": "Write docs", "status": "pending"}]
SLOW_TESTS = "sleep 1; python3 -B -m unittest 2>&1 | tail -3"
_KEPT = {
    "turn_context": ("cwd", "turn_id"),
    "token_usage_record": (),
    "additional_tools": ("type",),
    "retained_context": ("type",),
    "thread_settings_applied": ("type",),
    "message": ("type", "role"),
    "agent_message": ("type", "message", "phase"),
}


def strip(record):
    payload, kind = record.get("payload"), record.get("type")
    if payload is None:
        return record
    if kept := [_KEPT[each] for each in (kind, payload.get("type")) if each in _KEPT]:
        payload = {key: payload[key] for key in kept[0] if key in payload}
    elif kind == "world_state":
        payload = {
            "state": {key: value for key, value in payload["state"].items() if key == "command_sessions"}
        }
    elif kind == "compacted":
        preface, _, summary = payload["message"].partition("\n")
        payload = {"message": f"{preface[:30]} [stripped]\n{summary}"}
    unwanted = ("base_instructions", "internal_chat_message_metadata_passthrough", "rate_limits")
    envelope = {key: record[key] for key in ("timestamp", "ordinal", "type") if key in record}
    return envelope | {"payload": {key: value for key, value in payload.items() if key not in unwanted}}


def _named(folder, paths):
    """The reader finds a subagent's file by the id in its name."""
    return {f"{FIXTURES}/{folder}/{path.name}": path for path in paths}


def edits(rig, sandbox):
    repo = sandbox.repo(files=FILES | {"AGENTS.md": "Injected instructions.\n"})
    rig.on(
        "Repair the calculator",
        edit("calc.py", "not there", "x"),
        steps.patch(*PATCH),
        script(
            "await tools.update_plan({plan: [{step: 'Fix add', status: 'completed'},"
            " {status: 'pending', step: `Write docs`}]});"
            "const name = 'note.md'; await tools.exec_command({cmd: 'echo note > ' + name});"
            "if (!name) await tools.exec_command({cmd: 'rm AGENTS.md'});"
        ),
        bash("python3 -B -m unittest 2>&1 | tail -3"),
        call("collaboration.spawn_agent", task_name="auditor", message="Write the audit", fork_turns="all"),
        call("collaboration.wait_agent", timeout_ms=30_000),
        "Fixed.",
    )
    rig.on("Write the audit", write("audit.md", "fine\n"), "Audited.")
    rig.on("Message Type: FINAL_ANSWER", "Fixed.")
    rig.headless(repo, "Repair the calculator")
    family = rig.transcripts()
    rig.sandbox.run(
        rig.binary, "exec", "fork", family[0].stem[-36:], "After the fork", cwd=repo.path, env=rig.env
    )
    for stale in (PROJECT / FIXTURES / "edits").glob("*.jsonl"):
        stale.unlink()
    return _named("edits", family) | {f"{FIXTURES}/fork.jsonl": rig.transcripts()[-1]}


def conversation(rig, sandbox):
    repo, hold = sandbox.repo(files={"test_it.py": "1 / 0\n"}), Hold()
    pane = rig.start(repo)
    pane.turn("Start the jobs", background("sleep 600"), background(SLOW_TESTS), "Started.")
    wait_for(lambda: "FAILED" in str(pane.records()), "the tests end")
    pane.turn("!echo mine > mine.txt")
    rig.on("Think it over", [hold, "So far."])
    pane.submit("Think it over")
    hold.wait_until_reached()
    rig.on("Also the docs", "Both done.")
    pane.turn("Also the docs")
    hold.release()
    pane.turn("Ask in passing", ask(question("Which port?", "80", "8080")), "I asked.")
    pane.turn("Hit the rate limit", steps.rate_limit())
    pane.compact()
    pane.turn("Hit the usage limit", Fail(429, "usage_limit_reached"))
    pane.until_prompt("Remove it", steps.escalated("rm test_it.py"), showing="1. Yes, proceed")
    ended = pane.turns_ended()
    pane.press("Escape")
    pane.wait_turn_end(ended)
    pane.plan_mode()
    plan = "<proposed_plan>\n# Cache\n1. Add a store\n</proposed_plan>"
    pane.until_prompt(
        "Plan a cache", ask_and_wait(question("Which store?", "Redis", "Disk")), plan, showing="2. Disk"
    )
    pane.press("2")
    pane.wait_for("Implement this plan?")
    rig.on("Implement the plan", write("store.py", "SIZE = 1\n"), "Built it.")
    pane.press("1")
    pane.wait_turn_end(ended + 2)
    return {f"{FIXTURES}/conversation.jsonl": pane.transcript}


def older(rig, sandbox):
    binaries = [
        path for path in (PROJECT / "tests/clients/older").glob("**/vendor/**/codex") if path.is_file()
    ]
    if not binaries:
        missing("The Codex of tests/clients/older")
    rig.binary, repo = binaries[0], sandbox.repo(files=FILES)
    rig.settings |= {"model": "gpt-5.5", "tools": {}}

    def poll(request):
        terminal = steps.tool_results(request)[-1].partition("session ID ")[2].split()[0]
        return call("write_stdin", session_id=int(terminal), chars="", yield_time_ms=30_000)

    rig.on(
        "Repair the calculator",
        call("update_plan", plan=PLAN),
        call("apply_patch", source="\n".join(["*** Begin Patch", *PATCH, "*** End Patch"])),
        call("exec_command", cmd="echo note > note.md"),
        call("exec_command", cmd=SLOW_TESTS, yield_time_ms=250),
        poll,
        "Fixed.",
    )
    rig.on("Hit the rate limit", steps.rate_limit())
    rig.headless(repo, "Repair the calculator")
    sandbox.run(rig.binary, "exec", "resume", "--last", "Hit the rate limit", cwd=repo.path, env=rig.env)
    return {f"{FIXTURES}/older.jsonl": rig.transcripts()[0]}


def screens(rig, sandbox):
    repo, target, hold = sandbox.repo(), sandbox.root / "screens.jsonl", Hold()
    pane = rig.start(repo, width=80, height=30)

    def keep(name, showing):
        pane.wait_for(showing)
        title = sandbox.tmux("display", "-p", "-t", pane.id, "#{pane_title}").strip()
        with target.open("a") as file:
            file.write(json.dumps({"name": name, "title": title, "screen": pane.screen("-e")}) + "\n")

    def keep_prompt(name, step, showing):
        ended = pane.turns_ended()
        pane.until_prompt(f"Open the {name} prompt", step, showing=showing)
        keep(name, showing)
        pane.press("Escape")
        pane.wait_turn_end(ended)

    pane.turn("Quote a prompt", "Would you like to run the following command?\n\n› 1. Yes, proceed (y)")
    keep("quoting", "Yes, proceed")
    pane.type("half a thought")
    keep("draft", "› half a thought")
    pane.press("C-u")
    pane.turn("Fail", steps.rate_limit())
    keep("error", "429")
    keep_prompt("busy", [hold, "Done."], "esc to interrupt")
    keep("interrupted", "Conversation interrupted")
    hold.release()
    keep_prompt("command", steps.escalated("git commit -m 'Two words'"), "esc to cancel")
    keep_prompt(
        "edit", steps.patch("*** Add File: ../b.txt", "+b", "*** Add File: ../a.txt", "+a"), "esc to cancel"
    )
    pane.plan_mode()
    keep_prompt("question", ask_and_wait(question("Which store?", "Redis", "Disk")), "enter to submit")
    keep_prompt("plan", "<proposed_plan>\n# Cache\n</proposed_plan>", "Implement this plan?")
    pane.submit("/model")
    keep("dialog", "Select Model")
    return {f"{FIXTURES}/screens.jsonl": target}


SCENARIOS = (edits, conversation, older, screens)
