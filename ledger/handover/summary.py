"""What a handover or a carry says about a session."""

from collections.abc import Sequence

from sess.agents.clients import client
from sess.base.sentences import pattern, split_sentences
from sess.base.text import clip, code, listing, one_line, slug
from sess.ledger.handover.changed_files import changed_files
from sess.ledger.items.priority import by_priority
from sess.ledger.model import Item, OpenItem
from sess.ledger.situation import Situation
from sess.ledger.state.summary import Summary
from sess.ledger.story.orders import is_delivery
from sess.ledger.story.prose import as_sentence, lowered


def _label(situation: Situation) -> str:
    if situation.cards:
        return situation.cards[0].id
    words = pattern(r"^implement the plan:|\b(?:the|an?|to|for|of|in|on|and)\b").sub(
        " ", situation.ledger.topic
    )
    return (
        situation.inheritance.summary.label
        or slug(words, 28)
        or slug(situation.checkout.branch or "")
        or "session"
    )


def _completed(item: Item) -> str:
    return item.text


def _finished(items: Sequence[Item]) -> list[Item]:
    return [each for each in items if each.status == "done" and not each.folded and each.kind != "repository"]


def _highlights(items: Sequence[Item]) -> list[Item]:
    finished = _finished(items)
    requests = [each for each in finished if each.kind != "step"]
    return ([each for each in requests if not is_delivery(each.text)] or requests or finished)[-3:]


def _repository_state(situation: Situation) -> list[str]:
    checkout, lookup = situation.checkout, situation.pr
    state = [f"On branch {code(checkout.branch)}." if checkout.branch else "HEAD is detached."]
    digest = situation.digest
    if digest.cwd and situation.workspace.relative(f"{digest.cwd}/.") is None:
        state.append(f"The session worked elsewhere, in {code(digest.cwd)}; git was not read there.")
    if digest.branch not in (None, "", "HEAD", checkout.branch):
        state.append(f"Its last recorded branch was {code(digest.branch or '')}.")
    if lookup.pr:
        state.append(f"PR #{lookup.pr.number} ({lookup.pr.status}): {one_line(lookup.pr.url)}")
    elif digest.pr_url:
        state.append(f"The session opened {one_line(digest.pr_url)}; its state is unknown.")
    elif lookup.outcome == "unknown":
        state.append("Whether the branch has a PR is unknown.")
    if others := [code(each.path) for each in situation.files if each.owner == "other"]:
        state.append(f"Another session's uncommitted work, to be left alone: {listing(others)}.")
    return state


def _clause(text: str, limit: int) -> str:
    """Text that cannot end the sentence which it is put into."""
    joined = "; ".join(each.rstrip(".!?") for each in split_sentences(text))
    whole_clauses = pattern(r"^(.{12,})[,;] [^,;`]*…$").sub(r"\1", clip(joined, limit))
    return pattern(r"[.!?]+(?=[\s)\"]|$)").sub("", whole_clauses).removesuffix("…")


def _opener(situation: Situation, label: str, open_items: Sequence[Item], chores: Sequence[str]) -> str:
    workspace, subject, ledger = situation.workspace, situation.subject, situation.ledger
    who = f"a {client(subject.agent).title} session" if subject.session else "work"
    project = (workspace.common_dir.parent if workspace.common_dir.name == ".git" else workspace.root).name
    branch = f"branch {code(situation.checkout.branch)}" if situation.checkout.branch else "a detached HEAD"
    parts = [f"Continuing {who} for project {code(project)} on {branch}, in {code(str(workspace.root))}"]
    if done := [lowered(_clause(each.text, 110)) for each in _highlights(ledger.items)]:
        parts.append(f"Last session completed: {'; '.join(done)}")
    active = next((each for each in open_items if each.status == "in-progress"), None)
    if active and active is not open_items[0]:
        parts.append(f"Currently working on: {lowered(_clause(active.text, 110))}")
    first = next(iter([each.text for each in open_items] or chores), "")
    is_question = bool(open_items) and open_items[0].kind == "question"
    shown = f'the question "{_clause(first, 240)}"' if is_question else lowered(_clause(first, 240))
    parts.append(f"The most important open item is: {shown}" if first else "No item is open")
    pointer = "that question" if is_question else "that item"
    action = ledger.next_action.replace(f'"{first}"', pointer) if len(first) > 60 else ledger.next_action
    parts.append(f"Start by running `sess resume {label}`, then {lowered(_clause(action, 320))}")
    return " ".join(map(as_sentence, parts))


def summarise(situation: Situation) -> Summary:
    ledger, label = situation.ledger, _label(situation)
    open_items = by_priority(ledger.items)
    chores = [each for each in ledger.items if each.kind == "repository" and each.is_open]
    dropped = [
        each
        for each in ledger.items
        if each.status == "cancelled" and not each.folded and each.kind != "step"
    ]
    return Summary(
        label=label,
        topic=ledger.topic,
        completed=tuple(map(_completed, _finished(ledger.items))),
        current_state=(
            *ledger.state,
            *(
                [f"Dropped, and not to be taken up again: {'; '.join(each.text for each in dropped[-3:])}."]
                if dropped
                else []
            ),
            *_repository_state(situation),
        ),
        open_items=tuple(
            OpenItem(each.status, each.text, each.detail, each.owner, each.card) for each in open_items
        ),
        repository_items=tuple(
            f"{each.text} ({lowered(each.detail)})" if each.detail else each.text for each in chores
        ),
        decisions=tuple(ledger.decisions),
        instructions=tuple(ledger.instructions),
        watch_outs=tuple(ledger.watch_outs),
        lessons=tuple(ledger.lessons),
        files=tuple(changed_files(situation.workspace, situation.digest, situation.files)),
        cards=tuple(card.id for card in situation.cards),
        next_action=ledger.next_action,
        opener=_opener(situation, label, open_items, [each.text for each in chores]),
    )
