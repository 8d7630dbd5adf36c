"""The real Copilot CLI on a scripted chat completions API, headless or in the sandbox's tmux.

copilot.on("fix it", bash("make test"), "Fixed.")
pane = copilot.start(repo)
pane.turn("fix it")
"""

import json
import sys
from pathlib import Path

from tests.support.model_server import Fail, Say, call
from tests.support.opencode_rig import SUMMARY, ChatApi
from tests.support.sandbox import CLIENT_PACKAGES, missing
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

AT_REST = "/ commands"
# The program unpacks 235 MB on its first start, so all sandboxes share one copy.
_UNPACKED = Path(sys.prefix) / "copilot"


def bash(command, **options):
    return call("bash", command=command, description="Run a command", **options)


def background(command):
    return bash(command, mode="async")


def write(path, content):
    return call("create", path=str(path), file_text=content)


def edit(path, old, new):
    return call("edit", path=str(path), old_str=old, new_str=new)


def patch(text):
    return call("apply_patch", input=text)


def sql(query):
    return call("sql", description="Track the work", query=query)


def question(text, *labels, multi=False):
    if multi:
        return {"type": "array", "title": text, "items": {"type": "string", "enum": list(labels)}}
    return (
        {"type": "string", "title": text, "enum": list(labels)}
        if labels
        else {"type": "string", "title": text}
    )


def ask(*questions):
    """A form with one field for each question."""
    fields = {f"field{number}": field for number, field in enumerate(questions, 1)}
    if len(questions) > 1:
        return call("ask_user", message="I need some details.", requestedSchema={"properties": fields})
    fields["field1"] = questions[0] | {"title": "Choice"}
    return call("ask_user", message=questions[0]["title"], requestedSchema={"properties": fields})


def rate_limit():
    return Fail(429, "rate_limit_error", "Rate limit reached")


class CopilotApi(ChatApi):
    def steps_for(self, messages, request):
        if "<overview>" in "".join(messages[-1].texts):
            return [Say(f"<overview>{SUMMARY}</overview>")]
        return super().steps_for(messages, request)


class CopilotRig:
    """`settings` and `env` may be changed until a client starts."""

    def __init__(self, sandbox):
        program = CLIENT_PACKAGES / "@github/copilot/npm-loader.js"
        sandbox.require("node")
        if not program.exists():
            missing("Copilot CLI")
        self.sandbox, self.binary, self.folder = sandbox, sandbox.bin / "copilot", sandbox.home / ".copilot"
        if not self.binary.is_symlink():
            self.binary.symlink_to(program)
        self.server = CopilotApi()
        self.on, self.results = self.server.on, self.server.results
        self.settings = {"defaultPermissionMode": "allow-all", "showTipsOnStartup": False, "banner": "never"}
        self.env = {"COPILOT_PROVIDER_BASE_URL": f"{self.server.url}/v1", "COPILOT_PKG_CACHE_HOME": _UNPACKED}

    def headless(self, repo, prompt, *arguments):
        self.prepare(repo)
        command = self.binary, "-p", prompt, "--allow-all", *arguments
        return self.sandbox.run(*command, cwd=repo.path, env=self.env)

    def start(self, repo, *arguments, **window):
        """The client in a new tmux session, ready for a prompt. `window` takes a name, width and height."""
        self.prepare(repo)
        known = set(self.folder.glob("session-state/*/inuse.*.hold"))
        opened = self.sandbox.tmux.open(self.binary, *arguments, cwd=repo.path, env=self.env, **window)
        opened.wait_for(AT_REST)
        (lock,) = wait_for(lambda: set(self.folder.glob("session-state/*/inuse.*.hold")) - known, "its lock")
        return CopilotPane(self, opened, lock.parent)

    def prepare(self, repo):
        """Answer the first-run dialogs in advance."""
        self.folder.mkdir(exist_ok=True)
        (self.folder / "settings.json").write_text(json.dumps(self.settings))
        (self.folder / "config.json").write_text(json.dumps({"trustedFolders": [str(repo.path)]}))

    def transcripts(self):
        return sorted(self.folder.glob("session-state/*/events.jsonl"), key=lambda path: path.stat().st_mtime)

    def close(self):
        self.server.close()


class CopilotPane(Pane):
    def __init__(self, rig, pane, folder):
        super().__init__(pane.tmux, pane.id, pane.pid)
        self.rig, self.session_id, self.transcript = rig, folder.name, folder / "events.jsonl"

    def records(self):
        lines = self.transcript.read_bytes().split(b"\n")[:-1] if self.transcript.exists() else []
        return [json.loads(line) for line in lines]

    def wait_record(self, kind, after=0):
        wait_for(
            lambda: any(record["type"] == kind for record in self.records()[after:]),
            kind,
            explain=self.screen,
        )

    def submit(self, text):
        """Enter a prompt or a command, and wait for nothing more."""
        self.paste(text)
        self.wait_for(f"❯ {text[:20]}")
        self.press("Enter")

    def turn(self, prompt, *replies):
        """Enter a prompt, scripted with `replies` if there are any, and wait until its turn has ended."""
        if replies:
            self.rig.on(prompt, *replies)
        before = len(self.records())
        self.submit(prompt)
        self.wait_turn_end(before)

    def until_prompt(self, prompt, *replies, showing):
        """Enter a prompt and wait for the question or permission prompt that it leads to."""
        if replies:
            self.rig.on(prompt, *replies)
        self.submit(prompt)
        self.wait_for(showing)

    def wait_turn_end(self, records_before=0):
        def has_ended():
            ended = False
            for record in self.records()[records_before:]:
                if record["type"] in ("session.error", "abort"):
                    ended = True
                elif record["type"] == "assistant.message" and "agentId" not in record:
                    ended = not record["data"].get("toolRequests")
            return ended

        wait_for(has_ended, "the turn end", explain=self.screen)

    def compact(self):
        before = len(self.records())
        self.submit("/compact")
        self.wait_record("session.compaction_complete", before)
