"""Claude Code's transcript records, old and new, as events."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sess.agents import events as e
from sess.agents.claude import prompts, storage
from sess.agents.claude.tools import Tools, content_text
from sess.agents.records import Record, moment, number, rows, table, text

_FIRST_TYPE = re.compile(rb'"type": ?"([\w-]{1,40})"')
_THINKING = b'"content":[{"type":"thinking"'
_ANOTHER_BLOCK = re.compile(rb'"type":"(?:text|tool_use)"')
# A refusal has to be read, for what the person said.
_RESULT = re.compile(
    rb',"message":\{"role":"user","content":\[\{"tool_use_id":"([\w-]{1,80})","type":"tool_result",'
    rb'"content":(?!"The user )'
)
_USEFUL_ATTACHMENT = re.compile(rb'"(?:queued_command|session_cron_carry|session_context)"')
_ANOTHER_RESULT = b'"type":"tool_result"'
_TIMESTAMP = re.compile(rb',"timestamp":"([^"]{1,40})"')
_WORTH_SKIMMING = 3000  # Bytes. A shorter line is parsed as quickly.
_NOISE = frozenset(
    b"progress api-request-shape api-request-blob api-request-route atis-latch file-history-snapshot "
    b"file-history-delta last-prompt mode permission-mode tools-used cost-state worktree-state agent-name "
    b"declined-call summary".split()  # A summary is the title of some other conversation.
)
# A record of each of these types states one fact: its key there, and the field of `Observed`.
_FACTS = {
    "ai-title": ("aiTitle", "title"),
    "custom-title": ("customTitle", "name"),
    "pr-link": ("prUrl", "pr_url"),
    "relocated": ("relocatedCwd", "cwd"),
}
_CACHE_WRITE, _CACHE_READ = "cache_creation_input_tokens", "cache_read_input_tokens"
_ERRORS: tuple[tuple[e.ErrorKind, tuple[str, ...]], ...] = (
    ("context_full", ("prompt is too long", "context limit", "context window")),
    ("usage_limit", ("usage limit", "hit your", "limit reached", "out of extra usage")),
    ("billing", ("billing_error", "credit balance")),
    ("auth", ("authentication_", "/login")),
    ("rate_limited", ("rate_limit", "rate limit", "429")),
    ("overloaded", ("overloaded", "529")),
)
_REWIND_REACH = 200


def _failure(at: float, record: Record, message: str) -> e.Failed:
    clues = f"{record.get('error')} {record.get('apiErrorStatus')} {message[:500]}".lower()
    kind = next((kind for kind, words in _ERRORS if any(word in clues for word in words)), None)
    return e.Failed(at, kind or "api_error", message)


class TranscriptReader:
    def __init__(self, folder: Path, *, is_subagent: bool = False) -> None:
        self._folder, self._is_subagent = folder, is_subagent
        self._tools = Tools()
        self._messages = self._bookkeeping = self._strange = 0
        self._at = 0.0
        self._cwd = self._branch = self._shell_escape = ""
        self._tokens = self._tokens_after_compaction = 0
        self._prompt_after: dict[str, str] = {}  # By parent record: a second prompt there is a rewind.
        self._is_chained = False
        # These tell a fork from a clear. In both, replies carry another session's id.
        self._was_cleared = self._has_requested = self._has_own_reply = self._may_be_copy = False

    @property
    def understood(self) -> int:
        """Bookkeeping alone is a session not yet begun, unless there are messages of an unknown shape."""
        return self._messages or (0 if self._strange else self._bookkeeping)

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        first = _FIRST_TYPE.search(line, 0, 600)
        if first is None:
            return None
        kind = first[1]
        if kind == b"user":
            return self._skim_result(line, first.end()) if len(line) > _WORTH_SKIMMING else None
        if kind == b"message":
            is_noise = line.find(_THINKING, 0, 1000) > 0 and not _ANOTHER_BLOCK.search(line)
        elif kind == b"attachment" or line.endswith(b'"attachment":{', 0, first.start()):
            is_noise = not _USEFUL_ATTACHMENT.search(line, 0, 2000)
        else:
            is_noise = kind in _NOISE or (kind == b"api-request" and self._has_requested)
        if not is_noise:
            return None
        self._bookkeeping += 1
        return ()

    def _skim_result(self, line: bytes, start: int) -> list[e.Event] | None:
        """What the agent read is most of a transcript, and says only that the call ended."""
        result = _RESULT.match(line, start)
        if result is None or not self._tools.only_looks(call_id := result[1].decode()):
            return None
        # A quote within a JSON string is escaped, so this cannot be part of the text.
        if not (stamp := _TIMESTAMP.match(line, line.rfind(b',"timestamp":"'))):
            return None
        if self._tools.are_several_open() and line.find(_ANOTHER_RESULT, result.end(), stamp.start()) > 0:
            return None
        self._at = moment(stamp[1].decode())
        return self._tools.returned(self._at, {"tool_use_id": call_id}, {})

    def read(self, record: Record) -> Iterable[e.Event]:
        kind = record.get("type")
        if stamp := record.get("timestamp"):
            self._at = moment(stamp)
        if kind in ("user", "assistant"):
            return self._message(kind, record)
        if not isinstance(kind, str):
            self._strange += 1
            return ()
        if kind in _FACTS:
            self._bookkeeping += 1
            key, name = _FACTS[kind]
            fact: dict[str, Any] = {name: text(record, key) or None}
            return [e.Observed(self._at, **fact)]
        if handler := _HANDLERS.get(kind):
            self._bookkeeping += 1
            return handler(self, record)
        self._strange += "message" in record or "uuid" in record
        return ()

    def _message(self, kind: str, record: Record) -> list[e.Event]:
        self._strange += 1  # Counts only until one is understood.
        message = record["message"]
        events = self._user(record, message) if kind == "user" else self._assistant(record, message)
        self._messages += 1
        if record.get("isSidechain") and not self._is_subagent:  # Early versions kept subagents inline.
            return [each for each in events if isinstance(each, e.CallStarted | e.CallEnded | e.FileChanged)]
        if record.get("forkedFrom"):
            return [e.Forked(self._at)]
        if not self._cwd or (record.get("gitBranch") or "") != self._branch:
            branch, cwd = text(record, "gitBranch"), None if self._cwd else text(record, "cwd") or None
            self._cwd, self._branch = self._cwd or cwd or "", branch
            named = branch if branch not in ("", "HEAD") else None
            events.insert(0, e.Observed(self._at, cwd, named, text(record, "version") or None))
        return events

    def _user(self, record: Record, message: Record) -> list[e.Event]:
        content, events, has_results = message["content"], [], False
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_result":
                events += self._tools.returned(self._at, block, record)
                has_results = True
        return events if has_results or record.get("isSidechain") else [*self._spoken(record, content)]

    def _spoken(self, record: Record, content: object) -> Iterator[e.Event]:
        at = self._at
        words = content_text(content) or ("[Image]" if content and isinstance(content, list) else "")
        origin = text(table(record, "origin"), "kind")
        if record.get("isCompactSummary") or (not origin and prompts.is_summary(words)):
            yield e.Compacted(at, prompts.summary_of(words))
            yield e.Measured(at, self._tokens_after_compaction)
        elif words.startswith(prompts.INTERRUPTION):
            yield e.TurnEnded(at, interrupted=True)
        elif record.get("isMeta") or origin not in ("", "human") or record.get("promptSource") == "system":
            yield from self._injected(words)
        elif said := prompts.said(words, is_human=origin == "human"):
            yield from self._prompt(record, said)
        else:
            yield from self._injected(words)

    def _injected(self, words: str) -> Iterator[e.Event]:
        at = self._at
        if words.startswith("<bash-std") and self._shell_escape:
            output = f"{prompts.tagged(words, 'bash-stdout')}\n{prompts.tagged(words, 'bash-stderr')}"
            yield e.CallEnded(at, self._shell_escape, "ok", e.UNKNOWN_EXIT, output)
            yield e.TurnEnded(at)
        elif words.startswith("<command-name>/clear<"):
            self._was_cleared = True
            yield e.Observed(at, cleared_at=at)
        elif words.startswith(("<command-name>/exit<", "<command-name>/quit<")):
            yield e.Observed(at, exited_at=at)
        else:
            yield from prompts.ended_jobs(at, words)
            yield from self._tools.fired(at, words)

    def _prompt(self, record: Record, said: prompts.Said) -> Iterator[e.Event]:
        at, parent = self._at, text(record, "parentUuid")
        prompt_id = text(record, "uuid") or f"prompt-{self._messages}"
        earlier = self._prompt_after.get(parent)
        if earlier == prompt_id:
            return
        if earlier and (parent or self._is_chained or "turnPosition" in record):
            yield e.Rewound(at, earlier)
        self._prompt_after[parent] = prompt_id
        if len(self._prompt_after) > _REWIND_REACH:
            del self._prompt_after[next(iter(self._prompt_after))]
        yield e.Prompted(at, prompt_id, said.text, said.kind)
        if said.kind == "shell":
            self._shell_escape = prompt_id
            yield e.CallStarted(at, prompt_id, "Bash", "", said.text, text(record, "cwd") or None)
            yield e.CallPermitted(at, prompt_id)

    def _assistant(self, record: Record, message: Record) -> list[e.Event]:
        at, content = self._at, message["content"]
        if record.get("isApiErrorMessage"):
            return [_failure(at, record, content_text(content))]
        if message.get("model") == "<synthetic>":
            return []
        lineage = None if self._has_own_reply else self._lineage(record)
        events: list[e.Event] = [lineage] if lineage else []
        if isinstance(lineage, e.Forked):
            return events
        self._is_chained = self._is_chained or bool(record.get("parentUuid"))
        for index, block in enumerate(
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        ):
            if block["type"] == "tool_use":
                events += self._tools.used(at, block, text(record, "cwd") or self._cwd)
            elif block["type"] == "text" and (words := text(block, "text").strip()):
                stop = message.get("stop_reason")
                is_final = None if stop is None else stop not in ("tool_use", "pause_turn")
                events.append(e.Replied(at, words, is_final, str(index)))
        used = (message.get("usage") or {}).get
        tokens = int((used("input_tokens") or 0) + (used(_CACHE_WRITE) or 0) + (used(_CACHE_READ) or 0))
        if tokens and tokens != self._tokens:
            self._tokens = tokens
            events.append(e.Measured(at, tokens))
        return events

    def _lineage(self, record: Record) -> e.Event | None:
        """A fork opens with its parent's replies, copied without the requests that brought them."""
        other = text(record, "session_id")
        if self._is_subagent or other in ("", record.get("sessionId")):
            self._has_own_reply = True
            return None
        # A move to the agents view is such a copy too, but the session is the same.
        origin = self._folder / f"{os.path.basename(text(record, 'requestSessionId') or other)}.jsonl"
        self._has_requested = self._has_requested or storage.continued_in(origin) == record.get("sessionId")
        if not self._was_cleared and not self._has_requested:
            return e.Forked(self._at)
        self._has_own_reply, self._may_be_copy = True, not self._has_requested
        return e.Observed(self._at, predecessor=other)

    def _request(self, record: Record) -> Iterator[e.Event]:
        if self._may_be_copy and not self._has_requested:  # The clear itself was the parent's.
            self._tokens = 0
            yield e.Forked(self._at, keep_prompt=True)
        self._has_requested = True

    def _system(self, record: Record) -> Iterator[e.Event]:
        subtype = record.get("subtype")
        if subtype == "turn_duration" and not record.get("isSidechain"):
            yield e.TurnEnded(self._at)
        elif subtype == "compact_boundary":
            self._tokens, self._tokens_after_compaction = (
                0,
                number(table(record, "compactMetadata"), "postTokens"),
            )
        elif subtype == "away_summary":
            recap = text(record, "content").removesuffix("(disable recaps in /config)").strip()
            yield e.Observed(self._at, recap=recap or None)
        elif subtype == "local_command":
            yield from self._injected(text(record, "content"))

    def _attachment(self, record: Record) -> Iterator[e.Event]:
        attachment = table(record, "attachment")
        if attachment.get("type") == "session_cron_carry":
            for ended in rows(attachment, "ended"):
                yield e.JobEnded(
                    self._at, ended if isinstance(ended, str) else text(ended, "id"), "interrupted"
                )
        elif attachment.get("type") == "session_context":
            if status := text(table(attachment, "context"), "gitStatus"):
                yield e.StatusTaken(self._at, status, text(record, "cwd") or self._cwd)
        elif attachment.get("type") == "queued_command":
            words, origin = content_text(attachment.get("prompt")), text(table(attachment, "origin"), "kind")
            is_typed = attachment.get("commandMode", "prompt") == "prompt" and origin in ("", "human")
            if is_typed and not attachment.get("isMeta") and (said := prompts.said(words, is_human=True)):
                prompt_id = text(record, "uuid") or f"queued-{self._bookkeeping}"
                yield e.Prompted(self._at, prompt_id, said.text, said.kind, mid_turn=True)
            else:
                yield from self._injected(words)

    def _queued(self, record: Record) -> Iterable[e.Event]:
        content = record.get("content")
        is_notice = record.get("operation") == "enqueue" and isinstance(content, str)
        return prompts.ended_jobs(self._at, str(content)) if is_notice else ()

    def _call_started(self, record: Record) -> Iterable[e.Event]:
        return self._tools.permitted(self._at, text(record, "toolUseId"))


_HANDLERS: dict[str, Callable[[TranscriptReader, Record], Iterable[e.Event]]] = {
    "system": TranscriptReader._system,
    "attachment": TranscriptReader._attachment,
    "queue-operation": TranscriptReader._queued,
    "call-started": TranscriptReader._call_started,
    "api-request": TranscriptReader._request,
}
