"""The part of the fold that follows tool calls: what they changed, checked, committed and left running."""

from bisect import insort
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from sess.agents import events as e
from sess.agents.digest import Call, Check, Commit, Digest, Job, Run, Touch, Turn
from sess.agents.fold.limits import DOCUMENT, RUNS, TOUCHES_PER_FILE, excerpt, line, merge_oldest, rough
from sess.agents.records import output_ends
from sess.agents.shell.intent import Effects, Intent, read_effects, read_intent, restored_by
from sess.agents.shell.status import listed_as_dirty
from sess.base.files import fingerprint, is_path
from sess.base.text import spelled_out

_FILES_PER_TURN = 200
_CHECKS_PER_TURN = 30
_TIME = attrgetter("at")
_VERBS = {"edit": "editing", "replace": "editing", "patch": "editing", "write": "writing", "read": "reading"}


class _Shell(NamedTuple):
    command: str
    started: float
    intent: Intent
    by_subagent: bool


@cache
def _verb(tool: str) -> str | None:
    return next((verb for word, verb in _VERBS.items() if word in tool.lower()), None)


def _doing(call: Call, shell: _Shell | None) -> str:
    if shell:
        subject = shell.intent.commits[0].name if shell.intent.commits else ""
        command, heredoc, _ = shell.command.partition("<<")
        return f'committing "{subject}"' if subject else f"running `{command}{'…' if heredoc else ''}`"
    about, verb = call.about, _verb(call.tool)
    if about and verb:
        return f"{verb} {about.rpartition('/')[2]}"
    return f"using {call.tool} ({about})" if about else f"using {call.tool}"


