"""What a session's uncommitted changes were made for, in words fit for a commit message."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from sess.agents.digest import Turn
from sess.agents.texts import prompt_of, reply_of
from sess.base.text import one_line
from sess.cards.folder import card_ids
from sess.cards.ids import mentions
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import load_marks
from sess.wording import commits as wording

_TURNS_READ = 20
_COMMITS_COMPARED = 5
_CLOCK_SLACK_SECONDS = 2


def purposes(situation: Situation, paths: Collection[str], subjects: Sequence[str]) -> list[str]:
    """Return one phrase for each piece of work that changed these files since the session last committed.

    The list is empty where nothing says what the change is. A phrase that one of the log's newest
    `subjects` has used is passed over, so that each of several parks names its own change.
    """
    turns = situation.digest.turns
    first_uncommitted = _first_uncommitted_turn(situation)
    numbers = _turns_behind(situation, paths, first_uncommitted)
    used = [subject.lower().rpartition(": ")[2].rstrip(".…") for subject in subjects[:_COMMITS_COMPARED]]

    phrases = []
    for number in numbers[:_TURNS_READ]:
        previous = turns[number - 1] if number > first_uncommitted else None
        candidates = _candidates(turns[number], previous)
        if "resume" in turns[number].sess_calls:  # Its prompt only says to go on with what was left open.
            left_open = situation.inheritance.summary.open_items
            candidates += [wording.requested_change(item.text) for item in left_open]
        phrases.append(_first_unused(situation, candidates, used))
    # Work that no turn made is the person's own, or what a resume brought.
    own = [file.path for file in situation.files if file.path in paths and file.owner == "mine"]
    has_work = bool(numbers) or not all(map(situation.workspace.is_ledger, own))
    if has_work and not any(phrases):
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


def _turns_behind(situation: Situation, paths: Collection[str], first_uncommitted: int) -> list[int]:
    """Return the numbers of the turns that made the uncommitted changes to these files, oldest first."""
    turns = situation.digest.turns
    changed_in: dict[str | None, list[int]] = {}
    for number, turn in enumerate(turns):
        for file in turn.files:
            changed_in.setdefault(situation.workspace.relative(file), []).append(number)
    behind: set[int] = set()
    for path in paths:
        numbers = []
        for place in (path, *map(str, PurePosixPath(path).parents)):  # A command may name a whole folder.
            numbers += changed_in.get(place, [])
        latest = [number for number in numbers if number >= first_uncommitted]
        if not latest:
            latest = _running_when_saved(turns, situation.workspace.root / path)
        behind.update(latest or sorted(numbers)[-1:])  # A turn that commits may leave some of its files out.
    return sorted(behind)


def _running_when_saved(turns: Sequence[Turn], file: Path) -> list[int]:
    """Return the turn during which a file was last written, as by a codemod that did not name it."""
    saved = file.lstat().st_mtime if os.path.lexists(file) else -1
    for number, turn in reversed(list(enumerate(turns))):
        if turn.calls and turn.started <= saved <= turn.updated + _CLOCK_SLACK_SECONDS:
            return [number]
    return []


def _candidates(turn: Turn, previous: Turn | None) -> list[str]:
    """Return the phrases that could describe a turn's change, best first."""
    prompt = prompt_of(turn)
    titles = [plan.title for plan in turn.plans if plan.approved]
    titles.append(wording.plan_title_in(prompt))
    candidates = [wording.planned_change(title) for title in titles if title]
    requested = "" if turn.pasted else wording.requested_change(prompt)
    if wording.stands_alone(requested):
        candidates.append(requested)
    if turn.state == "ended":
        candidates.append(wording.reported_change(reply_of(turn)))
    candidates.append(requested)
    if previous and turn.reading.names_nothing:  # A "yes" goes on with the request before it.
        candidates += [wording.planned_change(plan.title) for plan in previous.plans if plan.approved]
        candidates.append(wording.requested_change(prompt_of(previous)))
    if turn.reading.kind == "yes" and turn.reading.answers:
        candidates.append(wording.requested_change(turn.reading.answers.text))
    return candidates


def _background(situation: Situation, first_uncommitted: int) -> list[str]:
    """Return phrases for the session's work as a whole, best first."""
    phrases = [note.text for note in reversed(situation.notes) if note.kind in ("goal", "done")]
    phrases += [card.id for card in situation.cards]
    phrases.append(wording.requested_change(situation.inheritance.summary.topic))
    for turn in situation.digest.turns[first_uncommitted:][:_TURNS_READ]:
        phrases.append(wording.requested_change(turn.reading.opening))
    if first_uncommitted == 0:  # Later the session may have gone on to other work than its title names.
        phrases.append(wording.requested_change(situation.digest.title or ""))
    return phrases


def _first_unused(situation: Situation, candidates: Sequence[str], used: Sequence[str]) -> str:
    """Return the first phrase that is not one of the `used` subjects, and that none of them was cut from."""
    for candidate in candidates:
        phrase = one_line(_without_card_ids(situation, candidate))
        words = phrase.lower()
        was_cut = len(words) > 50 and any(len(subject) > 20 and words.startswith(subject) for subject in used)
        if phrase and not was_cut and not any(subject.endswith(words) for subject in used):
            return phrase
    return ""


def _without_card_ids(situation: Situation, phrase: str) -> str:
    """Name a card by its summary. In the log, "Fix BUG-012" would say that the card is finished."""
    named = {mention.id for mention in mentions(phrase)}
    workspace = situation.workspace
    if not named or named.isdisjoint(card_ids(workspace.root, workspace.settings.cards_dir)):
        return phrase
    for card in situation.cards:
        if card.id not in named:
            continue
        if wording.is_order(card.summary):
            return card.summary
        is_fixed = card.id.startswith("BUG") and not situation.ledger.unfinished
        return f'{"Fix" if is_fixed else "Work on"} "{card.summary}"'
    return ""
