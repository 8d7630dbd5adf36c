"""Summarising a session for its successor."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.agents.changes import Touch
from sess.agents.diffs import enclosing_name, line_counts
from sess.agents.texts import edit_of
from sess.base.text import clip, code, listing, one_line, scrub, slug
from sess.ledger.gather import Situation
from sess.ledger.handover.conversation import conversation_of
from sess.ledger.handover.opener import commit_subjects, opener
from sess.ledger.model import Item, OpenItem, by_priority
from sess.ledger.summary import FileNote, Summary
from sess.ledger.workspace import HANDOVER_FILE
from sess.repo.checkout import worktree_root
from sess.wording.phrases import lowered, without_small_words
from sess.wording.sentences import first_sentence

NAME_LIMIT = 90  # Text above this length is a passage. A sentence mentions it, and does not quote it whole.
_VERBS = {"new": "created", "modified": "edited"}


def label_for(topic: str, branch: str | None = None, fallback: str = "session") -> str:
    """Return a slug that can name a committed file: of the topic, or if that has no ASCII, of the branch."""
    words = re.sub(r"https?://[^/\s]+|\(e-mail\)", "", first_sentence(scrub(topic)))
    return slug(without_small_words(words), 28) or slug(branch or "") or fallback


def _shown_path(situation: Situation, path: str) -> str:
    """Return `path` relative to the worktree, or as it is if it lies outside."""
    home = situation.digest.cwd
    if home and not os.path.isdir(home):  # The transcript comes from another machine, perhaps Windows.
        prefix = home.replace("\\", "/") + "/"
        path = path.replace("\\", "/")
        if path.startswith(prefix) or not os.path.isabs(path):
            return path.removeprefix(prefix)
    return situation.workspace.relative(path) or path


def _describe(path: str, touches: Sequence[Touch]) -> str:
    """Return what the session did to a file, such as "edited (+3 -1)"."""
    how = " by a shell command" if all(touch.by == "shell" for touch in touches) else ""
    if touches[-1].change == "deleted":
        return f"deleted{how}"
    if touches[0].change == "created":
        return f"created{how}"
    added, removed = line_counts(edit_of(touch, path) for touch in touches)
    return f"edited{how} (+{added} -{removed})" if added or removed else f"edited{how}"


def _changed_files(situation: Situation) -> tuple[list[FileNote], list[str]]:
    """Return the changed files, with the uncommitted ones first, and a sentence on the last edit, if any."""
    notes = {}
    for file in situation.files:
        if file.owner in ("mine", "shared"):
            notes[file.path] = FileNote(file.path, _VERBS.get(file.dirty.change, file.dirty.change), True)
    plan_files = {plan.path for turn in situation.digest.turns for plan in turn.plans}
    newest_first = sorted(situation.digest.files.items(), key=lambda pair: pair[1][-1].at, reverse=True)
    last_edit: list[str] = []
    for absolute, touches in newest_first:
        path = _shown_path(situation, absolute)
        is_uncommitted = path in notes
        was_scratch = touches[0].change == "created" and touches[-1].change == "deleted"
        is_incidental = was_scratch or absolute in plan_files or "/.git/" in absolute
        if path == HANDOVER_FILE or (is_incidental and not is_uncommitted):
            continue
        note = notes[path] = FileNote(path, _describe(absolute, touches), is_uncommitted)
        if not (last_edit or note.is_outside or note.is_deleted):
            name = enclosing_name(edit_of(touches[-1], absolute), absolute)
            place = f", in {code(name.strip())}" if name else ""
            last_edit = [f"Last edit: {code(path)}{place}."]
    return sorted(notes.values(), key=lambda note: note.is_outside), last_edit


def _repository_state(situation: Situation, files: Sequence[FileNote]) -> Iterator[str]:
    branch, digest, pr = situation.checkout.branch, situation.digest, situation.pr.pr
    yield f"On branch {code(branch)}." if branch else "HEAD is detached."
    if digest.cwd and not Path(os.path.realpath(digest.cwd)).is_relative_to(situation.workspace.root):
        yield f"The session worked elsewhere, in {code(digest.cwd)}; git was not read there."
    if digest.branch not in (None, "", "HEAD", branch):
        yield f"Its last recorded branch was {code(str(digest.branch))}."
    folders = {Path(file.path).parent for file in files if file.is_outside}
    worktrees = sorted(set(filter(None, map(worktree_root, folders))))
    others = sorted(folder for folder in folders if {*worktrees, *folders}.isdisjoint(folder.parents))
    if places := [code(str(place)) for place in dict.fromkeys(worktrees + others)]:
        yield f"It also changed files outside this worktree, in {listing(places)}."
    if pr:
        yield f"PR #{pr.number} ({pr.status}): {one_line(pr.url)}"
    elif digest.pr_url:
        yield f"The session opened {one_line(digest.pr_url)}; its state is unknown."
    elif situation.pr.outcome == "unknown":
        yield "Whether the branch has a PR is unknown."
    foreign = [code(file.path) for file in situation.files if file.owner == "other"]
    if foreign:
        yield f"Another session's uncommitted work, to be left alone: {listing(foreign)}."


def _finished(item: Item) -> str:
    """Return an item's name. A request's is short, since the conversation quotes it, and has its commits."""
    if item.kind != "request":
        return item.text
    name = clip(item.text, NAME_LIMIT)
    subjects = [f'"{clip(subject, 72)}"' for subject in commit_subjects(item)]
    return f"{name} (committed {listing(subjects, 1)})" if subjects else name


def summarise(situation: Situation) -> Summary:
    """Return all that a handover, a carry or a snapshot may say about the session."""
    ledger, inherited = situation.ledger, situation.inheritance.summary
    cards = tuple(card.id for card in situation.cards)
    label = inherited.label or label_for(ledger.topic, situation.checkout.branch)
    files, last_edit = _changed_files(situation)
    completed, dropped, chores = [], [], []
    for item in ledger.items:
        if item.kind == "repository" and item.is_open:
            chores.append(f"{item.text} ({lowered(item.detail)})" if item.detail else item.text)
        elif item.kind == "repository" or item.folded:
            continue
        elif item.status == "done":
            completed.append(_finished(item))
        elif item.status == "cancelled" and item.kind != "step":
            dropped.append(f'"{clip(item.text, NAME_LIMIT)}"')
    state = list(ledger.state)
    if dropped:
        state.append(f"Dropped, and not to be taken up again: {listing(dropped[::-1])}.")
    noted = {one_line(note.text) for note in situation.notes if note.kind == "decision"}
    noted |= {decision.text for decision in inherited.decisions if decision not in inherited.answers}
    summary = Summary(
        label=cards[0] if cards else label,
        topic=ledger.topic,
        completed=tuple(completed),
        current_state=(*state, *last_edit, *_repository_state(situation, files)),
        open_items=tuple(
            OpenItem(item.status, item.text, item.detail, item.owner, item.card, item.words)
            for item in by_priority(ledger.items)
        ),
        repository_items=tuple(chores),
        decisions=tuple(ledger.decisions),
        answers=tuple(decision for decision in ledger.decisions if decision.text not in noted),
        instructions=tuple(ledger.instructions),
        watch_outs=tuple(ledger.watch_outs),
        lessons=tuple(ledger.lessons),
        files=tuple(files),
        cards=cards,
        next_action=ledger.next_action,
        conversation=conversation_of(situation),
    )
    return replace(summary, opener=opener(situation, summary))
