"""Writing a Claude Code session step by step, in the shapes that the real client records."""

import difflib
import json
import shlex
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from sess.agents.claude.client import slug
from sess.base import processes

VERSION = "2.1.358"
_ERRORS = {400: "billing_error", 401: "authentication_failed", 429: "rate_limit"}
_REFUSED = "The user doesn't want to proceed with this tool use."


def _patch(old, new):
    old_lines, new_lines = old.splitlines(), new.splitlines()
    hunks = []
    for line in list(difflib.unified_diff(old_lines, new_lines, lineterm=""))[2:]:
        if line.startswith("@@"):
            hunks.append({"oldStart": int(line.split()[1][1:].split(",")[0]), "lines": []})
        else:
            hunks[-1]["lines"].append(line)
    return hunks


class ClaudeLog:
    """Each step is stamped with the current time, or with `at` once a test sets it."""

    def __init__(self, repo, session_id=None, name=None):
        self.repo, self.sandbox = repo, repo.sandbox
        self.id = session_id or str(uuid.uuid4())
        self.name = name
        self.config = Path(self.sandbox.env["CLAUDE_CONFIG_DIR"])
        self.path = self.config / "projects" / slug(repo.path) / f"{self.id}.jsonl"
        self.at = None
        self.tokens = 21_000
        self.process = None
        self.last = None  # The uuid that the next record hangs from.
        self._first_id = self.id
        self._parents_of_prompts = []
        if name:
            self.append({"type": "custom-title", "customTitle": name, "sessionId": self.id})

    @property
    def env(self):
        pid = {"CLAUDE_PID": str(self.process.pid)} if self.process else {}
        return {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id, **pid}

    def append(self, record):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return self

    def _stamp(self):
        return datetime.fromtimestamp(self.at or time.time(), UTC).isoformat().replace("+00:00", "Z")

    def record(self, kind, **fields):
        parent, self.last = self.last, str(uuid.uuid4())
        head = self.repo.path / ".git/HEAD"
        branch = head.read_text().strip().partition("refs/heads/")[2] if head.is_file() else ""
        return self.append(
            {"parentUuid": parent, "isSidechain": False, "type": kind, **fields}
            | {"uuid": self.last, "timestamp": self._stamp(), "cwd": str(self.repo.path)}
            | {"sessionId": self.id, "version": VERSION, "gitBranch": branch or "HEAD"}
        )

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def _assistant(self, block, stop):
        usage = {"input_tokens": 0, "cache_read_input_tokens": self.tokens, "output_tokens": 40}
        message = {
            "type": "message",
            "role": "assistant",
            "content": [block],
            "stop_reason": stop,
            "usage": usage,
        }
        return self.record("assistant", message=message, session_id=self._first_id)

    def prompt(self, text):
        self._parents_of_prompts.append(self.last)
        return self.user(text, origin={"kind": "human"}, promptSource="typed")

    def mid_turn(self, text):
        attachment = {"type": "queued_command", "prompt": text, "commandMode": "prompt"}
        return self.record("attachment", attachment=attachment)

    def say(self, text):
        return self._assistant({"type": "text", "text": text}, "tool_use")

    def reply(self, text):
        return self._assistant({"type": "text", "text": text}, "end_turn").record(
            "system", subtype="turn_duration"
        )

    def call(self, tool, *, permitted=False, **given):
        """Open a call and return its id. Left unpermitted, it is what a permission prompt looks like."""
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        self._assistant({"type": "tool_use", "id": call_id, "name": tool, "input": given}, "tool_use")
        if permitted:
            self.append(
                {"type": "call-started", "timestamp": self._stamp(), "toolUseId": call_id, "name": tool}
            )
        return call_id

    def result(self, call_id, content="", result=None, *, error=False, **fields):
        block = {"tool_use_id": call_id, "type": "tool_result", "content": content, "is_error": error}
        return self.user([block], toolUseResult=f"Error: {content}" if error else result, **fields)

    def deny(self, call_id, feedback=None):
        said = {"userFeedback": feedback} if feedback else {}
        return self.result(call_id, _REFUSED, error=True, toolDenialKind="user-rejected", **said)

    def _change(self, call_id, path, original, content, /, **result):
        self.repo.write(path, content)
        patch = [] if original is None else _patch(original, content)
        kept = original if original is not None and len(original) <= 10_000 else None
        facts = {"filePath": str(self.repo / path), "originalFile": kept, "structuredPatch": patch}
        return self.result(call_id, "Done.", facts | result)

    def write(self, path, content):
        original = self.repo.read(path) if (self.repo / path).exists() else None
        call_id = self.call("Write", file_path=str(self.repo / path), content=content)
        kind = "create" if original is None else "update"
        return self._change(call_id, path, original, content, type=kind, content=content)

    def edit(self, path, old, new):
        original = self.repo.read(path)
        assert old in original
        call_id = self.call("Edit", file_path=str(self.repo / path), old_string=old, new_string=new)
        return self._change(
            call_id, path, original, original.replace(old, new, 1), oldString=old, newString=new
        )

    def _shell_result(self, call_id, output, code):
        if code:
            return self.result(call_id, f"Exit code {code}\n{output}", error=True)
        return self.result(call_id, output, {"stdout": output, "stderr": "", "interrupted": False})

    def bash(self, command, output="", code=0, run=False):
        call_id = self.call("Bash", permitted=True, command=command)
        if run:
            done = self.sandbox.run("bash", "-c", command, cwd=self.repo.path, env=self.env)
            output, code = done.out + done.err, done.code
        return self._shell_result(call_id, output, code)

    def sess(self, *arguments, **options):
        """Run `sess` as the session's own shell call, which is open in the transcript meanwhile."""
        call_id = self.call("Bash", permitted=True, command=shlex.join(["sess", *map(str, arguments)]))
        done = self.repo.sess(*arguments, **{**options, "env": {**self.env, **(options.get("env") or {})}})
        self._shell_result(call_id, done.out + done.err, done.code)
        return done

    def ask(self, question, options, answer=None):
        choices = [{"label": label, "description": ""} for label in options]
        questions = [{"question": question, "header": "Choice", "multiSelect": False, "options": choices}]
        call_id = self.call("AskUserQuestion", questions=questions)
        if answer is not None:
            self.result(call_id, "Answered.", {"questions": questions, "answers": {question: answer}})
        return self

    def plan(self, text, approved=None, feedback=None):
        call_id = self.call("ExitPlanMode", plan=text)
        if approved is None:
            return self
        return self.result(call_id, "Approved.", {"plan": text}) if approved else self.deny(call_id, feedback)

    def todos(self, todos):
        """Statuses as the client or as `sess` spells them."""
        spelling = {"in-progress": "in_progress", "done": "completed"}
        listed = [{"content": text, "status": spelling.get(status, status)} for text, status in todos]
        return self.result(self.call("TodoWrite", todos=listed), "Saved.", {"newTodos": listed})

    def interrupt(self):
        return self.user([{"type": "text", "text": "[Request interrupted by user]"}])

    def fail(self, status):
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": f"API Error: {status}"}]}
        error = _ERRORS.get(status, "server_error")
        return self.record(
            "assistant", message=message, error=error, isApiErrorMessage=True, apiErrorStatus=status
        )

    def compact(self, summary="The work so far."):
        self.last = None
        self.record(
            "system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "postTokens": 3000}
        )
        return self.user(summary, isCompactSummary=True)

    def rewind(self):
        """Take back the last prompt. It shows only with the next one."""
        self.last = self._parents_of_prompts.pop()
        return self

    def clear(self):
        """The session that takes over this one's process."""
        successor = ClaudeLog(self.repo, name=self.name)
        successor._first_id, successor.process, self.process = self._first_id, self.process, None
        successor.user("<command-name>/clear</command-name>")
        return successor.go_live() if successor.process else successor

    def background(self, command, output=None):
        """Record a background job and return its id. Nothing is started."""
        job = f"b{uuid.uuid4().hex[:8]}"
        result = {"stdout": "", "backgroundTaskId": job, "backgroundOutputPath": output and str(output)}
        self.result(
            self.call("Bash", permitted=True, command=command, run_in_background=True), "Running.", result
        )
        return job

    def finish_job(self, job, status="completed"):
        notice = (
            f"<task-notification>\n<task-id>{job}</task-id>\n<status>{status}</status>\n</task-notification>"
        )
        return self.append(
            {"type": "queue-operation", "operation": "enqueue", "timestamp": self._stamp(), "content": notice}
        )

    def subagent(self):
        """A log whose steps go to a new subagent's transcript."""
        helper = ClaudeLog(self.repo, self.id)
        helper.path = self.path.with_suffix("") / "subagents" / f"agent-a{uuid.uuid4().hex[:16]}.jsonl"
        return helper

    def go_live(self, status="idle", waiting_for=None, **fields):
        """A real process and its registry entry. Call it again to change the status."""
        self.process = self.process or self.sandbox.spawn("sleep", "3600", cwd=self.repo.path)
        pid, now = self.process.pid, int((self.at or time.time()) * 1000)
        entry = {
            "pid": pid,
            "sessionId": self.id,
            "cwd": str(self.repo.path),
            "version": VERSION,
            "startedAt": int(time.time() * 1000),
            "procStart": processes.process(pid).birth,
            "kind": "interactive",
            "entrypoint": "cli",
            "name": self.name or f"app-{self.id[:2]}",
            "status": status,
            "waitingFor": waiting_for,
            "updatedAt": now,
            "statusUpdatedAt": now,
            **fields,
        }
        self.entry = self.config / "sessions" / f"{pid}.json"
        self.entry.parent.mkdir(parents=True, exist_ok=True)
        self.entry.write_text(json.dumps({key: value for key, value in entry.items() if value is not None}))
        return self

    def crash(self):
        """As after `kill -9`: the process is gone and its registry entry stays."""
        self.process.kill()
        self.process.wait()
        self.process = None
        return self
