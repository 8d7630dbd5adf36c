"""Sessions that leave work behind, and those that take it."""

import json

from tests.support.claude_log import ClaudeLog

RULE = "Never touch the migrations."
NOTES = [
    {"kind": "pending", "text": "Add jitter to the backoff"},
    {"kind": "blocked", "text": "Raise the proxy timeout", "owner": "platform"},
    {"kind": "decision", "text": "Retry in the client", "why": "The queue cannot see timeouts"},
    {"kind": "watch-out", "text": "The staging bucket is shared"},
]
BY_HAND = """\
# Carry — login

**Anchor:** the login form

**Read first:** `src/login.py`, then docs/work/BUG-007.md

**State:** half built

**Next step:** Validate the email field

**Watch-outs:** sessions expire
"""


def working(repo, request="Add retries to the uploader", path="upload.py"):
    log = ClaudeLog(repo).go_live().prompt(f"{request}. {RULE}").write(path, "retries = 3\n")
    log.sess("note", "--from", "-", stdin=json.dumps(NOTES))
    return log


def handed_over(repo, **options):
    log = working(repo, **options)
    log.label = log.sess("handover", "--json").json["label"]
    return log.reply("The handover is written.")


def parked(repo):
    log = working(repo)
    log.sess("close", "--park", "--yes")
    return log.reply("Parked.")


def taker(repo):
    return ClaudeLog(repo).go_live().prompt("sess resume")


def carries(repo):
    return sorted(path.name for path in (repo / "SESSION-STATE").glob("*"))


def open_items(log):
    items = log.sess("status", "--view", "open", "--json").json["items"]
    return {item["text"]: item for item in items if item["workstream"] != "Repository"}
