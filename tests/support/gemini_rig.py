"""The real Gemini CLI on a scripted Gemini API, headless or in the sandbox's tmux.

gemini.on("fix it", bash("make test"), "Fixed.")
pane = gemini.start(repo)
pane.turn("fix it")
"""

import json
import time

from sess.base import processes
from tests.support.model_server import Call, Fail, Hold, Message, ModelServer, Think, call
from tests.support.sandbox import CLIENT_PACKAGES, missing
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

SUMMARY = "A scripted summary."
EMPTY_BOX = "Type your message or @path/to/file"
_SIDE_ANSWER = {"complexity_reasoning": "-", "complexity_score": 1, "reasoning": "-", "next_speaker": "user"}
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


def bash(command, **options):
    return call("run_shell_command", command=command, description="Run a command", **options)


def background(command):
    return bash(command, is_background=True)


def write(path, content):
    return call("write_file", file_path=str(path), content=content)


def edit(path, old, new):
    return call("replace", file_path=str(path), instruction="Edit it", old_string=old, new_string=new)


def question(text, *labels, header="Choice", multi=False):
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": text, "header": header, "type": "choice", "multiSelect": multi, "options": options}


def ask(*questions):
    return call("ask_user", questions=list(questions))


def rate_limit():
    return Fail(429, "RESOURCE_EXHAUSTED", "Rate limit reached. Please retry in 3600s")


def _parts(request, kind):
    return [part[kind] for each in request.body.get("contents", []) for part in each["parts"] if kind in part]


def tool_results(request):
    """The text of each tool result in a request, oldest first, without the client's wrapping."""
    responses = (each["response"] for each in _parts(request, "functionResponse"))
    texts = (str(each.get("output", each.get("error"))) for each in responses)
    return [
        text.removeprefix("<untrusted_context>\n")
        .removeprefix("Output: ")
        .partition("\nProcess Group PGID:")[0]
        for text in texts
    ]


def _spoken(content):
    """Without the client's own context, in which a short phrase would be found by chance."""
    texts = [part["text"] for part in content["parts"] if "text" in part]
    return Message(content["role"] == "model", [text for text in texts if "<session_context>" not in text])


def _part(step):
    if isinstance(step, Call):
        return {"functionCall": {"name": step.name, "args": step.input}}
    return {"text": step.text, "thought": True} if isinstance(step, Think) else {"text": step.text}


class GeminiApi(ModelServer):
    tool_results = staticmethod(tool_results)
    context_tokens = 20_000

    def respond(self, request, exchange):
        if "countTokens" in request.path:
            return exchange.send_json({"totalTokens": 100})
        if "streamGenerateContent" not in request.path:  # Routing, and the summary of a compression.
            is_json = "json" in request.body.get("generationConfig", {}).get("responseMimeType", "")
            text = json.dumps(_SIDE_ANSWER) if is_json else f"<state_snapshot>{SUMMARY}</state_snapshot>"
            return exchange.send_json(self._chunk([{"text": text}], finishReason="STOP"))
        steps = self.steps_for([_spoken(each) for each in request.body["contents"]], request)
        if isinstance(failure := steps[0], Fail):
            error = {"code": failure.status, "status": failure.kind, "message": failure.message}
            return exchange.send_json({"error": error}, failure.status)
        exchange.begin_stream()
        for step in steps:
            if isinstance(step, Hold):
                step.block()
            else:
                exchange.send_event(self._chunk([_part(step)]))
        return exchange.send_event(self._chunk([], finishReason="STOP"))

    def _chunk(self, parts, **ending):
        usage = {"promptTokenCount": self.context_tokens, "totalTokenCount": self.context_tokens + 40}
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, **ending}],
            "usageMetadata": usage,
        }


