"""The part of the fold that follows tool calls: what they checked, committed and left running."""

from functools import cache
from operator import attrgetter

from msgspec.structs import replace

from sess.agents import events as e
from sess.agents.digest import Call, Check, Commit, Digest, Job, Turn
from sess.agents.fold import files
from sess.agents.fold.files import ShellCall, ShellResult
from sess.agents.masking import label, masked, masked_line
from sess.agents.positions import Position
from sess.agents.shell.intent import Intent, read_effects, read_intent
from sess.base.text import spelled_out

_VERBS = {"edit": "editing", "replace": "editing", "patch": "editing", "write": "writing", "read": "reading"}


@cache
def _verb(tool: str) -> str | None:
    for word, verb in _VERBS.items():
        if word in tool.lower():
            return verb
    return None


def _describe(call: e.CallStarted, shell: ShellCall | None) -> str:
    """Return what a call does, such as "editing calc.py" or "running `pytest`"."""
    if shell:
        commits = shell.intent.commits
        if commits and commits[0].name:
            return f'committing "{label(commits[0].name, 80)}"'
        command, heredoc, _ = shell.command.partition("<<")
        return f"running `{label(command + '…' if heredoc else command, 80)}`"
    if not call.about:
        return label(f"using {call.tool}")
    verb = _verb(call.tool)
    if verb:
        return label(f"{verb} {call.about.rpartition('/')[2]}")
    return label(f"using {call.tool} ({call.about})")


def _masked_call(call: Call) -> Call:
    command = call.command and masked(spelled_out(call.command))
    return replace(call, tool=label(call.tool), about=label(call.about), command=command)


def _add_check(turn: Turn, check: Check) -> None:
    """Keep the newest run of each check. A subagent's runs arrive out of order."""
    newest = {}
    for run in sorted((*turn.checks, check), key=attrgetter("at")):
        newest[run.name] = run
    turn.checks = tuple(newest.values())


