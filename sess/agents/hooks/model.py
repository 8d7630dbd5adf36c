"""What a hook event says, whichever client sent it, and what each client's `hooks` module fills in.

A hook runs on every tool call. Nothing that it imports may load `re`, `typing`, `pathlib` or a library.
"""

import mmap
import os

from sess.agents.hooks.light_json import dump, parse

Fields = dict[str, object]

TEXT_LIMIT = 600
_ITEM_LIMIT = 12
_TAIL_BYTES = 2 * 1024 * 1024
_USAGE_ATTEMPTS = 8
_KEY_LENGTH = 20
_SECRET_CUES = ("passw", "secret", "token=", "key=", "private key", "bearer ")


class Hooks:
    """One client's hook protocol. Its `hooks` module defines `HOOKS`."""

    heard: tuple[str, ...] = ()  # The events whose output reaches the model.
    knows_pane = True  # False where a hook can inherit another session's TMUX_PANE.
    reports_compaction = True  # False where only the transcript shows one.
    usage_mark = b""  # Occurs in each transcript line that counts tokens.
    compaction_mark = b""  # Occurs in the line that a compaction writes.

    def translate(self, name: str, payload: Fields) -> Fields | None:
        """The event `name` as a log record, or None where it says nothing.

        Its `event` is one of: started, resumed, prompted, working, asked, stopped, interrupted, failed,
        compacting, compacted, ended.
        """
        raise NotImplementedError

    def usage(self, record: Fields) -> tuple[int, int]:
        """The tokens in context and the window's size by one transcript record; 0 where it does not say."""
        raise NotImplementedError

    def is_heard(self, name: str, payload: Fields) -> bool:
        return name in self.heard and not payload.get("agent_id")

    def reply(self, name: str, context: str) -> bytes:
        return dump({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})

    def read(self, payload: Fields) -> Fields | None:
        record = self.translate(text(payload, "hook_event_name"), payload)
        shared = {
            "session": text(payload, "session_id"),
            "cwd": text(payload, "cwd"),
            "transcript": text(payload, "transcript_path"),
            "subagent": text(payload, "agent_id"),
        }
        return record and {key: value for key, value in {**shared, **record}.items() if value}

    def context_size(self, transcript: str) -> tuple[int, int]:
        """As `usage`, from the end of the transcript: reading it all would cost ten times as much."""
        with _mapped(transcript) as data:
            end = len(data)
            start = max(end - _TAIL_BYTES, 0)
            for _ in range(_USAGE_ATTEMPTS):
                found = data.rfind(self.usage_mark, start, end)
                if found < 0 or data.find(self.compaction_mark, found) >= 0:
                    break
                end = max(data.rfind(b"\n", start, found), start)
                size = self.usage(parse(data[end : data.find(b"\n", found)]))
                if size[0]:
                    return size
        return 0, 0

    def last_compaction(self, transcript: str) -> int:
        """Where a recent compaction's line lies in the transcript; 0 if there is none."""
        with _mapped(transcript) as data:
            return max(data.rfind(self.compaction_mark, max(len(data) - _TAIL_BYTES, 0)), 0)


def _mapped(path: str) -> mmap.mmap:
    """A file that is missing or empty reads as one zero byte."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return mmap.mmap(-1, 1)


def text(fields: Fields, *keys: str) -> str:
    """The first of `keys` that holds text."""
    return next((value for key in keys if isinstance(value := fields.get(key), str) and value), "")


def number(fields: Fields, key: str) -> int:
    value = fields.get(key)
    return value if isinstance(value, int) else 0


def table(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def tables(fields: Fields, key: str) -> list[Fields]:
    value = fields.get(key)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _is_suspect(word: str) -> bool:
    return ("://" in word and "@" in word) or (len(word) >= _KEY_LENGTH and any(map(str.isdigit, word)))


def _masked(words: str) -> str:
    """The rules take longer to load than the rest of the hook, so plain prose skips them.

    What this lets into the private log is masked as it is read.
    """
    lowered = words.lower()
    if not any(cue in lowered for cue in _SECRET_CUES) and not any(map(_is_suspect, words.split())):
        return words
    from sess.base.secrets import mask_secrets

    return mask_secrets(words)


def opening(words: str) -> str:
    """As much as a panel shows. Masking comes first, since a clipped secret is no longer recognised."""
    return _masked(words[: TEXT_LIMIT * 16])[:TEXT_LIMIT]


def ending(words: str) -> str:
    return _masked(words.rstrip()[-TEXT_LIMIT * 16 :])[-TEXT_LIMIT:]


def question_record(tool_input: Fields) -> Fields:
    """A picker opened. All three clients describe theirs with the same keys."""
    questions = [
        {
            "text": opening(text(question, "question")),
            "header": opening(text(question, "header")),
            "options": [
                {key: opening(text(option, key)) for key in ("label", "description")}
                for option in tables(question, "options")[:_ITEM_LIMIT]
            ],
            "multi_select": question.get("multiSelect") is True,
        }
        for question in tables(tool_input, "questions")[:_ITEM_LIMIT]
    ]
    return {"event": "asked", "questions": questions}


def permission_record(tool: str, about: str, *, plan: bool = False) -> Fields:
    return {"event": "asked", "tool": tool[:TEXT_LIMIT], "text": opening(about), "plan": plan}
