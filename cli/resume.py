"""`sess resume`."""

import shlex
import time
from collections.abc import Sequence
from typing import Annotated

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import age, code, listing, one_line
from sess.cli.interrupts import finishing
from sess.cli.options import Common, argument, flag, option
from sess.cli.output import Styled, hand_over_streams, show, show_json, tell
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.cli.selection import follow_named_session, with_index
from sess.history.index import RECENT_SECONDS
from sess.history.recent import past_sessions
from sess.ledger.files.index import is_carry, list_carries
from sess.ledger.model import NO_AGENT
from sess.ledger.resume.arrive import arrive, branch_left_behind, reason_to_stay
from sess.ledger.resume.branches import closing_news
from sess.ledger.resume.briefing import Briefing, brief
from sess.ledger.resume.candidate import Candidate, matching, may_name
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.drop import drop, without_dropped
from sess.ledger.resume.launch import prepare_launch, start
from sess.ledger.resume.sources import read_in_full
from sess.ledger.resume.take import check_free, holder_of, take
from sess.ledger.select_session import choose_subject, own_subject
from sess.ledger.workspace import open_workspace
from sess.repo.branch_files import Tip
from sess.repo.worktrees import checked_out_in

_CLIENT_NAMES = f"{', '.join(clients.NAMES[:-1])} or {clients.NAMES[-1]}"
_FETCH_HINT = "`sess resume --peek` lists what there is. For work from another clone, run `git fetch` first."
_LABEL_HELP = "A label, card ID, session id, file name, branch or words from a title."


def command(
    common: Common,
    label: Annotated[str | None, argument("[LABEL]", _LABEL_HELP)] = None,
    peek: Annotated[bool, flag("--peek", "List or brief, and take nothing.")] = False,
    switch: Annotated[bool, flag("--switch", "Switch this clean worktree to the carry's branch.")] = False,
    worktree: Annotated[bool, flag("--worktree", "Add a worktree for the carry's branch.")] = False,
    discard: Annotated[bool, flag("--drop", "Stop offering it, and remove it from this worktree.")] = False,
    launch: Annotated[
        str | None, option("--launch", "CLIENT", f"Start {_CLIENT_NAMES} on the briefing.")
    ] = None,
) -> int:
    """Take over parked, handed-over or crashed work, with a briefing.

    Example: sess resume fix-login
    """
    if peek + switch + worktree + discard > 1:
        raise UsageError("--peek, --switch, --worktree and --drop exclude each other.", "Give one of them.")
    if launch not in (None, *clients.NAMES):
        raise UsageError(f"--launch cannot start `{launch}`.", f"Give {_CLIENT_NAMES}.")
    if launch and any((peek, discard, common.session)):
        hint = "Leave out --peek, --drop and --session."
        raise UsageError("--launch makes the new session the taker.", hint)
    live = follow_named_session(common, writes=not peek)
    resume = _Resume(common, label, launch, list(live))
    if discard:
        resume.drop()
        return 0
    chosen = resume.choose(peek=peek)
    if chosen is None and launch:
        raise SessError("There is nothing to resume, so no client was started.", "See `sess resume --peek`.")
    if chosen is None:
        resume.show_list()
    elif peek:
        resume.show_briefing(brief(chosen, resume.here, resume.live))
    else:
        resume.take(resume.arrive(chosen, switch=switch, worktree=worktree))
    return 0


def _obstacle(candidate: Candidate) -> str | None:
    if candidate.holder:
        return f"in use by {candidate.holder.name}"
    return one_line(candidate.problem.message) if candidate.problem else None


def _precedence(candidate: Candidate) -> int:
    """Work that was left here comes first, then ended sessions and other branches, and then reminders."""
    if candidate.kind == "deferred":
        return 2
    return int(candidate.is_only_on_a_branch or candidate.kind == "session")


def _title(candidate: Candidate) -> str:
    ago = f"{age(time.time() - candidate.written)} ago" if candidate.written else None
    branch = candidate.ref or candidate.header.branch
    return " · ".join(filter(None, (one_line(candidate.name), candidate.kind, ago, branch, candidate.author)))


def _candidate_json(candidate: Candidate) -> dict[str, object]:
    return {
        "label": candidate.label,
        "name": candidate.name,
        "kind": candidate.kind,
        "path": candidate.path,
        "also": [older.path for older in candidate.older if older.path],
        "worktree": str(candidate.workspace.root),
        "session": candidate.header.session or candidate.short_id or None,
        "agent": candidate.header.agent or None,
        "branch": candidate.header.branch,
        "ref": candidate.ref,
        "author": candidate.author,
        "age": int(time.time() - candidate.written) if candidate.written else None,
        "topic": candidate.summary.topic,
        "next_action": candidate.summary.next_action,
        "held_by": candidate.holder.id if candidate.holder else None,
        "problem": str(candidate.problem) if candidate.problem else None,
    }


