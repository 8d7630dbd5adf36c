"""The real Codex CLI on a scripted Responses API, headless or in the sandbox's tmux.

codex.on("fix it", bash("make test"), "Fixed.")
pane = codex.start(repo)
pane.turn("fix it")
"""

import json
import os
import signal
import time
import uuid
from contextlib import suppress

import tomlkit

from sess.base import processes
from tests.support.model_server import Call, Fail, Hold, Message, ModelServer, Say, call
from tests.support.sandbox import CLIENT_PACKAGES, DUMMY_KEY, missing
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

SUMMARY = "Progress so far: a scripted summary."
_EMPTY_BOX = "› Ask Codex to do anything"
_SCRIPT = "exec"
_PASTE_PAUSE = 0.4  # An Enter that comes sooner counts as part of the paste.


def script(source):
    """The default models call their tools from JavaScript."""
    return call(_SCRIPT, source=source)


def tool(name, argument):
    return script(f"text(await tools.{name}({json.dumps(argument)}));")


def bash(command, **options):
    return tool("exec_command", {"cmd": command, "yield_time_ms": 30_000, **options})


def escalated(command):
    return bash(command, sandbox_permissions="require_escalated", justification="May I?")


def background(command):
    return bash(command, yield_time_ms=250)


def patch(*lines):
    return tool("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def write(path, content):
    return patch(f"*** Add File: {path}", *(f"+{line}" for line in content.splitlines()))


def edit(path, old, new):
    """`old` is a whole line."""
    return patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")


def question(text, *labels):
    return {"title": text, "options": list(labels)}


def ask(*questions):
    """Outside Plan mode the turn goes on while the question is open."""
    return call("request_user_input_async", questions=list(questions))


def ask_and_wait(*questions):
    """Only in Plan mode."""
    asked = [
        {
            "id": f"q{number}",
            "header": "Choice",
            "question": each["title"],
            "options": [{"label": label, "description": f"Go with {label}"} for label in each["options"]],
        }
        for number, each in enumerate(questions)
    ]
    return call("request_user_input", questions=asked)


def rate_limit():
    return Fail(429, "rate_limit_error", "Rate limit reached")


def _texts(content):
    if isinstance(content, str):
        return [content]
    return [part.get("text") or part.get("encrypted_content") or "" for part in content or []]


def _conversation(request):
    """A model turn is all its items up to the next that is not its own."""
    messages = []
    for item in request.body["input"]:
        by_model = item.get("role") == "assistant" or item.get("type", "").endswith("_call")
        is_spoken = item.get("role") == "user" or item.get("type") == "agent_message"
        texts = [text for text in _texts(item.get("content")) if is_spoken and not text.startswith("<env")]
        if not (by_model and messages and messages[-1].by_model):
            messages.append(Message(by_model, texts))
    return messages


def tool_results(request):
    """What each command in a request printed, oldest first."""
    outputs = [_texts(item["output"])[-1] for item in request.body.get("input", []) if "output" in item]
    return [json.loads(each)["output"] if each.startswith('{"chunk_id"') else each for each in outputs]


def _item_of(step, is_last):
    name = uuid.uuid4().hex[:24]
    if not isinstance(step, Call):
        content, phase = (
            [{"type": "output_text", "text": step.text}],
            "final_answer" if is_last else "commentary",
        )
        return {
            "type": "message",
            "id": f"msg_{name}",
            "role": "assistant",
            "content": content,
            "phase": phase,
        }
    namespace, _, tool_name = step.name.rpartition(".")
    item = {"call_id": f"call_{name}", "name": tool_name} | ({"namespace": namespace} if namespace else {})
    if "source" in step.input:
        return item | {"type": "custom_tool_call", "input": step.input["source"]}
    return item | {"type": "function_call", "arguments": json.dumps(step.input)}


def _wants_title(request):
    return bool((request.body.get("text") or {}).get("format"))


class ResponsesApi(ModelServer):
    tool_results = staticmethod(tool_results)
    context_tokens = 20_000
    title = "Scripted title"

    def respond(self, request, exchange):
        steps = self._steps(request)
        if isinstance(failure := steps[0], Fail):
            return exchange.send_json(
                {"error": {"type": failure.kind, "message": failure.message}}, failure.status
            )

        def send(kind, **fields):
            exchange.send_event({"type": f"response.{kind}", **fields}, f"response.{kind}")

        response = {"id": f"resp_{uuid.uuid4().hex[:24]}"}
        exchange.begin_stream()
        send("created", response=response)
        for step in steps:
            if isinstance(step, Hold):
                step.block()
            else:
                send("output_item.done", item=_item_of(step, step is steps[-1]))
        tokens = self.context_tokens
        usage = {"input_tokens": tokens, "output_tokens": 40, "total_tokens": tokens + 40}
        return send("completed", response=response | {"usage": usage})

    def _steps(self, request):
        if _wants_title(request):
            return [Say(json.dumps({"title": self.title}))]
        messages = _conversation(request)
        if any("CONTEXT CHECKPOINT" in text for text in messages[-1].texts):
            return [Say(SUMMARY)]
        return self.steps_for(messages, request)

    def turn_requests(self):
        return [request for request in list(self.requests) if not _wants_title(request)]


class CodexRig:
    """`daemon`, `shaded`, `settings` and `env` may be changed until a client starts.

    The shared daemon copies the whole client into its home, so it is off unless a test is about it.
    """

    def __init__(self, sandbox):
        binaries = sorted(CLIENT_PACKAGES.glob("@openai/codex-*/vendor/*/bin/codex"))
        if not binaries:
            missing("Codex")
        self.sandbox, self.binary, self.folder = sandbox, sandbox.bin / "codex", sandbox.home / ".codex"
        if not self.binary.is_symlink():
            self.binary.symlink_to(binaries[0])
        self.server = ResponsesApi()
        self.on, self.results = self.server.on, self.server.results
        self.daemon = False
        self.shaded = False  # As in a terminal that reports its colours, where fields have no rules.
        self.env = {"SCRIPTED_KEY": DUMMY_KEY}
        provider = {"name": "scripted", "base_url": f"{self.server.url}/v1", "env_key": "SCRIPTED_KEY"}
        self.settings = {
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "model_providers": {"scripted": provider | {"request_max_retries": 0, "stream_max_retries": 0}},
            "analytics": {"enabled": False},
            "tools": {"update_plan": {"enabled": True}},
            # The test's home lies in /tmp, which would otherwise be writable, unlike a real home.
            "sandbox_workspace_write": {"exclude_slash_tmp": True},
        }

    def headless(self, repo, prompt, *arguments):
        self.prepare(repo)
        command = (self.binary, "exec", "--sandbox", "workspace-write", *arguments, prompt)
        return self.sandbox.run(*command, cwd=repo.path, env=self.env)

    def start(self, repo, *arguments, ready=_EMPTY_BOX, **window):
        """The client in a new tmux session, ready for a prompt. `window` takes a name, width and height."""
        self.prepare(repo)
        command = (self.binary, *(() if self.daemon else ("--no-daemon",)), *arguments)
        known = self.loaded_threads()
        if self.shaded:
            self.sandbox.tmux.open("cat")
            self.sandbox.tmux("set", "-g", "window-style", "fg=#dddddd,bg=#101820")
        opened = self.sandbox.tmux.open(*command, cwd=repo.path, env=self.env, **window)
        pane = CodexPane(self, opened, known)
        pane.wait_for(ready)
        if ready == _EMPTY_BOX:
            pane.wait_until_loaded()
        return pane

    def prepare(self, repo):
        """Trust the folder in advance, keeping what the file already holds."""
        self.folder.mkdir(exist_ok=True)
        path, draft = self.folder / "config.toml", self.folder / "config.draft"
        config = (tomlkit.parse(path.read_text()).unwrap() if path.exists() else {}) | self.settings
        config.setdefault("projects", {})[str(repo.path)] = {"trust_level": "trusted"}
        draft.write_text(tomlkit.dumps(config))
        draft.replace(path)
        # Commands run in a login shell, where the system's profile resets PATH.
        (self.sandbox.home / ".profile").write_text(f"PATH={self.sandbox.env['PATH']}\n")

    def loaded_threads(self):
        return {path.stem for path in self.folder.glob("thread-writer-locks/*-*.lock")}

    def transcripts(self):
        return sorted(self.folder.glob("sessions/*/*/*/*.jsonl"), key=lambda path: path.name[-42:])

    def close(self):
        """The daemon and background commands outlive their panes. Only this rig's have its home."""
        started = set(processes.carrying(["CODEX_HOME"], str(self.folder))) & set(
            processes.carrying(["SCRIPTED_KEY"], DUMMY_KEY)
        )
        for pid in started:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.server.close()


class CodexPane(Pane):
    """A pane whose process is the client."""

    def __init__(self, rig, pane, earlier_threads):
        super().__init__(pane.tmux, pane.id, pane.pid)
        self.rig, self.session_id, self._earlier_threads = rig, None, earlier_threads

    def trust_hooks(self):
        """Answer "Hooks need review". Codex drops the keys that arrive just as the dialog opens."""

        def is_answered():
            screen = self.screen()
            if "Hooks need review" not in screen:
                return True
            self.press("Enter" if "› 2. Trust all" in screen else "2")
            time.sleep(0.3)
            return False

        wait_for(is_answered, "the hooks trusted", explain=self.screen)

    def wait_until_loaded(self):
        def new_threads():
            return self.rig.loaded_threads() - self._earlier_threads

        self.session_id = min(wait_for(new_threads, "the thread load", explain=self.screen))
        self.wait_for(" · ~")  # The footer, before which keys are dropped.

    @property
    def transcript(self):
        return next(self.rig.folder.glob(f"sessions/*/*/*/*{self.session_id}.jsonl"), None)

    def records(self):
        lines = path.read_bytes().split(b"\n")[:-1] if (path := self.transcript) else []
        return [json.loads(line) for line in lines]

    def submit(self, text):
        """Enter a prompt or a command, and wait for nothing more."""
        self.wait_for(_EMPTY_BOX)
        self.paste(text)
        wait_for(lambda: _EMPTY_BOX not in self.screen(), "the text in the input box", explain=self.screen)
        time.sleep(_PASTE_PAUSE)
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
        self.wait_for(showing)

    def compact(self):
        self.turn("/compact")

    def plan_mode(self):
        """By its command, which waits for the start-up. Until then, Shift-Tab is dropped or undone."""
        self.submit("/plan")
        self.wait_for("Plan mode")

    def turns_ended(self):
        return sum(r["payload"].get("type") in ("task_complete", "turn_aborted") for r in self.records())

    def wait_turn_end(self, ended_before=0):
        wait_for(lambda: self.turns_ended() > ended_before, "the turn end", explain=self.screen)
        wait_for(lambda: "esc to interrupt" not in self.screen(), "the screen settle", explain=self.screen)
