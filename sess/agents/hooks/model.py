"""The interface of each client's `hooks` module: where its hooks are set, and what their events mean."""

import mmap
import os
import re
from collections.abc import Iterator, Mapping
from importlib import import_module

from sess.agents.config_folders import folder_in_use, remember_folder_in_use
from sess.agents.hooks.fields import Fields, dump, ending, number, opening, parse, table, tables, text
from sess.agents.hooks.log import read_file

Obstacle = tuple[str, str]  # Why installed hooks do not run, and how the person can clear that.

SHARED_SKILLS = "~/.agents/skills"
JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STARTS = {"resume": "resumed", "fork": "resumed", "compact": "compacted"}
_ITEM_LIMIT = 12
_TAIL_BYTES = 2 * 1024 * 1024
_LINES_TO_TRY = 8  # Other lines can hold the usage mark by chance.


class Hooks:
    """One client's hooks. `sess.agents.NAME.hooks` defines an instance, `HOOKS`.

    The defaults fit the clients that copy Claude Code. Nothing outside this class looks into a `payload`.
    """

    agent: str
    home_variable: str
    has_many_homes = True  # Each config folder that runs a hook is remembered, to look for sessions there.
    hooks_file = "settings.json"  # In its config folder.
    settings_files: tuple[str, ...] = ()  # The strongest first. `{project}` and `{home}` are filled in.
    skills_folders: tuple[str, ...] = (SHARED_SKILLS,)  # Any after the first is one that set-up once used.
    allows_comments = False
    must_succeed = False  # It blocks the agent's work when a hook fails.
    afterwards: tuple[str, ...] = ("Start a new session, then try /sess-status.",)  # Said after set-up.
    how_to_debug = "open `/hooks` in it"

    # The meaning of each event that runs the hook. The others are asked, interrupted, failed and compacted.
    events: Mapping[str, str] = {
        "SessionStart": "started",
        "UserPromptSubmit": "prompted",
        "PreToolUse": "before_command",
        "PostToolUse": "after_command",
        "Stop": "stopped",
        "PreCompact": "compacting",
        "SessionEnd": "ended",
    }
    matchers: Mapping[str, str] = {}  # For the events that run the hook only in some cases.
    timeout = 30  # How long a hook may run, in the client's own unit.
    shorter_timeouts: Mapping[str, int] = {}  # For the events to which it allows no more.
    heard: tuple[str, ...] = ("started", "prompted", "after_command")  # Their output reaches the model.
    shell_tool = "Bash"
    question_tool: str | None = None
    exit_seconds = 25  # How long a hook may keep the client waiting at the end of a session.
    reports_compaction = True  # False where only the transcript shows one.
    usage_mark = b""  # Occurs in each transcript line that counts tokens.
    compaction_mark = b""  # Occurs in the line that a compaction writes.

    def home(self) -> str:
        return folder_in_use(self.home_variable, f".{self.agent}")

    def settings(self, project: str, key: str) -> Iterator[tuple[str, Fields]]:
        """Yield the path and the content of each settings file that mentions `key`, the strongest first."""
        for template in self.settings_files:
            path = template.format(project=project, home=self.home())
            source = read_file(path).decode(errors="replace")
            if key in source:
                yield path, self.parse_settings(source)

    def parse_settings(self, source: str) -> Fields:
        return parse(without_comments(source).encode())

    def switched_off(self, project: str) -> Obstacle | None:
        """Return the setting that stops all hooks in this project, if one does."""
        for path, settings in self.settings(project, "disableAllHooks"):
            if settings.get("disableAllHooks") is True:
                return "`disableAllHooks` is set", f"Remove it from {path}."
            if settings.get("disableAllHooks") is False:
                break
        return None

    def meaning(self, payload: Fields) -> str:
        """Return what `events` calls the payload's event, or an empty string for any other."""
        return self.events.get(text(payload, "hook_event_name"), "")

    def read(self, payload: Fields) -> Fields | None:
        """Return the log record for a payload, or None where it says nothing."""
        meaning = self.meaning(payload)
        record = self.translate(meaning, payload) if meaning else None
        if record is None:
            return None
        if self.has_many_homes and meaning in ("started", "stopped"):
            remember_folder_in_use(self.home_variable, f".{self.agent}")
        shared = {
            "session": text(payload, "session_id"),
            "cwd": text(payload, "cwd"),
            "transcript": text(payload, "transcript_path"),
            "subagent": text(payload, "agent_id"),
        }
        return {key: value for key, value in (shared | record).items() if value}

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        """Return the record's `event`, and the fields that belong to it."""
        tool, arguments = text(payload, "tool_name"), table(payload, "tool_input")
        match meaning:
            case "before_command" | "asked" if tool == self.question_tool:
                return question_record(arguments)
            case "asked":
                about = text(arguments, "command", "file_path", "notebook_path", "url", "plan", "description")
                return permission_record(tool, about, plan=tool == "ExitPlanMode")
            case "before_command" | "after_command":
                return {"event": "working"}
            case "started":
                return {"event": _STARTS.get(text(payload, "source"), "started")}
            case "stopped":
                return {"event": "stopped", "text": ending(text(payload, "last_assistant_message"))}
        return {"event": meaning}

    def shell_call(self, payload: Fields) -> Fields | None:
        """Return the `moment`, `call` ID, `command` and `duration` of an event around a shell call."""
        if payload.get("tool_name") != self.shell_tool or not self.meaning(payload).endswith("_command"):
            return None
        return {
            "moment": self.meaning(payload),
            "call": text(payload, "tool_use_id"),
            "command": text(table(payload, "tool_input"), "command"),
            "duration": number(payload, "duration_ms") / 1000,
        }

    def prompt(self, payload: Fields) -> str:
        """Return what the person typed. Copilot CLI sends a skill's whole text in its place."""
        prompt = text(payload, "prompt")
        return "" if "<skill-context" in prompt else prompt

    def is_heard(self, payload: Fields) -> bool:
        """Return whether the model will read what the hook prints for this event."""
        return self.meaning(payload) in self.heard

    def reply(self, payload: Fields, context: str) -> bytes:
        """Return the output that adds `context` to the model's next request."""
        output = {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}
        return dump({"hookSpecificOutput": output})

    def usage(self, record: Fields) -> tuple[int, int]:
        """Return the tokens in context and the window's size by one transcript record; 0 for unknown."""
        return 0, 0

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        """Return the tokens near which the client compacts a session in `folder`. 0 and "" are unknown."""
        return 0

    def latest_usage(self, transcript: str) -> tuple[int, int]:
        """Return the newest `usage` in a transcript, or zeros straight after a compaction."""
        with _mapped(transcript) as data:
            start, end = max(len(data) - _TAIL_BYTES, 0), len(data)
            for _ in range(_LINES_TO_TRY):
                mark = data.rfind(self.usage_mark, start, end)
                if mark < 0 or data.find(self.compaction_mark, mark) >= 0:
                    break
                end = max(data.rfind(b"\n", start, mark), start)
                tokens, window = self.usage(parse(data[end : data.find(b"\n", mark)]))
                if tokens:
                    return tokens, window
        return 0, 0

    def last_compaction(self, transcript: str) -> int:
        """Return the offset of a recent compaction's line in the transcript, or -1."""
        with _mapped(transcript) as data:
            return data.rfind(self.compaction_mark, max(len(data) - _TAIL_BYTES, 0))


