"""The real OpenCode on a scripted chat completions API, headless or in the sandbox's tmux.

opencode.on("fix it", bash("make test"), "Fixed.")
pane = opencode.start(repo)
pane.turn("fix it")
"""

import json
import sqlite3
import uuid
from contextlib import closing

from tests.support.model_server import Call, Fail, Hold, Message, ModelServer, Say, Think, call
from tests.support.sandbox import CLIENT_PACKAGES, DUMMY_KEY, missing
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

SUMMARY = "A scripted summary."
TITLE = "A scripted title"
BOX_BOTTOM = "╹▀▀▀"
BUSY = "esc interrupt"
# With this lock file and a node_modules folder, the client does not fetch its plugin package at start.
_LOCK_FILE = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}


def bash(command, **options):
    return call("bash", command=command, description="Run a command", **options)


def background(command):
    """The client has no background option, so the model has to use the shell's."""
    return bash(f"({command}) > /dev/null 2>&1 &")


def write(path, content):
    return call("write", filePath=str(path), content=content)


def edit(path, old, new):
    return call("edit", filePath=str(path), oldString=old, newString=new)


def patch(*lines):
    """The client offers this tool in place of `edit` and `write` to the model `gpt-5`."""
    return call("apply_patch", patchText="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def delegate(prompt, **options):
    return call("task", description="Do a part", prompt=prompt, subagent_type="general", **options)


def question(text, *labels, header="Choice", multi=False):
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": text, "header": header, "multiple": multi, "options": options}


def ask(*questions):
    return call("question", questions=list(questions))


def rate_limit():
    return Fail(429, "rate_limit_error", "Rate limit reached")


def _texts(message):
    content = message.get("content") or ""
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


def tool_results(request):
    """The text of each tool result in a request, oldest first."""
    return ["".join(_texts(message)) for message in request.body["messages"] if message["role"] == "tool"]


def _spoken(message):
    return Message(message["role"] == "assistant", _texts(message) if message["role"] == "user" else [])


def _delta(step, index):
    if isinstance(step, Call):
        function = {"name": step.name, "arguments": json.dumps(step.input)}
        call_id = f"call_{uuid.uuid4().hex[:12]}"
        return {"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": function}]}
    return {"reasoning_content" if isinstance(step, Think) else "content": step.text}


