"""Reading Claude Code's transcript records, old and new, as events."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sess.agents import events as e
from sess.agents.claude import prompts, storage
from sess.agents.claude.skimming import is_noise
from sess.agents.claude.tools import Tools
from sess.agents.records import Record, moment, number, posix_path, rows, table, text
from sess.agents.speakers import Message
from sess.wording.api_errors import error_kind

_HEADLESS = "sdk-cli"  # The entry point of `claude -p`.


def _failure(at: float, record: Record, message: str) -> e.Failed:
    clues = f"{record.get('error')} {record.get('apiErrorStatus')} {message[:500]}"
    return e.Failed(at, error_kind(clues), message)


def _context_tokens(message: Record) -> int:
    usage = message.get("usage") or {}
    written = usage.get("cache_creation_input_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    return int((usage.get("input_tokens") or 0) + written + read)


class TranscriptReader:
    def __init__(self, folder: Path, *, is_subagent: bool = False) -> None:
        self._folder = folder
        self._is_subagent = is_subagent
        self._tools = Tools()
        # How many records there were of each sort.
        self._messages = self._bookkeeping = self._unknown = 0
        self._at = 0.0  # The time of the last record that had one.
        self._cwd = ""
        self._setting: tuple[object, object] = (None, None)  # The branch and the entry point, as last seen.
        self._tokens = self._tokens_after_compaction = 0
        self._shell_escape = ""  # The id of the last command that the person ran with `!`.
        self._seen: set[str] = set()  # A resume can write the whole history again.
        self._prompt_after: dict[str, str] = {}  # By parent record. A second prompt there is a rewind.
        self._has_parents = False  # Whether this version links its records at all.
        # These tell a fork from a clear. In both, replies carry another session's id.
        self._was_cleared = self._has_requested = self._has_own_reply = False

    @property
    def understood(self) -> int:
        """Bookkeeping alone is a session not yet begun, unless there are messages of an unknown shape."""
        if self._messages or self._unknown:
            return self._messages
        return self._bookkeeping

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        if not is_noise(line, has_requested=self._has_requested):
            return None
        self._bookkeeping += 1
        return ()

    def read(self, record: Record) -> Iterable[e.Event]:
        kind, uuid, stamp = record.get("type"), record.get("uuid"), record.get("timestamp")
        if uuid in self._seen:
            return ()
        if uuid:
            self._seen.add(uuid)
        if stamp:
            self._at = moment(stamp)
        if kind in ("user", "assistant"):
            return self._message(kind, record)
        if kind in _HANDLERS:
            self._bookkeeping += 1
            return _HANDLERS[kind](self, record)
        if not isinstance(kind, str) or "message" in record or uuid:
            self._unknown += 1
        return ()

    def _message(self, kind: str, record: Record) -> list[e.Event]:
        self._unknown += 1  # This counts only until a message is understood.
        events = self._user(record) if kind == "user" else self._assistant(record)
        self._messages += 1
        if record.get("isSidechain") and not self._is_subagent:  # Early versions kept subagents inline.
            return [
                event for event in events if isinstance(event, e.CallStarted | e.CallEnded | e.FileChanged)
            ]
        if record.get("forkedFrom"):  # `/branch` marks each record that it copies.
            events.append(e.Forked(self._at, text(table(record, "forkedFrom"), "sessionId")))
        if not self._cwd or (record.get("gitBranch"), record.get("entrypoint")) != self._setting:
            events.insert(0, self._observe(record))
        return events

    def _observe(self, record: Record) -> e.Observed:
        """Return where and how the session runs. Its folder is the first one, whatever `cd` does later."""
        self._setting = record.get("gitBranch"), record.get("entrypoint")
        cwd = None
        if not self._cwd:
            cwd = self._cwd = posix_path(text(record, "cwd"))
        branch = text(record, "gitBranch")
        return e.Observed(
            self._at,
            cwd=cwd or None,
            branch=None if branch in ("", "HEAD") else branch,
            version=text(record, "version") or None,
            headless=record.get("entrypoint") == _HEADLESS,
        )

    def _user(self, record: Record) -> list[e.Event]:
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        if results or record.get("isSidechain"):
            return [event for block in results for event in self._tools.end(self._at, block, record)]
        words = prompts.words_in(record)
        if prompts.is_summary(record, words):
            summary = e.Compacted(self._at, prompts.summary_of(words))
            return [summary, e.Measured(self._at, self._tokens_after_compaction)]
        if words.startswith(prompts.INTERRUPTION):
            return [e.TurnEnded(self._at, interrupted=True)]
        message = prompts.read_user_message(record, words)
        prompt_id = text(record, "uuid") or f"prompt-{self._messages}"
        if prompts.is_built_in(record, words) and message.text:
            return [*self._notice(words), message.as_prompt(self._at, prompt_id, tentative=True)]
        if message.text and message.kind != "relayed":
            return self._prompt(record, prompt_id, message)
        relay = [message.as_prompt(self._at, prompt_id)] if message.text else []
        return [*self._notice(words), *relay]

    def _notice(self, words: str) -> list[e.Event]:
        """Return the events of a message that the person did not type."""
        at = self._at
        if words.startswith("<bash-std") and self._shell_escape:
            ended = e.CallEnded(at, self._shell_escape, "ok", e.UNKNOWN_EXIT, prompts.shell_output(words))
            return [ended, e.TurnEnded(at)]
        if words.startswith("<command-name>/clear<"):
            self._was_cleared = True
            return [e.Observed(at, cleared_at=at)]
        if words.startswith(("<command-name>/exit<", "<command-name>/quit<")):
            return [e.Observed(at, exited_at=at)]
        return [*prompts.ended_jobs(at, words), *self._tools.jobs.fired_by(at, words)]

    def _prompt(self, record: Record, prompt_id: str, message: Message) -> list[e.Event]:
        at, parent = self._at, text(record, "parentUuid")
        events: list[e.Event] = []
        earlier = self._prompt_after.get(parent)
        if earlier and (parent or self._has_parents or "turnPosition" in record):
            events.append(e.Rewound(at, earlier))
        self._prompt_after[parent] = prompt_id
        events.append(message.as_prompt(at, prompt_id))
        if message.kind == "shell":
            self._shell_escape = prompt_id
            cwd = posix_path(text(record, "cwd")) or None
            events += [
                e.CallStarted(at, prompt_id, "Bash", "", message.text, cwd),
                e.CallPermitted(at, prompt_id),
            ]
        return events

    def _assistant(self, record: Record) -> list[e.Event]:
        at, message = self._at, record["message"]
        content = message["content"]
        if record.get("isApiErrorMessage"):
            return [_failure(at, record, prompts.content_text(content))]
        if message.get("model") == "<synthetic>":
            return []
        if record.get("parentUuid"):
            self._has_parents = True
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        events: list[e.Event] = []
        for index, block in enumerate(content):
            if block["type"] == "tool_use":
                events += self._tools.start(at, block, posix_path(text(record, "cwd")) or self._cwd)
            elif block["type"] == "text" and text(block, "text").strip():
                stop = message.get("stop_reason")
                is_final = None if stop is None else stop not in ("tool_use", "pause_turn")
                events.append(e.Replied(at, block["text"], is_final, str(index)))
        tokens = _context_tokens(message)
        if tokens and tokens != self._tokens:
            self._tokens = tokens
            events.append(e.Measured(at, tokens))
        if not self._has_own_reply:
            events += self._lineage(record)
        return events

    def _lineage(self, reply: Record) -> list[e.Event]:
        """Return which session a reply shows this one to come from, if any.

        `--fork-session` copies its parent's replies without the requests that brought them.
        """
        first_id = text(reply, "session_id")  # That of the first session in this process.
        if self._is_subagent or first_id in ("", reply.get("sessionId")):
            self._has_own_reply = True
            return []
        requester = text(reply, "requestSessionId")
        parent = requester or first_id
        is_copy = requester not in ("", reply.get("sessionId")) or not self._was_cleared
        # A move to the agents view makes such a copy too, but the session is the same.
        parent_file = self._folder / f"{os.path.basename(parent)}.jsonl"
        may_be_fork = is_copy and not self._has_requested
        if may_be_fork and storage.continued_in(parent_file) != reply.get("sessionId"):
            return [e.Forked(self._at, parent)]
        self._has_own_reply = True
        return [e.Observed(self._at, predecessor=first_id)]

    def _request(self, _: Record) -> Iterable[e.Event]:
        self._has_requested = True
        return ()

    def _system(self, record: Record) -> Iterator[e.Event]:
        subtype = record.get("subtype")
        if subtype == "turn_duration" and not record.get("isSidechain"):
            yield e.TurnEnded(self._at)
        elif subtype == "compact_boundary":
            self._tokens = 0
            self._tokens_after_compaction = number(table(record, "compactMetadata"), "postTokens")
        elif subtype == "away_summary":
            recap = text(record, "content").removesuffix("(disable recaps in /config)").strip()
            yield e.Observed(self._at, recap=recap or None)
        elif subtype == "local_command":
            yield from self._notice(text(record, "content"))

    def _attachment(self, record: Record) -> Iterator[e.Event]:
        at, attachment = self._at, table(record, "attachment")
        kind = attachment.get("type")
        if kind == "session_cron_carry":
            for job in rows(attachment, "ended"):
                yield e.JobEnded(at, job if isinstance(job, str) else text(job, "id"), "interrupted")
        elif kind == "queued_command":
            words = prompts.words_in(attachment)
            message = prompts.read_user_message(attachment, words)
            if message.text and message.kind != "relayed":
                yield message.as_prompt(
                    at, text(record, "uuid") or f"queued-{self._bookkeeping}", mid_turn=True
                )
            else:
                yield from self._notice(words)

    def _queue_operation(self, record: Record) -> Iterable[e.Event]:
        """A job's notice is queued as soon as it ends, and may be delivered much later."""
        content = record.get("content")
        if record.get("operation") == "enqueue" and isinstance(content, str):
            return prompts.ended_jobs(self._at, content)
        return ()

    def _call_started(self, record: Record) -> Iterable[e.Event]:
        return self._tools.permit(self._at, text(record, "toolUseId"))

    def _title_or_link(self, record: Record) -> Iterator[e.Event]:
        yield e.Observed(
            self._at,
            cwd=posix_path(text(record, "relocatedCwd")) or None,
            title=text(record, "aiTitle") or None,
            name=text(record, "customTitle") or None,
            pr_url=text(record, "prUrl") or None,
        )


_HANDLERS: dict[object, Callable[[TranscriptReader, Record], Iterable[e.Event]]] = {
    "system": TranscriptReader._system,
    "attachment": TranscriptReader._attachment,
    "queue-operation": TranscriptReader._queue_operation,
    "call-started": TranscriptReader._call_started,
    "api-request": TranscriptReader._request,
    "ai-title": TranscriptReader._title_or_link,
    "custom-title": TranscriptReader._title_or_link,
    "pr-link": TranscriptReader._title_or_link,
    "relocated": TranscriptReader._title_or_link,
}
