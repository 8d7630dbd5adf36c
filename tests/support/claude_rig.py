"""The real Claude Code on a scripted Messages API, headless or in the sandbox's tmux.

claude.on("fix it", bash("make test"), "Fixed.")
pane = claude.start(repo)
pane.turn("fix it")
"""

import json
import uuid

from tests.support.model_server import Call, Fail, Hold, Message, ModelServer, Say, Think, call
from tests.support.sandbox import CLIENT_PACKAGES, DUMMY_KEY, missing
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

TITLE = "Scripted title"
SUMMARY = "1. Primary request: a scripted summary."
_INPUT_BOX = "❯\N{NO-BREAK SPACE}"


def bash(command, **options):
    return call("Bash", command=command, description="Run a command", **options)


def background(command):
    return bash(command, run_in_background=True)


def rate_limit():
    return Fail(429, "rate_limit_error")


def read(path):
    return call("Read", file_path=str(path))


def write(path, content):
    return call("Write", file_path=str(path), content=content)


def edit(path, old, new):
    return call("Edit", file_path=str(path), old_string=old, new_string=new)


def question(text, *labels, header="Choice", multi=False):
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": text, "header": header, "multiSelect": multi, "options": options}


def ask(*questions):
    return call("AskUserQuestion", questions=list(questions))


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _texts(message):
    return [block["text"] for block in _blocks(message) if block["type"] == "text"]


def _spoken(message):
    """Without the client's own reminders, in which a short phrase would be found by chance."""
    texts = [text for text in _texts(message) if not text.startswith("<system-reminder>")]
    return Message(message["role"] == "assistant", texts)


def tool_results(request):
    """The text of each tool result in a request, oldest first."""
    blocks = [block for message in request.body.get("messages", []) for block in _blocks(message)]
    return ["\n".join(_texts(block)) for block in blocks if block["type"] == "tool_result"]


def _stream_of(step):
    """A content block as it opens, and the deltas that fill it."""
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": step.name, "input": {}}
        return block, [{"type": "input_json_delta", "partial_json": json.dumps(step.input)}]
    if isinstance(step, Think):
        signature = {"type": "signature_delta", "signature": "c2lnbmVk"}
        thought = {"type": "thinking_delta", "thinking": step.text}
        return {"type": "thinking", "thinking": ""}, [thought, signature]
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": step.text}]


