"""What a session's uncommitted changes were made for, in words fit for a commit message."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from sess.agents.digest import Turn
from sess.agents.texts import prompt_of, reply_of
from sess.base.text import one_line
from sess.cards.folder import card_ids
from sess.cards.ids import mentions
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace
from sess.repo.history import recent_subjects
from sess.wording.commits import (
    is_order,
    plan_title_in,
    planned_change,
    reported_change,
    requested_change,
    stands_alone,
)

_TURNS_READ = 20
_COMMITS_COMPARED = 5
_CLOCK_SLACK_SECONDS = 2


def purposes(situation: Situation, paths: Collection[str]) -> list[str]:
    """Return one phrase for each piece of work that changed these files since the session last committed.

    The list is empty where nothing says what the change is. A phrase that a recent commit has used is
    passed over, so that each of several parks names its own change.
    """
    turns = situation.digest.turns
    first_uncommitted = _first_uncommitted_turn(situation)
    numbers = _turns_behind(situation.workspace, turns, paths, first_uncommitted)
    used = [subject.lower() for subject in recent_subjects(situation.workspace.git)[:_COMMITS_COMPARED]]

    phrases = []
    for number in numbers[:_TURNS_READ]:
        previous = turns[number - 1] if number > first_uncommitted else None
        candidates = _candidates(turns[number], previous)
        if "resume" in turns[number].sess_calls:  # Its prompt only says to go on with what was left open.
            candidates += [requested_change(item.text) for item in situation.inheritance.summary.open_items]
        phrases.append(_first_unused(situation, candidates, used))
    if not any(phrases) and (numbers or _has_own_work(situation, paths)):
        phrases = [_first_unused(situation, _background(situation, first_uncommitted), used)]
    return [phrase for phrase in dict.fromkeys(phrases) if phrase]


def _first_uncommitted_turn(situation: Situation) -> int:
    """Return the number of the turn after the last one that made a commit, or that a close followed."""
    subject = situation.subject
    closed = load_marks(situation.workspace.store, subject.agent, subject.id).last("closed", "parked")
    first = 0
    for number, turn in enumerate(situation.digest.turns):
        if turn.commits or "commit" in turn.sess_calls or turn.started < closed:
            first = number + 1
    return first


def _turns_behind(
    workspace: Workspace, turns: Sequence[Turn], paths: Collection[str], first_uncommitted: int
) -> list[int]:
    """Return the numbers of the turns that made the uncommitted changes to these files, oldest first."""
    changed_in: dict[str | None, list[int]] = {}
    for number, turn in enumerate(turns):
        for file in turn.files:
            changed_in.setdefault(workspace.relative(file), []).append(number)
    behind: set[int] = set()
    for path in paths:
        numbers = []
        for place in (path, *map(str, PurePosixPath(path).parents)):  # A command may name a whole folder.
            numbers += changed_in.get(place, [])
        recent = [number for number in numbers if number >= first_uncommitted]
        # A turn that commits may leave some of its changes out, or go on editing.
        behind.update(recent or _running_when_saved(workspace, turns, path) or sorted(numbers)[-1:])
    return sorted(behind)


def _running_when_saved(workspace: Workspace, turns: Sequence[Turn], path: str) -> list[int]:
    """Return the turn during which a file was last written, as by a codemod that did not name it."""
    with suppress(OSError):
        saved = os.lstat(workspace.root / path).st_mtime
        for number in reversed(range(len(turns))):
            turn = turns[number]
            if turn.calls and turn.started <= saved <= turn.updated + _CLOCK_SLACK_SECONDS:
                return [number]
    return []


def _candidates(turn: Turn, previous: Turn | None) -> list[str]:
    """Return the phrases that could describe a turn's change, best first."""
    prompt = prompt_of(turn)
    titles = [plan.title for plan in turn.plans if plan.approved]
    titles.append(plan_title_in(prompt))
    candidates = [planned_change(title) for title in titles if title]
    requested = "" if turn.pasted else requested_change(prompt)
    if stands_alone(requested):
        candidates.append(requested)
    if turn.state == "ended":
        candidates.append(reported_change(reply_of(turn)))
    candidates.append(requested)
    if previous and turn.reading.names_nothing:  # A "yes" goes on with the request before it.
        candidates += [planned_change(plan.title) for plan in previous.plans if plan.approved]
        candidates.append(requested_change(prompt_of(previous)))
    if turn.reading.kind == "yes" and turn.reading.answers:
        candidates.append(requested_change(turn.reading.answers.text))
    return candidates


def _has_own_work(situation: Situation, paths: Collection[str]) -> bool:
    """Return whether the files hold work that no turn made: the person's own, or what a resume brought."""
    for file in situation.files:
        if file.path in paths and file.owner == "mine" and not situation.workspace.is_ledger(file.path):
            return True
    return False


def _background(situation: Situation, first_uncommitted: int) -> list[str]:
    """Return phrases for the session's work as a whole, best first."""
    phrases = [note.text for note in reversed(situation.notes) if note.kind in ("goal", "done")]
    phrases += [card.id for card in situation.cards]
    phrases.append(requested_change(situation.inheritance.summary.topic))
    for turn in situation.digest.turns[first_uncommitted:][:_TURNS_READ]:
        phrases.append(requested_change(turn.reading.opening))
    if first_uncommitted == 0:  # Later the session may have gone on to other work than its title names.
        phrases.append(requested_change(situation.digest.title or ""))
    return phrases


def _first_unused(situation: Situation, candidates: Sequence[str], used: Sequence[str]) -> str:
    for candidate in candidates:
        phrase = one_line(_without_card_ids(situation, candidate))
        if phrase and not any(_says(subject, phrase.lower()) for subject in used):
            return phrase
    return ""


def _says(subject: str, phrase: str) -> bool:
    """Return whether a commit's subject is this phrase, after any prefix, or was cut from it."""
    words = subject.rpartition(": ")[2].rstrip(".…")
    return words.endswith(phrase) or (len(phrase) > 50 and len(words) > 20 and phrase.startswith(words))


def _without_card_ids(situation: Situation, phrase: str) -> str:
    """Name a card by its summary. In the log, "Fix BUG-012" would say that the card is finished."""
    named = {mention.id for mention in mentions(phrase)}
    workspace = situation.workspace
    if not named or named.isdisjoint(card_ids(workspace.root, workspace.settings.cards_dir)):
        return phrase
    for card in situation.cards:
        if card.id not in named:
            continue
        if is_order(card.summary):
            return card.summary
        is_fixed = card.id.startswith("BUG") and not situation.ledger.unfinished
        return f'{"Fix" if is_fixed else "Work on"} "{card.summary}"'
    return ""
