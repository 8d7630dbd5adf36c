"""The recorded session that `sess demo` plays back."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sess.agents.claude.client import slug
from sess.agents.records import moment

RECORDING = Path(__file__).with_name("claude") / "demo.jsonl"
_RECORDED_IN = "/home/dev/shop"

# The project as it was committed before the session began.
STARTING_FILES = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# shop\n\nA small shop. Run the tests with `python3 -m unittest`.\n",
    "cart.py": '''\
def total(prices, tax=0.0):
    """The amount to charge, in cents."""
    return int(sum(prices) * (1 + tax))
''',
    "test_cart.py": """\
import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_tax_is_rounded(self):
        self.assertEqual(total([999], tax=0.2), 1199)
""",
    "migrations/0001_orders.sql": "create table orders (id integer primary key, total integer not null);\n",
}


def _redo(result: Any) -> None:
    """Make the change that a file tool's result records."""
    if isinstance(result, dict) and "filePath" in result:
        path = Path(result["filePath"])
        if "content" in result:
            path.write_text(result["content"])
        else:
            path.write_text(path.read_text().replace(result["oldString"], result["newString"], 1))


def replay_demo(config: Path, repo: Path) -> dict[str, str]:
    """Redo its edits in `repo`, which holds `STARTING_FILES`, and file it under `config` as just ended.

    Returns the variables that make `sess` look for it there.
    """
    recorded = RECORDING.read_text(encoding="utf-8").replace(_RECORDED_IN, json.dumps(str(repo))[1:-1])
    records = [json.loads(line) for line in recorded.split("\n") if line]
    for record in records:
        _redo(record.get("toolUseResult"))
    timed = [record for record in records if "timestamp" in record]
    delay = time.time() - max(moment(record["timestamp"]) for record in timed)
    for record in timed:
        record["timestamp"] = datetime.fromtimestamp(moment(record["timestamp"]) + delay, UTC).isoformat()
    transcript = config / "projects" / slug(repo) / f"{timed[-1]['sessionId']}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
    return {"CLAUDE_CONFIG_DIR": str(config)}