class ChatApi(ModelServer):
    tool_results = staticmethod(tool_results)
    context_tokens = 20_000

    def respond(self, request, exchange):
        messages = request.body["messages"]
        if request.body.get("tools"):
            steps = self.steps_for([_spoken(message) for message in messages], request)
        elif "title generator" in str(messages[0]):
            steps = [Say(TITLE)]
        else:
            steps, self.context_tokens = [Say(SUMMARY)], ChatApi.context_tokens
        failure = steps[0]
        if isinstance(failure, Fail):
            error = {"error": {"type": failure.kind, "message": failure.message}}
            return exchange.send_json(error, failure.status, {"retry-after-ms": 1})
        exchange.begin_stream()
        for index, step in enumerate(steps):
            if isinstance(step, Hold):
                step.block()
            else:
                exchange.send_event({"choices": [{"index": 0, "delta": _delta(step, index)}]})
        reason = "tool_calls" if any(isinstance(step, Call) for step in steps) else "stop"
        tokens = self.context_tokens if request.body.get("tools") else 1000
        usage = {"prompt_tokens": tokens, "completion_tokens": 40, "total_tokens": tokens + 40}
        return exchange.send_event(
            {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
        )


def _program():
    """The package's own install script, which is not run, would link this binary."""
    binaries = sorted(CLIENT_PACKAGES.glob("opencode-*/bin/opencode"), key=lambda path: len(str(path)))
    return binaries[0] if binaries else missing("OpenCode")


class OpenCodeRig:
    """`settings` and `env` may be changed until a client starts."""

    def __init__(self, sandbox):
        self.sandbox, self.binary = sandbox, sandbox.bin / "opencode"
        self.folder = sandbox.home / ".config/opencode"
        self.database = sandbox.home / ".local/share/opencode/opencode.db"
        if not self.binary.is_symlink():
            self.binary.symlink_to(_program())
        self.server = ChatApi()
        self.on, self.results = self.server.on, self.server.results
        self.settings = {"permission": {"external_directory": "allow"}}
        self.env = {}

    def headless(self, repo, prompt, *arguments):
        self.prepare(repo)
        return self.sandbox.run(self.binary, "run", *arguments, prompt, cwd=repo.path, env=self.env)

    def start(self, repo, *arguments, **window):
        """The client in a new tmux session, ready for a prompt. `window` takes a name, width and height."""
        self.prepare(repo)
        opened = self.sandbox.tmux.open(self.binary, *arguments, cwd=repo.path, env=self.env, **window)
        pane = OpenCodePane(self, opened)
        pane.wait_for("Scripted")
        return pane

    def prepare(self, repo):
        provider = {
            "name": "Scripted",
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.server.url}/v1", "apiKey": DUMMY_KEY},
            "models": {name: {"limit": {"context": 200_000, "output": 8000}} for name in ("model", "gpt-5")},
        }
        settings = {
            "share": "disabled",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "model": "scripted/model",
        }
        (self.folder / "node_modules").mkdir(parents=True, exist_ok=True)
        (self.folder / "package-lock.json").write_text(json.dumps(_LOCK_FILE))
        (self.folder / "opencode.json").write_text(json.dumps(settings | self.settings))

    def query(self, statement, *values):
        if not self.database.exists():
            return []
        with closing(sqlite3.connect(f"file:{self.database}?mode=ro", uri=True)) as database:
            return database.execute(statement, values).fetchall()

    def session_ids(self):
        return [row[0] for row in self.query("SELECT id FROM session WHERE parent_id IS NULL ORDER BY rowid")]

    def messages(self, session_id):
        rows = self.query("SELECT data FROM message WHERE session_id = ? ORDER BY id", session_id)
        return [json.loads(row[0]) for row in rows]

    def close(self):
        self.server.close()


class OpenCodePane(Pane):
    def __init__(self, rig, pane):
        super().__init__(pane.tmux, pane.id, pane.pid)
        self.rig = rig
        self.session_id = None  # A session begins with its first prompt.

    def submit(self, text):
        """Enter a prompt, and wait until it is on record."""
        known, before = self.rig.session_ids(), len(self.rig.messages(self.session_id))
        self.wait_for(BOX_BOTTOM)
        empty = self.screen()
        self.paste(text)
        wait_for(
            lambda: text[:20] in self.screen() and self.screen() != empty, "the text", explain=self.screen
        )
        self.press("Enter")
        if self.session_id is None:
            (self.session_id,) = wait_for(
                lambda: set(self.rig.session_ids()) - set(known), "the session", explain=self.screen
            )
        wait_for(lambda: len(self.rig.messages(self.session_id)) > before, "the prompt", explain=self.screen)

    def turn(self, prompt, *replies):
        """Enter a prompt, scripted with `replies` if there are any, and wait until its turn has ended."""
        if replies:
            self.rig.on(prompt, *replies)
        self.submit(prompt)
        self.wait_turn_end()

    def until_prompt(self, prompt, *replies, showing):
        """Enter a prompt and wait for the question or permission prompt that it leads to."""
        if replies:
            self.rig.on(prompt, *replies)
        self.submit(prompt)
        wait_for(
            lambda: showing in self.screen() and BOX_BOTTOM not in self.screen(), showing, explain=self.screen
        )

    def wait_turn_end(self):
        def has_ended():
            last = self.rig.messages(self.session_id)[-1]
            screen = self.screen()
            return "completed" in last["time"] and BOX_BOTTOM in screen and BUSY not in screen

        wait_for(has_ended, "the turn end", explain=self.screen)

    def compact(self):
        self.press("C-x", "c")
        self.wait_for(SUMMARY)
        self.wait_turn_end()
