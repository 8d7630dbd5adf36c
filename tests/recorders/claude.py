"""The sessions that are recorded from Claude Code."""

from sess.agents.demo import STARTING_FILES
from tests.support.claude_rig import ClaudeRig, ask, bash, edit, question, read, write
from tests.support.model_server import Fail, Hold, call
from tests.support.waiting import wait_for

Rig = ClaudeRig
FIXTURES = "tests/fixtures/claude"
CALC = "def add(a, b):\n    return a - b\n"
BIG = "head\n" + "\tfiller line\n" * 1000
_KEPT_ATTACHMENTS = ("queued_command", "session_cron_carry")
_WORDING_KEPT = 70


def _shortened(text):
    return text if len(text) <= _WORDING_KEPT else text[:_WORDING_KEPT] + " [stripped]"


def _strip_result(block, is_output):
    content = block.get("content")
    if block["type"] != "tool_result" or is_output or str(content).startswith("Exit code"):
        return block
    return {**block, "content": _shortened(content) if isinstance(content, str) else "[stripped]"}


def _strip_user(record):
    content, result = record["message"]["content"], record.get("toolUseResult")
    if record.get("isMeta"):
        content = "[stripped]"
    elif record.get("isCompactSummary"):
        opening, _, rest = content.partition("Summary:\n")
        content = f"{_shortened(opening)}\nSummary:\n{rest.splitlines()[0]}"
    elif isinstance(content, list):
        content = [
            _strip_result(block, isinstance(result, dict) and result.get("stdout")) for block in content
        ]
    elif "<note>" in content:
        content = _without_note(content)
    stripped = {**record, "message": {**record["message"], "content": content}}
    return stripped | ({"toolUseResult": _shortened(result)} if isinstance(result, str) else {})


def _without_note(notice):
    return notice.partition("<note>")[0] + "</task-notification>" if "<note>" in notice else notice


def strip(record):
    kind = record["type"]
    record = {key: value for key, value in record.items() if not key.startswith("rendered")}
    if kind.startswith("api-request") or kind == "declined-call":
        return {key: record[key] for key in ("type", "timestamp") if key in record}
    if kind == "attachment" and record["attachment"]["type"] not in _KEPT_ATTACHMENTS:
        return {**record, "attachment": {"type": record["attachment"]["type"]}}
    if kind == "queue-operation" and "content" in record:
        return {**record, "content": _without_note(record["content"])}
    return _strip_user(record) if kind == "user" else record


def _wait_for_record(pane, text, times=1):
    wait_for(lambda: str(pane.records()).count(text) >= times, f"{text!r} on disk", explain=pane.screen)


def _press_until_answered(pane, key):
    """A picker that has only just opened may pass a key to the input box."""

    def is_answered():
        if pane.status == "waiting":
            pane.press("BSpace", key)
        return pane.status != "waiting"

    wait_for(is_answered, "the answer taken", explain=pane.screen)


def _interrupt(pane, hold):
    hold.wait_until_reached()
    before = str(pane.records()).count("[Request interrupted")
    pane.press("Escape")
    _wait_for_record(pane, "[Request interrupted", before + 1)
    hold.release()


def edits(rig, sandbox):
    repo = sandbox.repo(files={"calc.py": CALC, "big.txt": BIG, "old.txt": "old\n"})
    repo.add_remote()
    rig.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    rig.on(
        "Repair the calculator",
        [call("TaskCreate", subject="Fix add", description="The sign")],
        [call("TaskCreate", subject="Write docs", description="Later")],
        call("TaskUpdate", taskId="2", addBlockedBy=["1"]),
        [read(repo / "calc.py"), read(repo / "big.txt")],
        edit(repo / "calc.py", "not there", "x"),
        edit(repo / "calc.py", "a - b", "a + b"),
        edit(repo / "big.txt", "head", "top"),
        write(
            repo / "test_calc.py",
            "import unittest\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        1 / 0\n",
        ),
        bash("python3 -B -m unittest 2>&1 | tail -3"),
        bash("mkdir docs && cd docs && git mv ../old.txt new.txt"),
        bash("echo note > note.md"),
        bash("git commit -qam 'Fix add' && git push"),
        call("TaskUpdate", taskId="1", status="completed"),
        call("Agent", description="Audit", prompt="Write the audit", subagent_type="general-purpose"),
        "Fixed.",
    )
    rig.on("Write the audit", write(repo / "audit.md", "fine\n"), "Audited.")
    rig.headless(repo, "Repair the calculator")
    [main] = rig.transcripts()
    [helper] = main.with_suffix("").glob("subagents/*.jsonl")
    return {f"{FIXTURES}/edits.jsonl": main, f"{FIXTURES}/edits/subagents/agent-audit.jsonl": helper}


def todos(rig, sandbox):
    def listed(**statuses):
        entries = [
            {"content": text, "status": status, "activeForm": text} for text, status in statuses.items()
        ]
        return call("TodoWrite", todos=entries)

    rig.env |= {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "CLAUDE_CODE_ENABLE_TASKS": "0"}
    first, second = listed(Parse="in_progress", Cache="pending"), listed(Parse="completed", Ship="pending")
    rig.on("Build it", first, second, Fail(429, "rate_limit_error"))
    rig.headless(sandbox.repo(), "Build it")
    return {f"{FIXTURES}/todos.jsonl": rig.transcripts()[0]}


