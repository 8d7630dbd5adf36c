"""Good input for each target, for the fuzzer to start from."""

import json

from tests.fuzz.targets import STEP
from tests.support import cards, cursor_log
from tests.support.sandbox import PROJECT

_FIXTURES = PROJECT / "tests/fixtures"
_SCREENS = "screens.jsonl"
_RECORDS_PER_SEED = 12
_REPLY = """\
Fixed BUG-012 in `a.py`; **3 tests** pass. Depends on #12 and o/r#3.

What's left:
- [ ] the docs (yours)

Should I use (a) SQLite or (b) Redis? If you want, I can push now. I'll merge once CI passes."""
_WRITTEN = {
    "conversation": [
        STEP.join(
            [
                "UFix the parser, but never touch the migrations. Then add retries.",
                "$sed -i s/a/b/ a.py && pytest -q",
                f"R{_REPLY}",
                "Uok, option b. Leave the docs for later",
                "Y# Plan\n1. Write it\n2. Test it",
                "TWrite it\nTest it",
                "?Which colour",
                "CPrimary request: retries.\nNext step: test",
                "I",
            ]
        )
    ],
    "shell": [
        f'cd src && sed -i "s/a/b/" *.py; cat <<EOF > $(pwd)/b\nx\nEOF\npytest -q | tail{STEP}1 failed in 2s',
        f"nohup bash -c 'mv a{{1,2}} `ls`' 2>&1 & git -C . commit -m x && sess close{STEP}[main 0a1b2c3] x",
    ],
    "card": [
        cards.card("BUG-012", cards.PLAN, cards.block("Progress", "Steps 1-2 done. See GAP-003. Next: 3"))
    ],
    "doc": [
        '---\na: b\n---\n# Title\n\n[a](b.md#c "d") `e` <!-- f --> <a id="g">\n\n[h]: i\n\n```\nj\n```\n'
    ],
    "notes": [
        "- kind: finding\n  text: Typo\n  edit: {path: README.md, old: app, new: App}\n",
        '[{"kind": "commit", "text": "Fix", "paths": ["a.py"]}, {"kind": "relay", "text": "x", "to": "web"}]',
    ],
    "config": [
        'offline = true\n[cards]\ndir = "work"\n[lint]\nstale_days = 3\nrules = {A1 = "off"}\n'
        '[[relay.routes]]\nowner = "web"\npaths = ["web/**"]\n'
    ],
    "remote": ["git@example.com:o/r.git", "https://u:p@example.com:8443/o/r", "ssh://git@[::1]:22/o/r.git/"],
    "prose": [_REPLY, "fix: keep the redirect\n\nCloses BUG-012, BUG-013. Use password=hunter2 at a://u:p@h"],
}
_HOOK_EVENTS = (
    "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse Notification Stop StopFailure "
    "PreCompact SessionEnd BeforeAgent BeforeTool AfterAgent"
)
_PAYLOAD = {
    "session_id": "0a1b2c3d",
    "tool_name": "AskUserQuestion",
    "tool_input": {"command": "ls", "questions": [{"question": "Which?", "options": [{"label": "A"}]}]},
    "last_assistant_message": "Done.",
    "notification_type": "permission_prompt",
}


def _transcripts(agent):
    if agent == "cursor":  # It cannot be run, so nothing is recorded from it.
        edit = cursor_log.use("StrReplace", path="/app/a.py", old_string="1", new_string="2")
        records = cursor_log.prompt("Fix it"), cursor_log.says(_REPLY, edit), cursor_log.ENDED
        yield "".join(json.dumps(record) + "\n" for record in records)
    for path in sorted(set((_FIXTURES / agent).rglob("*.jsonl")) - {_FIXTURES / agent / _SCREENS}):
        lines = path.read_text().split("\n")
        for start in range(0, len(lines), _RECORDS_PER_SEED):
            yield "\n".join(lines[start : start + _RECORDS_PER_SEED]) + "\n"


def _screens(agent):
    for path in sorted(_FIXTURES.glob(f"{agent}*/{_SCREENS}")):
        for record in map(json.loads, filter(None, path.read_text().split("\n"))):
            yield record.get("screen") or "\n".join(record["lines"])


def _payloads(_):
    return (json.dumps({"hook_event_name": name, **_PAYLOAD}) for name in _HOOK_EVENTS.split())


def seeds(target):
    kind, _, agent = target.partition("-")
    if agent:
        return list({"transcript": _transcripts, "pane": _screens, "hook": _payloads}[kind](agent))
    return _WRITTEN.get(kind) or [
        path.read_text() for path in sorted(_FIXTURES.glob(f"formats/*/*{kind}.md"))
    ]