class GeminiRig:
    """`allow`, `settings` and `env` may be changed until a client starts."""

    def __init__(self, sandbox):
        program = CLIENT_PACKAGES / "@google/gemini-cli/bundle/gemini.js"
        sandbox.require("node")
        if not program.exists():
            missing("Gemini CLI")
        self.sandbox, self.binary, self.folder = sandbox, sandbox.bin / "gemini", sandbox.home / ".gemini"
        if not self.binary.is_symlink():
            self.binary.symlink_to(program)
        self.server = GeminiApi()
        self.on, self.results = self.server.on, self.server.results
        self.allow = ["run_shell_command", "write_file", "replace"]
        self.settings = {}
        self.env = {"GOOGLE_GEMINI_BASE_URL": self.server.url}

    def headless(self, repo, prompt, *arguments):
        self.prepare(repo)
        return self.sandbox.run(self.binary, "-p", prompt, *arguments, cwd=repo.path, env=self.env)

    def start(self, repo, *arguments, **window):
        """The client in a new tmux session, ready for a prompt. `window` takes a name, width and height."""
        self.prepare(repo)
        known = set(self.transcripts())
        opened = self.sandbox.tmux.open(self.binary, *arguments, cwd=repo.path, env=self.env, **window)
        pane = GeminiPane(self, opened)
        pane.wait_for(EMPTY_BOX)
        pane.follow(set() if "--resume" in arguments else known)
        return pane

    def prepare(self, repo):
        """Answer the first-run dialogs in advance, keeping what the files already hold."""
        self._update("trustedFolders.json", {str(repo.path): "TRUST_FOLDER"})
        self._update("settings.json", _SETTINGS | self.settings)
        rules = (
            f'[[rule]]\ntoolName = "{tool}"\ndecision = "allow"\npriority = 900\nallowRedirection = true\n'
            for tool in self.allow
        )
        (self.folder / "policies").mkdir(exist_ok=True)
        (self.folder / "policies/allow.toml").write_text("".join(rules))

    def _update(self, name, values):
        self.folder.mkdir(exist_ok=True)
        path, draft = self.folder / name, self.folder / f"{name}.draft"
        draft.write_text(
            json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values, indent=2)
        )
        draft.replace(path)

    def transcripts(self):
        return sorted(self.folder.glob("tmp/*/chats/*.jsonl"), key=lambda path: path.stat().st_mtime)

    def close(self):
        self.server.close()


class GeminiPane(Pane):
    def __init__(self, rig, pane):
        super().__init__(pane.tmux, pane.id, pane.pid)
        self.rig, self.transcript, self.session_id = rig, None, None

    def follow(self, known):
        """Take the file that has appeared since `known` as this pane's."""
        fresh = wait_for(
            lambda: [path for path in self.rig.transcripts() if path not in known and path.stat().st_size],
            "its transcript",
            explain=self.screen,
        )
        self.transcript = max(fresh, key=lambda path: path.stat().st_size)
        self.session_id = self.records()[0]["sessionId"]

    @property
    def inner_pid(self):
        """The client proper. The pane's own process only launches it."""
        return processes.children(self.pid)[0]

    @property
    def title(self):
        return self.tmux("display", "-p", "-t", self.id, "#{pane_title}")

    def records(self):
        """None for a while if another launch deleted the file, as it does while there is no prompt."""
        lines = self.transcript.read_bytes().split(b"\n")[:-1] if self.transcript.exists() else []
        return [json.loads(line) for line in lines]

    def wait_title(self, word):
        wait_for(lambda: word in self.title, f"{word!r} in the title", explain=self.screen)

    def submit(self, text):
        """Enter a prompt or a command, and wait for nothing more."""
        self.wait_for(EMPTY_BOX)
        self.paste(text)
        wait_for(lambda: EMPTY_BOX not in self.screen(), "the text in the input box", explain=self.screen)
        self.enter_until(lambda: EMPTY_BOX in self.screen() or "Action Required" in self.title)

    def enter_until(self, is_taken):
        """The client takes an Enter that comes straight after a paste for a new line."""
        pasted = time.monotonic()
        wait_for(lambda: time.monotonic() - pasted > 0.5, "the paste settle")
        self.press("Enter")
        wait_for(is_taken, "the text taken", explain=self.screen)

    def turn(self, prompt, *replies):
        """Enter a prompt, scripted with `replies` if there are any, and wait until its turn has ended."""
        if replies:
            self.rig.on(prompt, *replies)
        before = len(self.records())
        self.submit(prompt)
        self.wait_turn_end(before)

    def until_prompt(self, prompt, *replies, showing):
        """Enter a prompt and wait for the question, plan or permission prompt that it leads to."""
        if replies:
            self.rig.on(prompt, *replies)
        self.submit(prompt)
        self.wait_title("Action Required")
        self.wait_for(showing)

    def wait_turn_end(self, records_before=0):
        def has_ended():
            if "2. Stop" in self.screen():  # It offers to keep trying after a rate limit.
                self.press("2")
                wait_for(lambda: "2. Stop" not in self.screen(), "the offer close", explain=self.screen)
            messages = [each for each in self.records()[records_before:] if "type" in each]
            last = messages[-1] if messages else {"type": "user"}
            return last["type"] != "user" and not last.get("toolCalls") and "Ready" in self.title

        wait_for(has_ended, "the turn end", explain=self.screen)

    def compact(self):
        before = len(self.records())
        self.submit("/compress")
        wait_for(lambda: SUMMARY in str(self.records()[before:]), "the summary", explain=self.screen)
        self.wait_turn_end(before)

    def clear(self):
        known = set(self.rig.transcripts())
        self.submit("/clear")
        self.follow(known)