def conversation(rig, sandbox):
    repo = sandbox.repo()
    pane = rig.start(repo)
    pane.turn("Build in the background", bash("sleep 600", run_in_background=True), "Started.")

    rig.on("Run the suite", bash("mkdir ../began; until test -e ../go; do sleep 0.1; done"), "Ran it.")
    pane.submit("Run the suite")
    wait_for((sandbox.home / "began").exists, "the command begin", explain=pane.screen)
    pane.submit("Also update the docs")
    _wait_for_record(pane, "enqueue")
    (sandbox.home / "go").touch()
    pane.wait_turn_end(1)

    hold = Hold()
    rig.on("Think it over", ["So far.", call("Read", file_path=str(repo / "README.md"))], ["Next,", hold])
    pane.submit("Think it over")
    _interrupt(pane, hold)
    pane.until_prompt(
        "Pick a store", ask(question("Which store?", "Redis", "Disk")), "Done.", showing="2. Disk"
    )
    _press_until_answered(pane, "2")
    pane.wait_turn_end(2)
    pane.press("C-u")
    pane.until_prompt("Pick a port", ask(question("Which port?", "80", "8080")), showing="2. 8080")
    _wait_for_record(pane, "Which port?")
    return {f"{FIXTURES}/conversation.jsonl": pane.transcript}


def _rewind_one_turn(pane):
    pane.submit("/rewind")
    pane.wait_for("(current)")
    pane.press("Up")
    wait_for(lambda: "❯ (current)" not in pane.screen(), "the cursor move", explain=pane.screen)
    pane.press("Enter")
    pane.wait_for("Restore conversation")
    pane.press("Enter")
    pane.wait_status("idle")
    pane.wait_for("❯\N{NO-BREAK SPACE}Wrong turn")
    pane.press("C-u")
    wait_for(lambda: "Wrong turn" not in pane.screen(), "the input box empty", explain=pane.screen)


def _clear(pane):
    old = pane.session_id
    pane.submit("/clear")
    wait_for(lambda: pane.session_id not in (old, None), "a new session id", explain=pane.screen)


def _fork(rig, repo, parent, prompt):
    known = set(rig.transcripts())
    rig.headless(repo, prompt, "--resume", parent.stem, "--fork-session")
    [fork] = set(rig.transcripts()) - known
    return fork


def lifecycle(rig, sandbox):
    repo = sandbox.repo()
    pane = rig.start(repo)
    pane.turn("First request", write(repo / "first.txt", "one\n"), "Wrote it.")
    pane.submit("/compact")
    _wait_for_record(pane, "<local-command-stdout>")
    pane.wait_status("idle")
    pane.turn("Second request", write(repo / "second.txt", "two\n"), "Wrote that too.")
    pane.turn("Wrong turn")
    _rewind_one_turn(pane)
    pane.turn("Right turn")
    files = {"parent": pane.transcript}
    for name in ("cleared", "cleared-again"):
        _clear(pane)
        pane.turn(f"Now {name}")
        files[name] = pane.transcript
    files["fork"] = _fork(rig, repo, files["parent"], "After the fork")
    files["fork-of-cleared"] = _fork(rig, repo, files["cleared"], "After the fork")
    return {f"{FIXTURES}/{name}.jsonl": path for name, path in files.items()}


_DISCOUNTS = '''\
CODES = {"WELCOME": 10, "HALF": 50}


def discounted(cents, code):
    """The price after a discount code."""
    return cents - cents * CODES[code] // 100
'''
_DISCOUNT_TESTS = """\
import unittest

from discounts import discounted


class DiscountTest(unittest.TestCase):
    def test_a_code_takes_off_its_percentage(self):
        self.assertEqual(discounted(2000, "WELCOME"), 1800)

    def test_an_unknown_code_changes_nothing(self):
        self.assertEqual(discounted(2000, "NOPE"), 2000)
"""


def demo(rig, sandbox):
    repo, hold = sandbox.repo("shop", STARTING_FILES), Hold()
    tests = call("Bash", command="python3 -m unittest", description="Run the tests")
    rig.server.title = "Cart rounding and discount codes"
    pane = rig.start(repo)
    pane.until_prompt(
        "Fix the rounding bug in cart.py's total. Never touch the migrations.",
        ["I'll reproduce it first.", tests],
        read(repo / "cart.py"),
        ask(question("How should half a cent round?", "Half up", "Half to even", header="Rounding")),
        edit(repo / "cart.py", "int(sum(prices) * (1 + tax))", "int(sum(prices) * (1 + tax) + 0.5)"),
        tests,
        "`total` cut off fractions of a cent. It now rounds half up, and the tests pass.",
        showing="2. Half to even",
    )
    _press_until_answered(pane, "1")
    pane.wait_turn_end()
    pane.press("C-u")
    rig.on(
        "Add discount codes",
        write(repo / "discounts.py", _DISCOUNTS),
        write(repo / "test_discounts.py", _DISCOUNT_TESTS),
        tests,
        ["An unknown code raises `KeyError`. I'll make `discounted` return the full price for it.", hold],
    )
    pane.submit("Add discount codes")
    _interrupt(pane, hold)
    return {"sess/agents/claude/demo.jsonl": pane.transcript}


SCENARIOS = (edits, todos, conversation, lifecycle, demo)
