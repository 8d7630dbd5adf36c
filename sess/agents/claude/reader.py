"""Reading Claude Code's transcript records, old and new, as events."""

import os
import re
from collections.abc import Iterable, Iterator

from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.claude.client import continued_in
from sess.agents.claude.tools import INTERRUPTION, Tools, content_text, edit_in, feedback_in
from sess.agents.client import Session, Transcript
from sess.agents.readers import FileReader, RecordEvents, record_at
from sess.agents.records import Record, moment, number, posix_path, rows, table, table_if_any, text
from sess.agents.speakers import read_message, relayed
from sess.agents.tool_calls import shell_ended, shell_escape

# A quote within a JSON string is escaped, so no text can pose as one of the patterns of `skips`.
_FIRST_TYPE = re.compile(rb'"type": ?"([\w-]{1,40})"')
_BOOKKEEPING = frozenset(
    b"progress api-request-shape api-request-blob api-request-route atis-latch file-history-snapshot "
    b"file-history-delta last-prompt mode permission-mode tools-used cost-state worktree-state agent-name "
    b"declined-call summary".split()  # A `summary` record is the title of some other conversation.
)
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
# The client ends a summary or a plan with these directions to the model.
_DIRECTIONS = (
    r"\nIf you need specific details from before|\n(?:Please c|C)ontinue the conversation from where"
)
# Early versions mark these in no other way.
_CLIENT_NOTICES = (
    "Caveat: The messages below",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "Unknown skill:",
)
_NOTIFICATION = "<task-notification>"
_JOB_OUTCOMES: dict[str, e.CallOutcome] = {"completed": "ok", "failed": "failed"}
_CONTEXT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def _words_in(record: Record) -> str:
    """Return the text of a user record, or of the attachment that holds a message queued mid-turn."""
    content = record["message"]["content"] if "message" in record else record.get("prompt")
    words = content_text(content)
    return "[Image]" if content and not words else words


def _tagged(content: str, tag: str) -> str:
    return content.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _origin(record: Record) -> str:
    return text(table(record, "origin"), "kind")


def _is_built_in(record: Record, words: str) -> bool:
    """Return whether this is one of the client's own commands. A skill's record has its message first."""
    return words.startswith("<command-name>") and _origin(record) != "human"


def _user_message(record: Record, words: str) -> e.Message:
    """Return what a user record or a queued message says, and who said it."""
    origin = _origin(record)
    is_queued_notice = record.get("commandMode", "prompt") != "prompt"
    if origin not in ("", "human") or record.get("promptSource") == "system" or is_queued_notice:
        return relayed(words)
    unmarked = "" if origin else words
    if record.get("isMeta") or unmarked.startswith(_CLIENT_NOTICES):
        return e.Message("")
    if unmarked.startswith(_NOTIFICATION):  # A line of advice follows the block.
        return relayed(words)
    if words.startswith(("<command-message>", "<command-name>")):
        name, arguments = _tagged(words, "command-name").removeprefix("/"), _tagged(words, "command-args")
        is_bare_built_in = _is_built_in(record, words) and not arguments
        if not name or is_bare_built_in:
            return e.Message("")
        return read_message(f"/{name} {arguments}", by_person=True)._replace(kind="skill")
    if words.startswith("<bash-input>"):
        return shell_escape(_tagged(words, "bash-input"))
    message = read_message(words, by_person=origin == "human")
    if "planContent" in record:
        return e.Message(re.split(_DIRECTIONS, message.text)[0].strip(), typed="")
    return message


def _shell_output(words: str) -> str:
    """Return the output of a command that the person ran with `!`."""
    return f"{_tagged(words, 'bash-stdout')}\n{_tagged(words, 'bash-stderr')}"


def _summary_in(words: str) -> str:
    if words.startswith(_SUMMARY_OPENING):
        words = words.partition("Summary:\n")[2] or words.partition("\n")[2]
    return re.split(_DIRECTIONS, words)[0].strip()


def _ended_jobs(at: float, words: str) -> Iterator[e.Event]:
    """Yield the ends of jobs that a message reports. A monitor that goes on sends no status."""
    for notice in words.split(_NOTIFICATION)[1:]:
        status = _tagged(notice, "status")
        if status not in ("", "running"):
            yield e.JobEnded(at, _tagged(notice, "task-id"), _JOB_OUTCOMES.get(status, "interrupted"))