class MessagesApi(ModelServer):
    tool_results = staticmethod(tool_results)
    context_tokens = 20_000
    title = TITLE

    def respond(self, request, exchange):
        if "count_tokens" in request.path:
            return exchange.send_json({"input_tokens": 100})
        if not request.path.startswith("/v1/messages"):
            return exchange.send_json({}, 404)
        steps = self._steps(request)
        if isinstance(failure := steps[0], Fail):
            error = {"type": failure.kind, "message": failure.message}
            return exchange.send_json({"type": "error", "error": error}, failure.status)
        return self._stream(steps, request.body.get("model"), exchange)

    def _steps(self, request):
        messages = request.body["messages"]
        if not request.body.get("tools"):
            return [Say(json.dumps({"title": self.title}))]
        last = "\n".join(_texts([message for message in messages if message["role"] == "user"][-1]))
        if "TEXT ONLY" in last and "<summary>" in last:
            return [Say(f"<summary>{SUMMARY}</summary>")]
        return self.steps_for([_spoken(each) for each in messages if each["role"] != "system"], request)

    def _stream(self, steps, model, exchange):
        def send(kind, **fields):
            exchange.send_event({"type": kind, **fields}, kind)

        usage = {"input_tokens": 10, "cache_read_input_tokens": self.context_tokens, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant"}
        exchange.begin_stream()
        send("message_start", message={**message, "model": model, "content": [], "usage": usage})
        index = 0
        for step in steps:
            if isinstance(step, Hold):
                step.block()
                continue
            block, deltas = _stream_of(step)
            send("content_block_start", index=index, content_block=block)
            for delta in deltas:
                send("content_block_delta", index=index, delta=delta)
            send("content_block_stop", index=index)
            index += 1
        reason = "tool_use" if any(isinstance(step, Call) for step in steps) else "end_turn"
        send("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 40})
        send("message_stop")


class ClaudeRig:
    """`allow`, `settings` and `env` may be changed until a client starts."""

    def __init__(self, sandbox):
        binaries = sorted(CLIENT_PACKAGES.glob("@anthropic-ai/claude-code-*/claude"))
        if not binaries:
            missing("Claude Code")
        self.sandbox, self.binary, self.folder = sandbox, sandbox.bin / "claude", sandbox.home / ".claude"
        if not self.binary.is_symlink():
            self.binary.symlink_to(binaries[0])
        self.server = MessagesApi()
        self.on, self.results = self.server.on, self.server.results
        self.allow = ["Bash", "Edit", "Write", "Read", "NotebookEdit", "Monitor"]
        self.settings = {}
        self.env = {
            "ANTHROPIC_BASE_URL": self.server.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_TMPDIR": sandbox.env["TMPDIR"],
        }

    def headless(self, repo, prompt, *arguments):
        self.prepare(repo)
        return self.sandbox.run(self.binary, "-p", prompt, *arguments, cwd=repo.path, env=self.env)

    def start(self, repo, *arguments, **window):
        """The client in a new tmux session, ready for a prompt. `window` takes a name, width and height."""
        self.prepare(repo)
        opened = self.sandbox.tmux.open(self.binary, *arguments, cwd=repo.path, env=self.env, **window)
        pane = ClaudePane(self, opened)
        pane.wait_for(_INPUT_BOX)
        wait_for(lambda: pane.status, "the session register", explain=pane.screen)
        return pane

    def prepare(self, repo):
        """Answer the first-run dialogs in advance, keeping what the files already hold."""
        self.folder.mkdir(exist_ok=True)
        config = self._load(".claude.json")
        config |= {"hasCompletedOnboarding": True, "hasSeenAutoDefaultNudge": True}
        config["customApiKeyResponses"] = {"approved": [DUMMY_KEY[-20:]], "rejected": []}
        config.setdefault("projects", {}).setdefault(str(repo.path), {})["hasTrustDialogAccepted"] = True
        self._save(".claude.json", config)
        permissions = {"defaultMode": "default", "allow": self.allow}
        self._save(
            "settings.json", self._load("settings.json") | {"permissions": permissions} | self.settings
        )

    def _load(self, name):
        path = self.folder / name
        return json.loads(path.read_text()) if path.exists() else {}

    def _save(self, name, value):
        draft = self.folder / f"{name}.draft"
        draft.write_text(json.dumps(value, indent=2) + "\n")
        draft.replace(self.folder / name)

    def transcripts(self):
        return sorted(self.folder.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_mtime)

    def close(self):
        self.server.close()


class ClaudePane(Pane):
    """A pane whose process is the client."""

    def __init__(self, rig, pane):
        super().__init__(pane.tmux, pane.id, pane.pid)
        self.rig = rig

    @property
    def registry(self):
        try:
            return json.loads((self.rig.folder / f"sessions/{self.pid}.json").read_text())
        except (OSError, ValueError):
            return {}

    @property
    def session_id(self):
        return self.registry.get("sessionId")

    @property
    def status(self):
        return self.registry.get("status")

    @property
    def transcript(self):
        return next(self.rig.folder.glob(f"projects/*/{self.session_id}.jsonl"), None)

    def records(self):
        lines = path.read_bytes().split(b"\n")[:-1] if (path := self.transcript) else []
        return [json.loads(line) for line in lines]

    def wait_status(self, *statuses):
        wait_for(lambda: self.status in statuses, f"the status {statuses}", explain=self.screen)

    def submit(self, text):
        """Enter a prompt or a command, and wait for nothing more."""
        self.paste(text)
        wait_for(lambda: self._cursor_column() > 2, "the text in the input box", explain=self.screen)
        self.press("Enter")

    def turn(self, prompt, *replies):
        """Enter a prompt, scripted with `replies` if there are any, and wait until its turn has ended."""
        if replies:
            self.rig.on(prompt, *replies)
        ended = self.turns_ended()
        self.submit(prompt)
        self.wait_turn_end(ended)

    def until_prompt(self, prompt, *replies, showing):
        """Enter a prompt and wait for the question, plan or permission prompt that it leads to."""
        if replies:
            self.rig.on(prompt, *replies)
        self.submit(prompt)
        self.wait_status("waiting")
        self.wait_for(showing)

    def compact(self):
        self.submit("/compact")
        self.wait_for("Compacted")
        self.wait_status("idle")

    def turns_ended(self):
        return sum(r.get("subtype") == "turn_duration" or "apiErrorStatus" in r for r in self.records())

    def wait_turn_end(self, ended_before=0):
        wait_for(lambda: self.turns_ended() > ended_before, "the turn end", explain=self.screen)
        self.wait_status("idle", "shell")

    def _cursor_column(self):
        return int(self.tmux("display", "-p", "-t", self.id, "#{cursor_x}"))
