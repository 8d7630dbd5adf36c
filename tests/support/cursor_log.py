"""Cursor's records, built by hand. The real client needs an account, so none is recorded."""

import json
import re
from datetime import datetime, timedelta, timezone

ID = "7c1f0e52-3b7a-4d0c-9a41-5e2d8f6b1c90"
ENDED = {"type": "turn_ended", "status": "success"}


def prompt(words, at=None):
    at = at or datetime.now(timezone(timedelta(hours=-5)))
    stamp = f"{at:%A, %b} {at.day}, {at.year}, {at.hour % 12 or 12}:{at:%M %p} (UTC-5)"
    text = f"<timestamp>{stamp}</timestamp>\n<user_query>\n{words}\n</user_query>"
    return {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}


def says(words, *calls):
    return {"role": "assistant", "message": {"content": [{"type": "text", "text": words}, *calls]}}


def use(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


def place(sandbox, folder, records):
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder)[1:])
    path = sandbox.home / f".cursor/projects/{project}/agent-transcripts/{ID}/{ID}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
