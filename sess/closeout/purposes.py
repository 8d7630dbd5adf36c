"""What a session's uncommitted changes were made for, in words fit for a commit message."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from sess.agents.digest import Turn
from sess.agents.texts import prompt_of, reply_of
from sess.base.text import one_line
from sess.cards.folder import card_ids
from sess.cards.ids import mentions
from sess.closeout.message import describe_files
from sess.ledger.gather import Situation
from sess.ledger.model import INHERITED, OwnedFile
from sess.repo.history import commits_by_path
from sess.wording import commits as wording

_TURNS_READ = 20
_COMMITS_COMPARED = 5
_CLOCK_SLACK_SECONDS = 2


def purposes(situation: Situation, files: Sequence[OwnedFile], subjects: Sequence[str]) -> list[str]:
    """Return one phrase for each piece of work that has changed these files since they were last committed.

    A phrase that one of the log's newest `subjects` has used is passed over, so that each of several parks
    names its own change. Where most of the work has no phrase, the first one only names the files.
    """
    workspace = situation.workspace
    used = [subject.lower().rpartition(": ")[2].rstrip(".…") for subject in subjects[:_COMMITS_COMPARED]]
    paths_by_turn = _turns_behind(situation, {file.path for file in files})
    numbers = sorted(paths_by_turn)
    phrases, explained = [], set()
    for number in numbers[:_TURNS_READ]:
        if phrase := _first_unused(situation, _candidates(situation, number), used):
            phrases.append(phrase)
            explained |= paths_by_turn[number]
    if phrases and len(explained) * 2 >= len(set().union(*paths_by_turn.values())):
        return phrases
    # Work that no turn made is the person's own, or what a resume brought.
    has_own_work = any(file.owner == "mine" and not workspace.is_ledger(file.path) for file in files)
    whole = _first_unused(situation, _background(situation, numbers), used) if numbers or has_own_work else ""
    return [whole or describe_files(workspace, [file.dirty for file in files]), *phrases]


def _turns_behind(situation: Situation, paths: Collection[str]) -> dict[int, set[str]]:
    """Return, by the number of each turn, those of the files to which it made an uncommitted change."""
    workspace, turns = situation.workspace, situation.digest.turns
    changed_in = defaultdict(list)
    for number, turn in enumerate(turns):
        for file in turn.files:
            changed_in[workspace.relative(file)].append(number)
    commits = commits_by_path(workspace.git, paths, situation.digest.started) if changed_in else {}
    behind = defaultdict(set)
    for path in paths:
        places = (path, *map(str, PurePosixPath(path).parents))  # A command may name a whole folder.
        numbers = [number for place in places for number in changed_in[place]]
        committed_at = max(commits.get(path, {}).values(), default=0)  # In whole seconds.
        since = [number for number in numbers if int(turns[number].edited_at) > committed_at]
        for number in since or _running_when_saved(turns, workspace.root / path) or sorted(numbers)[-1:]:
            behind[number].add(path)
    return behind


def _running_when_saved(turns: Sequence[Turn], file: Path) -> list[int]:
    """Return the turn during which a file was last written, as by a codemod that did not name it."""
    saved = file.lstat().st_mtime if os.path.lexists(file) else -1
    for number, turn in reversed(list(enumerate(turns))):
        if turn.calls and turn.started <= saved <= turn.updated + _CLOCK_SLACK_SECONDS:
            return [number]
    return []


def _candidates(situation: Situation, number: int) -> list[str]:
    """Return the phrases that could describe a turn's change, best first."""
    turn, previous = situation.digest.turns[number], situation.digest.turns[max(number - 1, 0)]
    prompt = prompt_of(turn)
    titles = [plan.title for plan in turn.plans if plan.approved]
    titles.append(wording.plan_title_in(prompt))
    candidates = [wording.planned_change(title) for title in titles if title]
    requested = "" if turn.pasted else wording.requested_change(prompt)
    if wording.stands_alone(requested):
        candidates.append(requested)
    candidates += [wording.reported_change(reply_of(turn)), requested]
    if turn.reading.names_nothing and not previous.commits:  # A "yes" goes on with the request before it.
        candidates += [wording.planned_change(plan.title) for plan in previous.plans if plan.approved]
        candidates.append(wording.requested_change(prompt_of(previous)))
    if turn.reading.kind == "yes":
        candidates.append(wording.requested_change(turn.reading.answers.text))
    for item in situation.ledger.items:
        if item.key.startswith(INHERITED) and item.kind == "request" and turn.id in item.turns:
            candidates.append(wording.requested_change(item.text))
    if "resume" in turn.sess_calls:  # Its prompt only says to go on with what was left open.
        left_open = situation.inheritance.summary.open_items
        candidates += [wording.requested_change(item.text) for item in left_open]
    return candidates


def _background(situation: Situation, numbers: Sequence[int]) -> list[str]:
    """Return phrases for the work of these turns as a whole, best first."""
    phrases = [note.text for note in reversed(situation.notes) if note.kind in ("goal", "done")]
    phrases += [card.id for card in situation.cards]
    phrases.append(wording.requested_change(situation.inheritance.summary.topic))
    if not numbers:
        return phrases
    # The order may have come some turns earlier, but not before other work.
    earlier = situation.digest.turns[: numbers[0]]
    talk = list(takewhile(lambda turn: not (turn.files or turn.commits), reversed(earlier)))
    phrases += [wording.requested_change(turn.reading.opening) for turn in talk[:_TURNS_READ]]
    if len(talk) == len(earlier):  # A title names the session's first work.
        phrases.append(wording.requested_change(situation.digest.title or ""))
    return phrases


def _first_unused(situation: Situation, candidates: Sequence[str], used: Sequence[str]) -> str:
    for candidate in candidates:
        phrase = one_line(_without_card_ids(situation, candidate))
        if phrase and not any(_was_made_from(subject, phrase.lower()) for subject in used):
            return phrase
    return ""


def _was_made_from(subject: str, phrase: str) -> bool:
    """Return whether a subject is the phrase, perhaps after a prefix, or a long phrase that was cut short."""
    if len(phrase) > 50 and len(subject) > 20 and phrase.startswith(subject):
        return True
    return subject.endswith(phrase)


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
