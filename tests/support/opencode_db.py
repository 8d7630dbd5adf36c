"""A database with OpenCode's own session tables, filled from recorded rows."""

import json
import sqlite3

from tests.support.sandbox import PROJECT

FIXTURES = PROJECT / "tests/fixtures/opencode"


def recorded(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]


class OpenCodeDatabase:
    """It stays open, as the client keeps it. Each statement is committed at once."""

    def __init__(self, sandbox):
        self.path = sandbox.home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(self.path, isolation_level=None)
        self.execute, self.close = self._connection.execute, self._connection.close
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = OFF")
        for statement in recorded("schema"):
            self.execute(statement["sql"])

    def put(self, table, row):
        """Insert a row, or update it in place."""
        marks = ", ".join(f":{column}" for column in row)
        columns = ", ".join(row)
        update = f"ON CONFLICT (id) DO UPDATE SET ({columns}) = ({marks})"
        self.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks}) {update}", row)

    def load(self, name, folder=None):
        """Put in a fixture's rows, with `folder` for its project's. Returns the ids of its top sessions."""
        records = recorded(name)
        for record in records:
            row = json.dumps(record["row"]).replace("/home/dev/app", str(folder or "/home/dev/app"))
            self.put(record["table"], json.loads(row))
        sessions = [record["row"] for record in records if record["table"] == "session"]
        return [row["id"] for row in sessions if row["parent_id"] is None]
