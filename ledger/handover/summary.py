"""Summarising a session for its successor."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.agents.clients import client, transcript_file
from sess.agents.digest import Turn
from sess.base.text import clip, code, listing, one_line, scrub, slug
from sess.ledger.handover.changed_files import changed_files, last_edit, outside_folders
from sess.ledger.handover.conversation import quote_conversation
from sess.ledger.handover.opener import write_opener
from sess.ledger.model import Decision, Item, OpenItem, by_priority
from sess.ledger.situation import Situation
from sess.ledger.summary import FileNote, Quotations, Summary
from sess.wording.phrases import lowered, without_small_words
from sess.wording.sentences import split_sentences

_NAME_LIMIT = 90


def label_for(topic: str, branch: str | None = None, fallback: str = "session") -> str:
    """Return a slug that can name a committed file: of the topic, or if that has no ASCII, of the branch."""
    first_sentence = "".join(split_sentences(scrub(topic))[:1])
    return slug(without_small_words(first_sentence), 28) or slug(branch or "") or fallback


def _label(situation: Situation) -> str:
    if situation.cards:
        return situation.cards[0].id
    inherited = situation.inheritance.summary.label
    return inherited or label_for(situation.ledger.topic, situation.checkout.branch)


def _repository_state(situation: Situation, files: Sequence[FileNote]) -> list[str]:
    branch, digest, lookup = situation.checkout.branch, situation.digest, situation.pr
    edit = last_edit(situation.workspace, digest)
    state = [f"Last edit: {edit}."] if edit else []
    state.append(f"On branch {code(branch)}." if branch else "HEAD is detached.")
    if digest.cwd and not Path(os.path.realpath(digest.cwd)).is_relative_to(situation.workspace.root):
        state.append(f"The session worked elsewhere, in {code(digest.cwd)}; git was not read there.")
    if digest.branch and digest.branch not in ("HEAD", branch):
        state.append(f"Its last recorded branch was {code(digest.branch)}.")
    elsewhere = [
        code(folder) for folder in outside_folders(files, digest.cwd or str(situation.workspace.root))
    ]
    if elsewhere:
        state.append(f"It also changed files outside this worktree, in {listing(elsewhere)}.")
    if lookup.pr:
        state.append(f"PR #{lookup.pr.number} ({lookup.pr.status}): {one_line(lookup.pr.url)}")
    elif digest.pr_url:
        state.append(f"The session opened {one_line(digest.pr_url)}; its state is unknown.")
    elif lookup.outcome == "unknown":
        state.append("Whether the branch has a PR is unknown.")
    foreign = [code(file.path) for file in situation.files if file.owner == "other"]
    if foreign:
        state.append(f"Another session's uncommitted work, to be left alone: {listing(foreign)}.")
    return state


def _finished_request(item: Item, turns: Sequence[Turn]) -> str:
    """Return a short name, since the conversation quotes the request, and the commits that it led to."""
    name = clip(item.text, _NAME_LIMIT)
    subjects = []
    for number, turn in enumerate(turns, 1):
        if turn.id in item.turns:
            subjects += [f'"{clip(subject, 72)}"' for subject in turn.commits if subject]
            if turn.pasted and turn.id == item.turns[0]:
                name = f"The request that was pasted in turn {number}"
    if not subjects:
        return name
    return f"{clip(name, _NAME_LIMIT // 2)} (committed {listing(list(dict.fromkeys(subjects)), 1)})"


def _completed(items: Sequence[Item], turns: Sequence[Turn]) -> list[str]:
    names = []
    for item in items:
        if item.status == "done" and item.kind != "repository" and not item.folded:
            names.append(_finished_request(item, turns) if item.kind == "request" else item.text)
    return names


def _dropped(items: Sequence[Item]) -> list[str]:
    cancelled = [item for item in items if item.status == "cancelled" and not item.folded]
    names = [f'"{clip(item.text, _NAME_LIMIT)}"' for item in reversed(cancelled) if item.kind != "step"]
    if not names:
        return []
    return [f"Dropped, and not to be taken up again: {listing(names)}."]


def _answers(situation: Situation) -> list[Decision]:
    """Return the decisions that were read from a transcript, as opposed to noted by someone."""
    inherited = situation.inheritance.summary
    noted = {one_line(note.text) for note in situation.notes if note.kind == "decision"}
    noted |= {decision.text for decision in inherited.decisions if decision not in inherited.answers}
    return [decision for decision in situation.ledger.decisions if decision.text not in noted]


def _repository_item(item: Item) -> str:
    return f"{item.text} ({lowered(item.detail)})" if item.detail else item.text


def open_item(item: Item) -> OpenItem:
    """Return what a successor inherits of an item."""
    return OpenItem(item.status, item.text, item.detail, item.owner, item.card, item.words)


def conversation_of(situation: Situation) -> Quotations:
    """Return what is worth quoting from the session's transcript."""
    ledger, session = situation.ledger, situation.subject.session
    open_words = [item.words for item in ledger.items if item.is_open]
    inherited = situation.inheritance.summary.conversation
    conversation = quote_conversation(
        situation.digest, ledger.last_turn, ledger.failures, open_words, inherited
    )
    transcript = transcript_file(session) if session else None
    if transcript:
        return replace(conversation, transcript=str(transcript))
    return conversation


def _opener(situation: Situation, summary: Summary) -> str:
    workspace, subject = situation.workspace, situation.subject
    who = "work"
    if subject.session:
        title = client(subject.agent).title
        article = "an" if title[0] in "AEIOU" else "a"
        who = f"{article} {title} session"
    main_worktree = workspace.common_dir.parent if workspace.common_dir.name == ".git" else workspace.root
    return write_opener(summary, who, main_worktree.name, situation.checkout.branch, str(workspace.root))


def summarise(situation: Situation) -> Summary:
    """Return all that a handover, a carry or a snapshot may say about the session."""
    ledger = situation.ledger
    files = changed_files(situation.workspace, situation.digest, situation.files)
    chores = [item for item in ledger.items if item.kind == "repository" and item.is_open]
    summary = Summary(
        label=_label(situation),
        topic=ledger.topic,
        completed=tuple(_completed(ledger.items, situation.digest.turns)),
        current_state=(*ledger.state, *_dropped(ledger.items), *_repository_state(situation, files)),
        open_items=tuple(map(open_item, by_priority(ledger.items))),
        repository_items=tuple(map(_repository_item, chores)),
        decisions=tuple(ledger.decisions),
        answers=tuple(_answers(situation)),
        instructions=tuple(ledger.instructions),
        watch_outs=tuple(ledger.watch_outs),
        lessons=tuple(ledger.lessons),
        files=tuple(files),
        cards=tuple(card.id for card in situation.cards),
        next_action=ledger.next_action,
        conversation=conversation_of(situation),
    )
    return replace(summary, opener=_opener(situation, summary))