def hooks_of(agent: str) -> Hooks | None:
    """Return None if there is no such client, or it has no hooks."""
    if not agent.isalpha():
        return None
    try:
        return getattr(import_module(f"sess.agents.{agent}.hooks"), "HOOKS", None)
    except ModuleNotFoundError:
        return None


def question_record(tool_input: Fields) -> Fields:
    """Return the log record for a picker that opened. All clients use nearly the same keys."""
    questions = []
    for question in tables(tool_input, "questions")[:_ITEM_LIMIT]:
        options = tables(question, "options")[:_ITEM_LIMIT]
        stored = {
            "text": opening(text(question, "question")),
            "header": opening(text(question, "header")),
            "options": [
                {key: opening(text(row, key)) for key in ("label", "description")} for row in options
            ],
            "multi_select": question.get("multiSelect", question.get("multiple")) is True,
        }
        questions.append(stored)
    return {"event": "asked", "questions": questions}


def permission_record(tool: str, about: str, *, plan: bool = False) -> Fields:
    """Return the log record for a permission prompt that opened."""
    return {"event": "asked", "tool": tool[:200], "text": opening(about), "plan": plan}


def without_comments(source: str) -> str:
    """Return JSON with spaces in place of its comments, so that positions and line numbers hold."""
    string_or_comment = rf"({JSON_STRING})|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"
    return re.sub(string_or_comment, lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), source)


def _mapped(path: str) -> mmap.mmap:
    """Map a file into memory. One that is missing or empty reads as a single zero byte."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return mmap.mmap(-1, 1)