class Work:
    """Most calls are over before a read ends, so only `finish` masks the text of those still open."""

    def __init__(self, digest: Digest) -> None:
        self._digest = digest
        self._shells: dict[str, ShellCall] = {}  # Under way, by the id of their call or job.
        self._positions: dict[str, Position] = {}  # Of the open calls.
        self._last_call: tuple[Turn, e.CallStarted, ShellCall | None] | None = None

    def _turn_of(self, at: float, by_subagent: bool) -> Turn | None:
        """A subagent's transcript is read after its parent's, so its work is placed by time."""
        if by_subagent:
            return self._digest.turn_at(at)
        return self._digest.turns[-1] if self._digest.turns else None

    def start_call(self, event: e.CallStarted, position: Position, by_subagent: bool) -> None:
        digest = self._digest
        turn = self._turn_of(event.at, by_subagent)
        call = Call(
            event.id,
            event.tool,
            event.about,
            event.command,
            event.cwd,
            event.at,
            event.permitted,
            by_subagent,
        )
        shell = None
        if event.command is not None:
            intent = read_intent(event.command, event.cwd or digest.cwd)
            if turn and intent.sess_calls:
                turn.sess_calls += tuple(label(name, 20) for name in intent.sess_calls)
            if intent.only_sess:
                digest.open_sess_call = call
                return
            shell = ShellCall(event.command, position.of("command", event.id), event.at, intent, by_subagent)
            self._shells[event.id] = shell
        digest.open_calls[event.id] = call
        self._positions[event.id] = position
        if by_subagent:
            return
        digest.tool_calls += 1
        if turn:
            turn.calls += 1
            turn.ends_in_failure = False
            if self._last_call and self._last_call[0] is not turn:
                self._describe_last_call()
            self._last_call = turn, event, shell

    def _describe_last_call(self) -> None:
        if self._last_call:
            turn, call, shell = self._last_call
            turn.last_call = _describe(call, shell)
            self._last_call = None

    def update_call(self, call_id: str, *, permitted: bool, about: str = "") -> None:
        digest = self._digest
        call = digest.open_calls.get(call_id)
        if call:
            digest.open_calls[call_id] = replace(call, permitted=permitted, about=about or call.about)
        elif digest.open_sess_call and digest.open_sess_call.id == call_id:
            digest.open_sess_call = replace(digest.open_sess_call, permitted=permitted)

    def change_file(self, event: e.FileChanged, position: Position, by_subagent: bool) -> None:
        if event.call in self._shells:
            files.record_observed(self._digest, self._shells[event.call], event, position)
            return
        call_at = self._positions.get(event.call)
        if call_at:
            call_at = call_at.of(None, event.call)
        files.record_edit(self._digest, event, call_at, position.of(None, event.call), by_subagent)

    def end_call(self, event: e.CallEnded, position: Position | None) -> None:
        digest = self._digest
        call = digest.open_calls.pop(event.id, None)
        self._positions.pop(event.id, None)
        if call and position and call.tool.lower().startswith(("read", "view")):
            files.record_reads(digest, [call.about], position.of("output", event.id))
        if digest.open_sess_call and digest.open_sess_call.id == event.id:
            digest.open_sess_call = None
        shell = self._shells.pop(event.id, None)
        if shell is None or event.outcome == "denied":
            return
        self._end_shell(shell, event, position)
        if position and shell.intent.reads:
            files.record_reads(digest, shell.intent.reads, position.of("output", event.id))
        if digest.turns and not shell.by_subagent:
            digest.turns[-1].ends_in_failure = event.outcome == "failed" or (event.exit_code or 0) > 0

    def abandon_calls(self, at: float, *, by_subagent: bool = False) -> None:
        """End the calls that will get no result. One that had begun may still have written something."""
        for call in list(self._digest.open_calls.values()):
            if call.by_subagent == by_subagent:
                self.end_call(e.CallEnded(at, call.id, "interrupted" if call.permitted else "denied"), None)
        if not by_subagent:
            self._digest.open_sess_call = None

    def _end_shell(self, shell: ShellCall, event: e.CallEnded, position: Position | None) -> None:
        digest = self._digest
        code = event.exit_code or int(event.outcome != "ok")
        if event.outcome == "unknown":
            code = e.UNKNOWN_EXIT
        effects = read_effects(shell.intent, code, event.output)
        if event.outcome == "unknown":  # Git shows whether it committed or pushed.
            effects = replace(effects, commits=[], pushed=False, signing_failed=None)
        files.record_shell(digest, shell, ShellResult(event.at, event.outcome, code, event.output, effects))
        if event.outcome == "interrupted":
            return
        if effects.signing_failed is not None:
            digest.signing_failed = effects.signing_failed
        commits = [Commit(sha, masked_line(title), shell.started, event.at) for sha, title in effects.commits]
        digest.commits += commits
        turn = digest.turn_at(shell.started) or self._turn_of(event.at, False)
        if turn is None:
            return
        turn.commits += tuple(commit.subject for commit in commits)
        turn.pushed |= effects.pushed
        for name, passed in effects.checks.items():
            output_at = position.of("output", event.id) if position else None
            _add_check(turn, Check(label(name), label(shell.command), passed, event.at, output_at))

    def start_job(self, event: e.JobStarted, by_subagent: bool) -> None:
        digest, command = self._digest, event.command
        if digest.open_sess_call and digest.open_sess_call.id == event.call:
            return
        shell = self._shells.pop(event.call or "", None)
        if shell:
            self._shells[event.id] = shell
            command = shell.command
            files.record_backgrounded(digest, shell, event.at)
        elif command and read_intent(command, digest.cwd).only_sess:
            return
        turn = self._turn_of(event.at, by_subagent)
        digest.jobs[event.id] = Job(
            event.id,
            event.kind,
            label(event.what or command or event.kind),
            event.at,
            command=label(command) if command else None,
            output=event.output,
            pid=event.pid,
            turn=turn.id if turn else "",
        )

    def end_job(self, event: e.JobEnded) -> None:
        job = self._digest.jobs.get(event.id)
        if job is None:
            return
        self._digest.jobs[event.id] = job._replace(outcome=event.outcome)
        shell = self._shells.pop(event.id, None)
        if shell:
            self._end_shell(shell, e.CallEnded(event.at, event.id, event.outcome), None)

    def open_intents(self) -> list[Intent]:
        return [shell.intent for shell in self._shells.values()]

    def finish(self) -> None:
        """Mask the text of the calls that are still open."""
        digest = self._digest
        self._describe_last_call()
        digest.open_calls = {call.id: _masked_call(call) for call in digest.open_calls.values()}
        if digest.open_sess_call:
            digest.open_sess_call = _masked_call(digest.open_sess_call)
        for key, shell in self._shells.items():
            self._shells[key] = replace(shell, command=label(shell.command))
