"""Folding tool calls and jobs: what they changed, checked, committed and left running."""

from bisect import insort
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from sess.agents import events as e
from sess.agents.changes import Position, Run, Touch
from sess.agents.digest import Call, Check, Commit, Digest, Job, Turn, Unfinished
from sess.agents.masking import label
from sess.agents.records import WRONG_SHAPE
from sess.agents.shell.intent import Intent, made_change, read_effects, read_intent
from sess.agents.shell.writes import Write
from sess.base.files import is_path
from sess.base.text import one_line

_READING_TOOLS = ("read", "Read", "view")


def _is_file(path: str) -> bool:
    return path.startswith("/") and is_path(path)


def _add_check(turn: Turn, check: Check) -> None:
    """Keep the newest run of each check. A subagent's runs arrive out of order."""
    runs = sorted((*turn.checks, check), key=attrgetter("at"))
    turn.checks = tuple({run.name: run for run in runs}.values())


class WorkFold:
    """Adds work to a digest. That is all that a subagent adds, since its conversation is not the person's."""

    is_subagent = True

    def __init__(self, digest: Digest, unfinished: Unfinished) -> None:
        self.digest = digest
        self.unfinished = unfinished
        self.position = Position("", "", 0)  # Of the record that is being folded.
        self.handlers: dict[type[e.Event], Callable[[Any], None]] = {
            e.CallStarted: self.start_call,
            e.PermissionChanged: self.change_permission,
            e.FilesChanged: self.change_files,
            e.CallEnded: self.end_call,
            e.CallsAbandoned: self.abandon_calls,
            e.JobStarted: self.start_job,
            e.JobEnded: self.end_job,
        }

    def add_record(self, position: Position, events: Iterable[e.Event]) -> int:
        """Fold the events of one record, and return how many of them were damaged."""
        self.position = position
        damaged = 0
        for event in events:
            try:
                handler = self.handlers.get(type(event))
                if handler:
                    handler(event)
            except WRONG_SHAPE:
                damaged += 1
        return damaged

    def turn_of(self, at: float, by_subagent: bool) -> Turn | None:
        """A subagent's transcript is read after its parent's, so its work is placed by time."""
        if by_subagent:
            return self.digest.turn_at(at)
        return self.digest.turns[-1] if self.digest.turns else None

    def start_call(self, event: e.CallStarted) -> None:
        cwd = event.cwd or self.digest.cwd
        call = Call(event.id, event.tool, event.about, event.command, cwd, event.at, event.permitted)
        call.by_subagent = self.is_subagent
        call.position = self.position
        self.unfinished.calls[call.id] = call
        if call.command and "sess" in call.command:
            intent = read_intent(call.command, cwd)
            call.only_sess = intent.only_sess
            turn = self.turn_of(event.at, self.is_subagent)
            if turn:
                turn.sess_calls += tuple(label(name, 20) for name in intent.sess_calls)

    def change_permission(self, event: e.PermissionChanged) -> None:
        call = self.unfinished.calls.get(event.id)
        if call:
            call.permitted = event.permitted
            call.about = event.about or call.about

    def _add_touch(self, path: str, touch: Touch, by_subagent: bool) -> None:
        if path not in self.digest.files and not _is_file(path):
            return
        insort(self.digest.files.setdefault(path, []), touch, key=attrgetter("at"))
        turn = self.turn_of(touch.at, by_subagent)
        if turn:
            turn.edited_at = max(turn.edited_at, touch.at)
            if path not in turn.files:
                turn.files += (path,)

    def change_files(self, event: e.FilesChanged) -> None:
        call = self.unfinished.calls.get(event.id)
        if call and call.command:
            self._add_observed(call, read_intent(call.command, call.cwd), event)
            return
        call_at = call.position.of(None, event.id) if call else None
        result_at = self.position.of(None, event.id)
        writes_whole_files = call and call.tool.lower() == "write"
        for file in event.changes:
            touch = Touch(event.at, file.change, "tool", file.origin, call_at=call_at, result_at=result_at)
            if file.change == "created" or writes_whole_files:
                touch = replace(touch, read_at=self.unfinished.last_read.get(file.path))
            self._add_touch(file.path, touch, self.is_subagent)

    def _add_observed(self, call: Call, intent: Intent, event: e.FilesChanged) -> None:
        """Record the changes that the client saw after a command, if they are likely to be the command's."""
        if intent.formats:  # A formatter accounts only for formatting.
            return
        command_at = call.position.of("command", call.id)
        for file in event.changes:
            if made_change(intent, file.path, file.change == "created", event.at - call.started):
                touch = Touch(event.at, file.change, "observed", call_at=command_at, result_at=self.position)
                self._add_touch(file.path, touch, call.by_subagent)

    def _add_writes(self, call: Call, writes: list[Write], at: float) -> None:
        for write in writes:
            touch = Touch(
                at,
                write.change,
                "shell",
                origin=write.origin,
                is_copy=write.is_copy,
                shown=write.shown,
                step=write.step,
                call_at=call.position.of("command", call.id),
                read_at=self.unfinished.last_read.get(write.path),
            )
            self._add_touch(write.path, touch, call.by_subagent)

    def _add_reads(self, paths: Iterable[str], call_id: str) -> None:
        for path in paths:
            if path in self.unfinished.last_read or _is_file(path):
                self.unfinished.last_read[path] = self.position.of("output", call_id)

    def end_call(self, event: e.CallEnded) -> None:
        call = self.unfinished.calls.pop(event.id, None)
        if call is None or call.only_sess or event.outcome == "denied":
            return
        if call.command:
            self._end_command(call, read_intent(call.command, call.cwd), event)
        elif call.tool.startswith(_READING_TOOLS) and event.outcome in ("ok", "unknown"):
            self._add_reads([call.about], call.id)

    def end_calls(self, calls: list[Call], at: float) -> None:
        """End calls that will get no result. One that had begun may still have written something."""
        for call in calls:
            WorkFold.end_call(self, e.CallEnded(at, call.id, "interrupted" if call.permitted else "denied"))

    def abandon_calls(self, event: e.CallsAbandoned) -> None:
        calls = self.unfinished.calls.values()
        self.end_calls([call for call in calls if call.position.file == self.position.file], event.at)

    def _end_command(self, call: Call, intent: Intent, event: e.CallEnded) -> None:
        was_awaited = event.exit_code is not None or not isinstance(event, e.JobEnded)
        if self.digest.turns and was_awaited and not call.by_subagent:
            self.digest.turns[-1].ends_in_failure = event.outcome == "failed"
        if intent.may_write or intent.push:
            self._add_effects(call, intent, event)
        if event.output:
            self._add_reads(intent.files_shown(event.output), event.id)

    def _add_effects(self, call: Call, intent: Intent, event: e.CallEnded) -> None:
        if event.outcome == "unknown":  # Only git can show whether it committed or pushed.
            effects = read_effects(intent, e.UNKNOWN_EXIT, event.output)
            effects = replace(effects, commits=[], pushed=False, signing_failed=None)
        else:
            effects = read_effects(intent, event.exit_code or int(event.outcome != "ok"), event.output)
        if intent.may_write:
            formats = tuple(filter(is_path, intent.formats))
            if intent.commits and not effects.commits:
                formats = ("/",)  # A commit's hooks refuse it when they have reformatted something.
            only_checks = not intent.writers and not intent.commits
            command_at = call.position.of("command", call.id)
            installs = tuple(intent.installs)
            run = Run(call.started, event.at, command_at, formats, installs, intent.stashes, only_checks)
            self.digest.runs.append(run)
            self._add_writes(call, effects.writes, event.at)
        if event.outcome == "interrupted":
            return
        if effects.signing_failed is not None:
            self.digest.signing_failed = effects.signing_failed
        commits = [Commit(sha, one_line(title), call.started, event.at) for sha, title in effects.commits]
        self.digest.commits += commits
        turn = self.digest.turn_at(call.started) or self.turn_of(event.at, by_subagent=False)
        if turn is None:
            return
        turn.commits += tuple(commit.subject for commit in commits)
        turn.pushed |= effects.pushed
        output_at = self.position.of("output", event.id) if event.output else None
        for name, passed in effects.checks.items():
            _add_check(turn, Check(label(name), label(call.command or ""), passed, event.at, output_at))

    def start_job(self, event: e.JobStarted) -> None:
        call = self.unfinished.calls.pop(event.call, None)
        command = event.command
        if call and call.command:
            command = call.command
        intent = read_intent(command, call.cwd if call else self.digest.cwd)
        if intent.only_sess:
            return
        if call:
            self.unfinished.background_calls[event.id] = call
            self._add_writes(call, intent.sure_writes, event.at)
        turn = self.turn_of(event.at, self.is_subagent)
        self.digest.jobs[event.id] = Job(
            event.id,
            event.kind,
            label(event.what or command or event.kind),
            event.at,
            command=label(command) or None,
            output=event.output or None,
            pid=event.pid,
            turn=turn.id if turn else "",
            outlasted_wait=event.outlasted_wait,
        )

    def end_job(self, event: e.JobEnded) -> None:
        job = self.digest.jobs.get(event.id)
        if job:
            job.outcome = event.outcome
        call = self.unfinished.background_calls.pop(event.id, None)
        if call and call.command:
            self._end_command(call, read_intent(call.command, call.cwd), event)