def _blocks(record: Record) -> list[Record]:
    """Return the blocks of a message. One that holds only text may have a string in their place."""
    content = record["message"]["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _block_of(record: Record, call_id: str) -> Record:
    """Return the block that holds a call or its result, if the record has it."""
    for block in _blocks(record) if "message" in record else ():
        if call_id in (block.get("id"), block.get("tool_use_id")):
            return block
    return {}


class TranscriptReader(FileReader):
    warns_of_unknown = False

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self.cwd = ""  # That of the first message, whatever `cd` does later.
        self._tools = Tools()
        self._at = 0.0  # The time of the last record that had one.
        self._setting: tuple[object, object] = (None, None)  # The branch and the entry point, as last seen.
        self._shell_escape = ""  # The id of the last command that the person ran with `!`.
        self._seen: set[str] = set()  # A resume can write the whole history again.
        self._seen_packed = b""  # The same ids between reads. A large set is slow to load from the cache.
        self._prompt_after: dict[str, str] = {}  # By parent record. A second prompt there is a rewind.
        self._has_parents = False  # Whether this version links its records at all.
        # These tell a fork from a clear. In both, replies carry another session's id.
        self._was_cleared = self._has_requested = self._has_own_reply = False

    @classmethod
    def text_at(cls, position: Position) -> str:
        record = record_at(position)
        if position.part == "reply":
            return text(_blocks(record)[int(position.key)], "text")
        block = _block_of(record, position.key)
        if "input" in block:
            return text(block["input"], "plan" if position.part == "plan" else "command")
        if position.part == "plan":
            return text(table(record, "toolUseResult"), "plan")
        if block:
            output = content_text(block.get("content"))
            return feedback_in(record, output) if position.part == "feedback" else output
        record = table(record, "attachment") or record
        words = _words_in(record)
        if position.part == "summary":
            return _summary_in(words)
        return _shell_output(words) if position.part == "output" else _user_message(record, words).text

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        given = table(_block_of(record_at(call_at), call_at.key), "input")
        return edit_in(given, table_if_any(record_at(result_at), "toolUseResult"), file.path)

    def read_new(self) -> Iterator[RecordEvents]:
        self._seen.update(self._seen_packed.decode().split())
        yield from super().read_new()
        self._seen_packed = " ".join(map(str, self._seen)).encode(errors="replace")
        self._seen.clear()

    def skips(self, line: bytes) -> bool:
        """Thinking and bookkeeping make up much of a transcript."""
        first = _FIRST_TYPE.search(line, 0, 600)
        if first is None:
            return False
        kind = first[1]
        if kind == b"message":
            is_thinking = line.find(b'"content":[{"type":"thinking"', 0, 1000) > 0
            return is_thinking and b'"type":"text"' not in line and b'"type":"tool_use"' not in line
        if kind == b"attachment" or line.endswith(b'"attachment":{', 0, first.start()):
            return not re.search(rb'"(?:queued_command|session_cron_carry)"', line[:2000])
        if kind == b"api-request":
            return self._has_requested
        return kind in _BOOKKEEPING

    def events_of(self, record: Record) -> Iterable[e.Event]:
        kind, uuid, stamp = record.get("type"), record.get("uuid"), record.get("timestamp")
        if uuid in self._seen:
            return ()
        if uuid:
            self._seen.add(uuid)
        if stamp:
            self._at = moment(stamp)
        if kind not in ("user", "assistant"):
            return self._other(kind, record)
        events = list(self._user(record) if kind == "user" else self._assistant(record))
        self.understood += 1
        if record.get("isSidechain"):  # Early versions kept these among the session's own records.
            return [e.BySubagent(self._at), *events]
        if record.get("forkedFrom"):  # `/branch` marks each record that it copies.
            events.append(e.Forked(self._at, text(record["forkedFrom"], "sessionId")))
        if not self.cwd or (record.get("gitBranch"), record.get("entrypoint")) != self._setting:
            events.insert(0, self._observe(record))
        return events

    def _observe(self, record: Record) -> e.Observed:
        self._setting = branch, entry_point = record.get("gitBranch"), record.get("entrypoint")
        observed = e.Observed(self._at, headless=entry_point == "sdk-cli")  # That of `claude -p`.
        if branch and branch != "HEAD":
            observed.branch = text(record, "gitBranch")
        if not self.cwd:
            observed.cwd = self.cwd = posix_path(text(record, "cwd"))
        return observed

    def _other(self, kind: object, record: Record) -> Iterator[e.Event]:
        at = self._at
        match kind:
            case "system":
                yield from self._system(record)
            case "attachment":
                yield from self._attachment(table(record, "attachment"), text(record, "uuid"))
            case "queue-operation" if record.get("operation") == "enqueue":
                # A job's notice is queued as soon as it ends, and may be delivered much later.
                yield from _ended_jobs(at, str(record.get("content")))
            case "call-started":
                yield from self._tools.permit(at, text(record, "toolUseId"))
            case "api-request":
                self._has_requested = True
            case "ai-title" | "custom-title":
                yield e.Observed(at, title=text(record, "aiTitle"), name=text(record, "customTitle"))
            case "pr-link" | "relocated":
                yield e.Observed(at, posix_path(text(record, "relocatedCwd")), pr_url=text(record, "prUrl"))
            case _ if kind is None or "message" in record or "uuid" in record:
                self.unknown += 1

    def _system(self, record: Record) -> Iterator[e.Event]:
        match record.get("subtype"):
            case "turn_duration" if not record.get("isSidechain"):
                yield e.TurnEnded(self._at)
            case "compact_boundary":
                self.tokens = number(table(record, "compactMetadata"), "postTokens")
            case "away_summary":
                recap = text(record, "content").removesuffix("(disable recaps in /config)")
                yield e.Observed(self._at, recap=recap.strip())
            case "local_command":
                yield from self._notice(text(record, "content"))

    def _attachment(self, attachment: Record, uuid: str) -> Iterator[e.Event]:
        if attachment.get("type") == "session_cron_carry":
            for job in rows(attachment, "ended"):
                yield e.JobEnded(self._at, job if isinstance(job, str) else text(job, "id"), "interrupted")
        elif attachment.get("type") == "queued_command":
            words = _words_in(attachment)
            message = _user_message(attachment, words)
            if message.is_request:
                yield e.Prompted(self._at, uuid or f"queued-{self.understood}", message, mid_turn=True)
            else:
                yield from self._notice(words)

    def _user(self, record: Record) -> Iterator[e.Event]:
        results = [block for block in _blocks(record) if block["type"] == "tool_result"]
        for block in results:
            yield from self._tools.end(self._at, block, record)
        if results or record.get("isSidechain"):
            return
        words = _words_in(record)
        is_unmarked_summary = words.startswith(_SUMMARY_OPENING) and not _origin(record)
        if record.get("isCompactSummary") or is_unmarked_summary:
            yield e.Compacted(self._at, _summary_in(words))
        elif words.startswith(INTERRUPTION):
            yield e.TurnEnded(self._at, interrupted=True)
        else:
            yield from self._prompt(record, words)

    def _prompt(self, record: Record, words: str) -> Iterator[e.Event]:
        at, parent = self._at, text(record, "parentUuid")
        message = _user_message(record, words)
        prompt_id = text(record, "uuid") or f"prompt-{self.understood}"
        if not message.is_request or _is_built_in(record, words):
            yield from self._notice(words)
            if message.text:
                yield e.Prompted(at, prompt_id, message, tentative=True)
            return
        is_parent_recorded = bool(parent) or self._has_parents or "turnPosition" in record
        if is_parent_recorded and parent in self._prompt_after:
            yield e.Rewound(at, self._prompt_after[parent])
        self._prompt_after[parent] = prompt_id
        yield e.Prompted(at, prompt_id, message)
        if message.kind == "shell":
            self._shell_escape = prompt_id
            cwd = posix_path(text(record, "cwd"))
            yield e.CallStarted(at, prompt_id, "Bash", "", message.text, cwd, permitted=True)

    def _notice(self, words: str) -> Iterator[e.Event]:
        """Yield the events of a message that the person did not type."""
        at = self._at
        if words.startswith("<bash-std") and self._shell_escape:
            yield shell_ended(at, self._shell_escape, e.UNKNOWN_EXIT, _shell_output(words))
            yield e.TurnEnded(at)
        elif words.startswith("<command-name>/clear<"):
            self._was_cleared = True
            yield e.Observed(at, cleared_at=at)
        elif words.startswith(("<command-name>/exit<", "<command-name>/quit<")):
            yield e.Observed(at, exited_at=at)
        else:
            yield from _ended_jobs(at, words)
            yield from self._tools.fired_by(at, words)

    def _assistant(self, record: Record) -> Iterator[e.Event]:
        at, message = self._at, record["message"]
        if record.get("isApiErrorMessage"):
            words = content_text(message["content"])
            yield e.Failed.of(at, words, record.get("error"), record.get("apiErrorStatus"))
            return
        if message.get("model") == "<synthetic>":
            return
        if record.get("parentUuid"):
            self._has_parents = True
        for index, block in enumerate(_blocks(record)):
            if block["type"] == "tool_use":
                yield from self._tools.start(at, block, posix_path(text(record, "cwd")) or self.cwd)
            elif block["type"] == "text" and text(block, "text").strip():
                stop = message.get("stop_reason")
                is_final = None if stop is None else stop not in ("tool_use", "pause_turn")
                yield e.Replied(at, block["text"], is_final, str(index))
        if record.get("isSidechain"):
            return
        usage = table(message, "usage")
        self.tokens = int(sum(filter(None, map(usage.get, _CONTEXT_TOKENS)))) or self.tokens
        if not self._has_own_reply:
            yield from self._lineage(record)

    def _lineage(self, reply: Record) -> Iterator[e.Event]:
        """Yield which session a reply shows this one to come from, if any.

        `--fork-session` copies its parent's replies without the requests that brought them.
        """
        own_id, requester = reply.get("sessionId"), text(reply, "requestSessionId")
        first_id = text(reply, "session_id")  # That of the first session in this process.
        if first_id in ("", own_id):
            self._has_own_reply = True
            return
        parent = requester or first_id
        is_copy = requester not in ("", own_id) or not self._was_cleared
        # A move to the agents view makes such a copy too, but the session is the same.
        parent_file = f"{os.path.dirname(self.transcript.file)}/{os.path.basename(parent)}.jsonl"
        if is_copy and not self._has_requested and continued_in(parent_file) != own_id:
            yield e.Forked(self._at, parent)
        else:
            self._has_own_reply = True
            yield e.Observed(self._at, predecessor=first_id)


READER = TranscriptReader
