"""`python -m tests.recorders.state FOLDER`: freeze the private state as this release writes it.

Run it once for each new format. What an earlier release recorded is never recorded again.
"""

import os
import sys
from contextlib import closing
from pathlib import Path

from sess.agents.hooks.state import hook_states
from sess.agents.install.plan import skill_pages
from sess.ledger.files.regions import scan
from sess.repo.github.transport import Account, pause
from tests.support.claude_log import ClaudeLog
from tests.support.closing import add_notes
from tests.support.frozen_state import (
    ACCOUNT,
    DIRTY,
    INSTALLED,
    KEY,
    LONG_ITEMS,
    RECORDED_IN,
    SESSION,
    V1,
    copy_state,
)
from tests.support.hooks import fire
from tests.support.integration import branch
from tests.support.namespaces import isolate
from tests.support.sandbox import SESS, Sandbox

PROGRAM = "/home/dev/.local/bin/sess"
QUESTION = {"question": "Which store?", "header": "Store", "options": [{"label": "SQLite"}, {"label": "S3"}]}


def finding(text, old, new):
    return {"kind": "finding", "text": text, "edit": {"path": "limits.py", "old": old, "new": new}}


def work(repo):
    """A person takes a carry, parks it again, and is then shown one more plan."""
    carry = {"SESSION-STATE/retry-uploads-00123456.md": (V1 / "carry.md").read_text()}
    repo.commit("Park the retries", {**carry, "upload.py": "pass\n", "limits.py": "TRIES = 1\nWAIT = 1\n"})
    repo.sess("resume", "retry-uploads")
    add_notes(
        repo,
        {"kind": "pending", "text": "Dropped again"},
        {"kind": "blocked", "text": "Load-test the proxy", "stream": "Ops", "owner": "platform"},
        {"kind": "decision", "text": "Cap the wait", "why": "Uploads hold a lock"},
        finding("Try three times", "TRIES = 1", "TRIES = 3"),
    )
    repo.sess("note", "--drop", "1")
    repo.write("upload.py", "retry()\n")
    repo.sess("close", "--yes", "-m", "Retry uploads")
    add_notes(repo, finding("Wait longer", "WAIT = 1", "WAIT = 5"))
    repo.write(*DIRTY)
    repo.sess("status")
    repo.sess("close", "--dry-run", "-m", "Wait between tries")


def send_events(repo):
    ask = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [QUESTION]}}
    fire(repo.sandbox, "PreToolUse", session_id="asking", cwd=repo.path, **ask)
    fire(repo.sandbox, "Stop", session_id="waiting", cwd=repo.path, last_assistant_message="WAITING: CI")


def close_a_branch(log):
    """A session stops its server, then commits, merges and prunes."""
    repo = log.repo
    repo.commit("Add a route", {".sess.toml": '[[relay.routes]]\nowner = "web"\npaths = ["web"]\n'})
    branch(repo, "landed", {"helper.py": "pass\n"})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge landed", "landed")
    repo.git("switch", "-qc", "feature")
    log.prompt("Add the limits").write("limits.py", "TRIES = 1\n").go_live()
    with (repo.path.parent / "server.log").open("w") as output:
        repo.sandbox.spawn("sleep", "600", env=log.env, stdout=output)
    log.background("npm run dev", output.name)
    log.reply("Added.").sess("close", "--yes", "--pick", "merge")


def hand_over(log):
    """It goes on, with more items than a region holds."""
    log.prompt("Go on").reply("Done.")
    add_notes(log, *({"kind": "pending", "text": text} for text in LONG_ITEMS))
    log.sess("note", "relay", "The limits have moved", "--to", "web")
    log.sess("handover")


def use_the_machine(log):
    sandbox = log.sandbox
    (log.config / "settings.json").write_text('{"hooks": {}}\n')
    sandbox.sess("setup", "--yes", "--agent", "claude", "--agent", "gemini")
    sandbox.sess("suggest", KEY, "SQLite, for one writer")
    event = {"session_id": log.id, "cwd": log.repo.path, "transcript_path": log.path}
    fire(sandbox, "UserPromptSubmit", prompt="Let's wrap up for today", **event)
    os.environ["SESS_STATE_DIR"] = str(sandbox.state)
    pause(Account(*ACCOUNT), "the rate limit is reached", 3600)


def record_person(repo, folder):
    work(repo)
    send_events(repo)
    freeze(repo, folder)
    os.environ["SESS_STATE_DIR"] = str(folder / "state")
    hook_states()  # Folded from the frozen log, so that state.db has its paths and offsets.


def record_session(repo, folder):
    log = ClaudeLog(repo, SESSION)
    close_a_branch(log)
    hand_over(log)
    use_the_machine(log)
    handover = repo.read("HANDOVER.md")
    moved = handover.replace(str(repo.path), RECORDED_IN)
    whole = repo.sandbox.state / f"sessions/claude-{SESSION}/handover.json"
    whole.write_text(whole.read_text().replace(*(scan(text).regions[0].stamp for text in (handover, moved))))
    freeze(repo, folder)
    (folder / "cut-handover.md").write_text(moved)
    for name, path in INSTALLED.items():
        text = (repo.sandbox.home / path).read_text()
        (folder / name).write_text(text.replace(str(SESS), PROGRAM))
    (folder / "skill.md").write_bytes(skill_pages(PROGRAM)["sess-status"])  # Its checksum covers the path.


def freeze(repo, folder):
    (folder / "state").mkdir(parents=True)
    copy_state(repo.sandbox.state, folder / "state", str(repo.path), RECORDED_IN)
    (folder / "history.fast-export").write_text(repo.git("fast-export", "--all") + "\n")


if __name__ == "__main__":
    isolate()
    for record, name in ((record_person, "."), (record_session, "session")):
        with closing(Sandbox()) as sandbox:
            record(sandbox.repo(), Path(sys.argv[1], name).resolve())