class _Resume:
    """One run of the command: what there is to resume, and the agent that would take it."""

    def __init__(self, common: Common, label: str | None, launch: str | None, live: list[Session]) -> None:
        self.common = common
        self.label = label
        self.launch = launch
        self.live = live
        self.here = with_index(open_workspace(common.folder, offline=common.offline), self.live)
        self.agent = None
        caller = clients.calling_session()
        # Only the caller or a named session takes: one that merely runs here has not read the briefing.
        names_a_session = common.session is not None or caller
        if names_a_session and not launch:
            subject = choose_subject(self.here, common.session, self.live)
            self.agent = None if subject.agent == NO_AGENT else subject
        # The caller has not ended, even where a sandbox hides its process.
        offers = self._find([*self.live, caller] if caller else self.live)
        self.candidates = [offer._replace(holder=holder_of(offer, self.live, self.agent)) for offer in offers]

    def _find(self, live: Sequence[Session]) -> list[Candidate]:
        """Return what can be resumed. A session that the label names counts at any age, finished or not."""
        here, label = self.here, self.label
        recent = past_sessions(live, time.time() - RECENT_SECONDS, within=here.root)
        found = find_candidates(here, live, recent)
        offered = without_dropped(here, found)
        if label is None and not offered:  # `sess status` names every carry that this worktree has.
            for path in list_carries(here.root):
                warn(f"{path} was dropped, so it is taken only by that path.")
        if label is None or matching(offered, label):
            return offered
        if is_carry(label):  # A carry that was dropped can still be taken by its path.
            return found
        named = past_sessions(
            live, 0, within=here.root, keep=lambda past: may_name(label, past.session, past.title)
        )
        ended = {past.session.id: past for past in (*recent, *named)}
        found = find_candidates(here, live, list(ended.values()), [past.session.id for past in named])
        return without_dropped(here, found)

    def _json(self, briefing: Briefing | None = None, **outcome: object) -> dict[str, object]:
        result: dict[str, object] = {"candidates": list(map(_candidate_json, self.candidates))}
        result |= {"taken": None, "dropped": None, "briefing": None, "drift": [], "inbox": [], **outcome}
        if briefing:
            result["briefing"] = briefing.text
            result["drift"] = [change._asdict() for change in briefing.drift]
            result["inbox"] = [message._asdict() for message in briefing.inbox]
        return result

    def _details(self, candidate: Candidate, width: int | None = None) -> list[str]:
        """Return what the work is, what comes next and where it stands. With no width, its items too."""
        summary = candidate.summary
        lines = [one_line(summary.topic, width)]
        if summary.next_action:
            lines.append(one_line(f"Next: {summary.next_action}", width))
        if candidate.kind == "deferred":
            lines = [item.text for item in summary.open_items]
        elif width is None:
            lines += [one_line(f"- {item.status}: {item.text}") for item in summary.open_items]
        if candidate.workspace.root != self.here.root:
            lines.append(f"In {candidate.workspace.root}")
        return list(filter(None, [*lines, candidate.news]))

    def show_list(self) -> None:
        if self.common.json:
            show_json(self._json())
            return
        for candidate in self.candidates:
            show(Styled(_title(candidate), "dim" if _obstacle(candidate) else "bold"))
            for line in self._details(candidate, 78):
                show("  ", line)
            if _obstacle(candidate):
                show("  ", Styled(f"Not offered: {_obstacle(candidate)}", "yellow"))
        if not self.candidates:
            show("Nothing to resume: no carry, handover or crashed session in any worktree or on any branch.")

    def show_briefing(self, briefing: Briefing, taken: object = None) -> None:
        if self.common.json:
            show_json(self._json(briefing, taken=taken))
            return
        for line in briefing.text.split("\n"):
            show(line, indent=len(line) - len(line.lstrip(" -")))

    def _named(self) -> list[Candidate]:
        """Return the candidates that the label names, or with no label all of them."""
        if self.label is None:
            return self.candidates
        named = matching(self.candidates, self.label)
        if not named:
            hint = closing_news(self.here, self.label) or _FETCH_HINT
            raise SessError(f"Nothing to resume matches `{one_line(self.label, 80)}`.", hint, self._json())
        return named

    def _ask(self, options: Sequence[Candidate], *, to_drop: bool = False) -> Candidate:
        verb, outcome, extra = ("Drop", "dropped", " --drop") if to_drop else ("Resume", "resumed", "")
        if can_prompt(self.common):
            rows = [Choice(_title(offer), offer, detail="\n".join(self._details(offer))) for offer in options]
            return choose_one(f"{verb} which?", rows)
        if not self.common.json:
            self.show_list()
        example = code(f"sess resume {shlex.quote(options[0].name)}{extra}")
        hint = f"Name one, as in {example}."
        raise DecisionNeededError(f"{len(options)} can be {outcome}.", hint, self._json())

    def choose(self, *, peek: bool) -> Candidate | None:
        """Return the candidate to take or to peek at, or None to list them all."""
        named = self._named()
        free = [candidate for candidate in named if not _obstacle(candidate)]
        if self.label is not None:
            options = free or named[:1]  # With none free, the first will say why.
        elif free or peek:
            first = min(map(_precedence, free), default=0)
            options = [offer for offer in free if _precedence(offer) == first]
            if peek:  # It also lists the work on other branches.
                options += [offer for offer in free if offer.tip and _precedence(offer) != first]
        else:  # With nothing to take, a broken file's fault is the answer.
            options = [offer for offer in named if offer.problem and not offer.tip][:1]
        if len(options) > 1 and not peek:
            chosen = self._ask(free)
        elif len(options) == 1:
            chosen = options[0]
            others = [code(offer.name) for offer in free if offer is not chosen]
            if others and not self.common.json:
                tell(f"Also on offer: {listing(others, len(others))}.")
        else:
            return None
        if chosen.problem:
            chosen.problem.details |= self._json()
            raise chosen.problem
        return read_in_full(chosen, self.live)

    def arrive(self, carry: Candidate, *, switch: bool, worktree: bool) -> Candidate:
        """Check out the work's branch, if a flag says so. For a carry that is only there, ask how."""
        tip = carry.tip
        if switch or worktree:
            tip = tip or branch_left_behind(carry)
        if tip is None:
            return carry
        check_free(carry, self.live, self.agent)
        if self.launch:
            prepare_launch(self.launch, "")  # A client that is not installed must fail before the switch.
        if not (switch or worktree):
            worktree = self._ask_how(carry, tip) == "--worktree"
        with finishing():
            carry = arrive(carry, tip, self.live, self.agent, in_new_worktree=worktree)
        if not self.common.json:
            tell(one_line(f"{carry.workspace.root} is now on {tip.branch}."))
        return carry

    def _ask_how(self, carry: Candidate, tip: Tip) -> str:
        branch = one_line(tip.branch)
        root = checked_out_in(self.here.git, tip.branch)
        choices = [Choice(f"Add a worktree for {branch}", "--worktree")]
        if root:
            choices = [Choice(f"Fast-forward {branch} in {root}", "--switch")]
        elif not reason_to_stay(self.here, self.live, self.agent):
            choices.insert(0, Choice(f"Switch this worktree to {branch}", "--switch"))
        problem = f"{carry.name} is on {code(carry.ref or '')}. {carry.news}".rstrip()
        if can_prompt(self.common):
            return choose_one(f"{problem} How do you want to take it?", choices)
        commands = [code(f"sess resume {shlex.quote(carry.name)} {choice.value}") for choice in choices]
        details = self._json(brief(carry, self.here, self.live))
        raise DecisionNeededError(problem, f"Take it with {' or '.join(commands)}.", details)

    def take(self, chosen: Candidate) -> None:
        briefing = brief(chosen, self.here, self.live)
        taker = self.agent or own_subject(chosen.workspace)
        launch = None
        if self.launch:
            launch = prepare_launch(self.launch, briefing.text)
            taker = launch.taker
        with finishing():
            path = take(chosen, briefing.summary, taker, by_prompt=bool(launch and launch.by_prompt))
        if self.common.json or not launch:
            by = {"id": taker.id, "agent": taker.agent}
            self.show_briefing(briefing, {**_candidate_json(chosen), "path": path, "by": by})
        if not self.common.json:
            renamed = f"; it is now {path}" if path != chosen.path else ""
            tell(f"Took {chosen.name} {'as' if taker.agent == NO_AGENT else 'for'} {taker.name}{renamed}.")
        if launch:
            hand_over_streams(is_json=self.common.json)
            start(launch.command, chosen.workspace.root)

    def drop(self) -> None:
        named = self._named()
        if not named:
            raise SessError("There is nothing to drop.", "", self._json())
        chosen = named[0] if len(named) == 1 else self._ask(named, to_drop=True)
        check_free(chosen, self.live, self.agent)
        with finishing():
            copies = drop(chosen, self.here, self.agent)
        if self.common.json:
            dropped = {**_candidate_json(chosen), "copies": list(map(str, copies.values()))}
            show_json(self._json(dropped=dropped))
            return
        show(f"Dropped {chosen.name}: it is no longer offered on this machine.")
        for path, copy in copies.items():
            show(one_line(f"Removed it from this worktree, and committed nothing. {path} is kept as {copy}"))