class Work:
    def __init__(self, digest: Digest) -> None:
        self.digest = digest
        self._shells: dict[str, _Shell] = {}  # Under way, by call or job.
        self._raw_runs = self._raw_commits = 0  # How many of the newest are not yet sealed.
        self.unsealed: set[str] = set()  # Turns whose text changed.

    def turn_at(self, at: float, by_subagent: bool) -> Turn | None:
        """A subagent's file is read after its parent's, so its work is placed by time."""
        for turn in reversed(self.digest.turns):
            if not by_subagent or turn.started <= at:
                self.unsealed.add(turn.id)
                return turn
        return None

    def start_call(self, event: e.CallStarted, by_subagent: bool) -> None:
        digest, turn = self.digest, self.turn_at(event.at, by_subagent)
        command = None if event.command is None else rough(event.command, DOCUMENT)
        call = Call(
            event.id, event.tool, rough(event.about), command, event.cwd, event.at, False, by_subagent
        )
        if event.command is not None:
            intent = read_intent(event.command, event.cwd or digest.cwd)
            if turn and intent.sess_calls:
                turn.sess_calls += tuple(line(name, 20) for name in intent.sess_calls)
            if intent.only_sess:
                digest.open_sess_call = call
                return
            self._shells[event.id] = _Shell(command or "", event.at, intent, by_subagent)
        digest.open_calls[event.id] = call
        if not by_subagent:
            digest.tool_calls += 1
            if turn:
                turn.calls += 1
                turn.last_call = _doing(call, self._shells.get(call.id))
                turn.ends_in_failure = False

    def permit_call(self, call_id: str) -> None:
        digest = self.digest
        if call := digest.open_calls.get(call_id):
            digest.open_calls[call_id] = Call(*call[:6], True, call.by_subagent)
        elif digest.open_sess_call and digest.open_sess_call.id == call_id:
            digest.open_sess_call = digest.open_sess_call._replace(permitted=True)

    def end_call(self, event: e.CallEnded) -> None:
        digest = self.digest
        digest.open_calls.pop(event.id, None)
        if digest.open_sess_call and digest.open_sess_call.id == event.id:
            digest.open_sess_call = None
        if (shell := self._shells.pop(event.id, None)) and event.outcome != "denied":
            self._finish(shell, event.at, event.outcome, event.exit_code, event.output)
            if digest.turns and not shell.by_subagent:
                digest.turns[-1].ends_in_failure = event.outcome == "failed" or bool(event.exit_code)

    def abandon_calls(self, at: float, *, by_subagent: bool = False) -> None:
        """Calls that will get no result. One that had begun may still have written something."""
        for call in [each for each in self.digest.open_calls.values() if each.by_subagent == by_subagent]:
            self.end_call(e.CallEnded(at, call.id, "interrupted" if call.permitted else "denied"))
        if not by_subagent:
            self.digest.open_sess_call = None

    def _finish(
        self, shell: _Shell, at: float, outcome: e.CallOutcome, code: int | None, output: str
    ) -> None:
        intent, code = shell.intent, code or int(outcome != "ok")
        if intent.may_write:
            # A commit's hooks refuse it when they have reformatted something.
            formats = intent.formats or (bool(intent.commits) and outcome == "failed")
            restores = restored_by(intent, code, output)
            self.digest.runs.append(Run(shell.command, shell.started, at, formats, intent.stashes, restores))
            self._raw_runs += 1
            del self.digest.runs[:-RUNS]
        if intent.status_in:
            # What it lists may be what the same line goes on to commit.
            self.see_status(shell.started if intent.commits else at, output, intent.status_in)
        if not (intent.writes or intent.checks or intent.commits or intent.push):
            return
        effects = read_effects(intent, code, output)
        self._record_writes(shell, at, effects)
        if outcome != "interrupted":
            self._record_results(shell, at, effects)

    def _record_writes(self, shell: _Shell, at: float, effects: Effects) -> None:
        for write in effects.writes:
            if write.empty and write.path in self.digest.files:
                continue
            after = fingerprint("") if write.empty else None
            touch = Touch(
                at,
                write.change,
                "shell",
                after=after,
                began=shell.started,
                origin=write.origin,
                source=write.source,
            )
            self.touch(write.path, touch, shell.by_subagent)

    def _record_results(self, shell: _Shell, at: float, effects: Effects) -> None:
        digest = self.digest
        if effects.signing_failed is not None:
            digest.signing_failed = effects.signing_failed
        turn = self.turn_at(shell.started, True) or self.turn_at(at, False)
        for sha, subject in effects.commits:
            digest.commits.append(Commit(sha, rough(subject), shell.started, at))
            self._raw_commits += 1
            del digest.commits[:-RUNS]
            if turn:
                turn.commits = (*turn.commits, rough(subject))[-RUNS:]
        if turn:
            turn.pushed |= effects.pushed
            for name, passed in effects.checks.items():
                checks = sorted((*turn.checks, Check(name, shell.command, passed, at)), key=_TIME)
                turn.checks = tuple({each.name: each for each in checks}.values())[-_CHECKS_PER_TURN:]

    def touch(self, path: str, touch: Touch, by_subagent: bool) -> None:
        if not path.startswith("/") or (path not in self.digest.files and not is_path(path)):
            return
        touches = self.digest.files.setdefault(path, [])
        insort(touches, touch, key=_TIME)
        if len(touches) > TOUCHES_PER_FILE:
            merge_oldest(touches)
        turn = self.turn_at(touch.at, by_subagent)
        if turn and len(turn.files) < _FILES_PER_TURN and path not in turn.files:
            turn.files += (path,)

    def see_status(self, at: float, output: str, cwd: str) -> None:
        """A path keeps its first sighting, and the last one before each touch."""
        for path in filter(is_path, listed_as_dirty(output_ends(output), cwd)):
            times = self.digest.seen_dirty.setdefault(path, [])
            if len(times) > 1 and not any(times[-1] < each.at for each in self.digest.files.get(path, ())):
                times.pop()
            insort(times, at)
            del times[1:-TOUCHES_PER_FILE]

    def start_job(self, event: e.JobStarted) -> None:
        digest, command = self.digest, event.command
        if digest.open_sess_call and digest.open_sess_call.id == event.call:
            return
        if shell := self._shells.pop(event.call or "", None):
            self._shells[event.id], command = shell, shell.command
            for write in shell.intent.sure_writes:
                self.touch(write.path, Touch(event.at, write.change, "shell"), shell.by_subagent)
        elif command and read_intent(command, digest.cwd).only_sess:
            return
        what = line(event.what or command or event.kind)
        digest.jobs[event.id] = Job(
            event.id, event.kind, what, event.at, command and line(command), event.output, event.pid
        )

    def end_job(self, event: e.JobEnded) -> None:
        if job := self.digest.jobs.get(event.id):
            self.digest.jobs[event.id] = job._replace(outcome=event.outcome)
            if shell := self._shells.pop(event.id, None):
                self._finish(shell, event.at, event.outcome, None, "")

    def seal(self) -> None:
        digest = self.digest
        for n in range(-min(self._raw_runs, len(digest.runs)), 0):
            digest.runs[n] = digest.runs[n]._replace(command=line(digest.runs[n].command, 120))
        for n in range(-min(self._raw_commits, len(digest.commits)), 0):
            digest.commits[n] = digest.commits[n]._replace(subject=line(digest.commits[n].subject))
        self._raw_runs = self._raw_commits = 0
        digest.open_calls = {key: _sealed(call) for key, call in digest.open_calls.items()}
        digest.open_sess_call = digest.open_sess_call and _sealed(digest.open_sess_call)
        self._shells = {key: each._replace(command=line(each.command)) for key, each in self._shells.items()}


def _sealed(call: Call) -> Call:
    command = call.command and excerpt(spelled_out(call.command), DOCUMENT)
    return call._replace(tool=line(call.tool), about=line(call.about), command=command)
