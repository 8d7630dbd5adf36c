"""Summarising a session for its successor."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.agents.clients import client
from sess.agents.diffs import enclosing_name, line_counts
from sess.agents.digest import Touch, Turn
from sess.agents.masking import masked_line
from sess.agents.texts import edit_of
from sess.base.text import clip, code, listing, one_line, scrub, slug
from sess.ledger.handover.conversation import conversation_of
from sess.ledger.model import Item, OpenItem, by_priority
from sess.ledger.situation import Situation
from sess.ledger.summary import FileNote, Summary
from sess.ledger.workspace import HANDOVER_FILE
from sess.repo.checkout import worktree_root
from sess.wording.phrases import lowered, without_small_words
from sess.wording.sentences import split_sentences

NAME_LIMIT = 90  # Text above this length is a passage. A sentence mentions it, and does not quote it whole.
_VERBS = {"new": "created", "modified": "edited"}


def _first_sentence(text: str) -> str:
    return "".join(split_sentences(text)[:1])


def label_for(topic: str, branch: str | None = None, fallback: str = "session") -> str:
    """Return a slug that can name a committed file: of the topic, or if that has no ASCII, of the branch."""
    words = re.sub(r"https?://[^/\s]+", "", _first_sentence(scrub(topic)))
    return slug(without_small_words(words), 28) or slug(branch or "") or fallback


def open_item(item: Item) -> OpenItem:
    """Return what a successor inherits of an item."""
    return OpenItem(item.status, item.text, item.detail, item.owner, item.card, item.words)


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
    how = " by a shell command" if all(touch.by == "shell" for touch in touches) else ""
    if touches[-1].change == "deleted":
        return f"deleted{how}"
    if touches[0].change == "created":
        return f"created{how}"
    added, removed = line_counts(edit_of(touch, path) for touch in touches)
    return f"edited{how} (+{added} -{removed})" if added or removed else f"edited{how}"


def _newest_first(situation: Situation) -> list[tuple[str, list[Touch]]]:
    return sorted(situation.digest.files.items(), key=lambda pair: pair[1][-1].at, reverse=True)


def _changed_files(situation: Situation) -> list[FileNote]:
    """Return the uncommitted files, then the others in this worktree, then those outside it."""
    notes = {}
    for file in situation.files:
        if file.owner in ("mine", "shared"):
            notes[file.path] = FileNote(file.path, _VERBS.get(file.dirty.change, file.dirty.change), True)
    plan_files = {plan.path for turn in situation.digest.turns for plan in turn.plans}
    for absolute, touches in _newest_first(situation):
        path = _shown_path(situation, absolute)
        was_scratch = touches[0].change == "created" and touches[-1].change == "deleted"
        is_work = not (was_scratch or absolute in plan_files or "/.git/" in absolute)
        if path != HANDOVER_FILE and (is_work or path in notes):
            notes[path] = FileNote(path, _describe(absolute, touches), uncommitted=path in notes)
    return sorted(notes.values(), key=lambda note: note.is_outside)


def _last_edit(situation: Situation, files: Sequence[FileNote]) -> list[str]:
    """Return a sentence on which of `files` was changed last in this worktree, if the record says."""
    in_worktree = {file.path for file in files if not file.is_outside}
    for absolute, touches in _newest_first(situation):
        path = _shown_path(situation, absolute)
        if path in in_worktree:
            name = enclosing_name(edit_of(touches[-1], absolute), absolute)
            place = f", in {code(masked_line(name))}" if name else ""
            return [f"Last edit: {code(path)}{place}."]
    return []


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
    if folders:
        places = [code(str(place)) for place in dict.fromkeys(worktrees + others)]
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


def _finished(item: Item, turns: Sequence[Turn]) -> str:
    """Return an item's name. A request's is short, since the conversation quotes it, and has its commits."""
    if item.kind != "request":
        return item.text
    name = item.text
    subjects = []
    for number, turn in enumerate(turns, 1):
        if turn.id in item.turns:
            subjects += [f'"{clip(subject, 72)}"' for subject in turn.commits if subject]
            if turn.pasted and turn.id == item.turns[0]:
                name = f"The request that was pasted in turn {number}"
    if not subjects:
        return clip(name, NAME_LIMIT)
    return f"{clip(name, NAME_LIMIT // 2)} (committed {listing(list(dict.fromkeys(subjects)), 1)})"


def _clause(text: str, limit: int) -> str:
    """Return the start of `text`, with nothing that would end the sentence that it is put into."""
    joined = "; ".join(map(lowered, re.split(r"(?<=\D)[.!?]+ ", clip(text, limit))))
    return re.sub(r"[.!?]+(?=[\s)\"]|$)", "", joined)


def _opener(situation: Situation, summary: Summary) -> str:
    """Return the three or four sentences to paste into the next session. `sess resume` gives the rest."""
    workspace, branch = situation.workspace, situation.checkout.branch
    who = "work"
    if situation.subject.session:
        title = client(situation.subject.agent).title
        who = f"{'an' if title[0] in 'AEIOU' else 'a'} {title} session"
    project = workspace.common_dir.parent if workspace.common_dir.name == ".git" else workspace.root
    place = f"branch {code(branch)}" if branch else "a detached HEAD"
    sentences = [
        f"Continuing {who} for project {code(project.name)} on {place}, in {code(str(workspace.root))}"
    ]
    if summary.completed:
        finished = [_clause(text, 150) for text in summary.completed[-2:]]
        sentences.append(f"Last session completed: {'; '.join(finished)}")
    action = re.sub(r"^Nothing is open[^:]*: ", "", summary.next_action)
    open_texts = [*(item.text for item in summary.open_items), *summary.repository_items]
    if open_texts:
        sentences.append(f"The most important open item is: {_clause(open_texts[0], 120)}")
        if len(open_texts[0]) > NAME_LIMIT:
            action = action.replace(f'"{open_texts[0]}"', "that item")
    else:
        sentences.append("No item is open")
    first_step = _clause(_first_sentence(action), 240)
    sentences.append(f"Start by running `sess resume {summary.label}`, then {first_step}")
    return " ".join(f"{sentence}." for sentence in sentences).replace("….", "...")


def summarise(situation: Situation) -> Summary:
    """Return all that a handover, a carry or a snapshot may say about the session."""
    ledger, inherited = situation.ledger, situation.inheritance.summary
    cards = tuple(card.id for card in situation.cards)
    label = inherited.label or label_for(ledger.topic, situation.checkout.branch)
    files = _changed_files(situation)
    completed, dropped, chores = [], [], []
    for item in ledger.items:
        if item.kind == "repository":
            if item.is_open:
                chores.append(f"{item.text} ({lowered(item.detail)})" if item.detail else item.text)
        elif item.status == "done" and not item.folded:
            completed.append(_finished(item, situation.digest.turns))
        elif item.status == "cancelled" and not item.folded and item.kind != "step":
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
        current_state=(*state, *_last_edit(situation, files), *_repository_state(situation, files)),
        open_items=tuple(map(open_item, by_priority(ledger.items))),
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
    return replace(summary, opener=_opener(situation, summary))
