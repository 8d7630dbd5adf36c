"""Drafting a session's carry for a park, and the clearing of it for a done-close."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from math import inf

from sess.base.errors import SessError
from sess.base.files import fingerprint, inside, read_text
from sess.base.notices import warn
from sess.base.text import code, listing, markdown
from sess.cards.model import Card
from sess.ledger.files.edits import Edit
from sess.ledger.files.handover import draft_removal
from sess.ledger.files.header import FormatError, Header, dump_frontmatter, find_frontmatter, refuse_newer
from sess.ledger.files.index import carry_path, is_ledger, is_own_carry, list_carries, split_name
from sess.ledger.files.parse import conflict_line, parse_document
from sess.ledger.files.sections import Entries, Part, commands_that_show, fit
from sess.ledger.handover.snapshots import header_for
from sess.ledger.situation import Situation
from sess.ledger.state.summary import Summary

POINTER = "Follow the latest Progress block of "
_CARRY_LIMIT = 40_000


def carry_stamp(path: str, text: str) -> str:
    """Identifies a carry's text through a take, which changes only its id."""
    block = find_frontmatter(text)
    content = block.scalar("updated") + text[block.end :] if block else text
    return fingerprint(split_name(path)[0] + content)


def _beyond_cards(summary: Summary, on_cards: Sequence[str]) -> Summary:
    """Without what the cards' Progress blocks hold."""
    return summary._replace(
        completed=(),
        open_items=tuple(item for item in summary.open_items if item.card and item.card not in on_cards),
        watch_outs=(),
        next_action=f"{POINTER}{listing(on_cards)}.",
    )


def _read_first(summary: Summary, cards: Sequence[Card]) -> list[str]:
    pointers = [f"- {code(card.path)}: the latest Plan and Progress of {card.id}" for card in cards]
    present = [file.path for file in summary.files if not file.change.startswith(("deleted", "removed"))]
    return pointers or [f"- {code(path)}" for path in present[:3]] or ["- This file; nothing else is needed."]


def _arrange(header: Header, summary: Summary, cards: Sequence[Card], entries: Entries) -> list[Part | str]:
    status, whole = commands_that_show(header)
    topic = entries.text(summary.topic) or markdown(summary.label)
    anchors = [f"- {card.id}: {entries.text(card.summary)}" for card in cards]
    return [
        f"# Carry: {topic}",
        Part("## Anchor", anchors or [topic], 2, shown_by=status),
        Part("## Read first", _read_first(summary, cards), 2, shown_by=status),
        Part("## State", entries.state, 2, shown_by=whole),
        Part("**Open items**", entries.items, 3, shown_by=status),
        Part("**Completed**", entries.completed, 1, newest_last=True, shown_by=status),
        Part("**Decisions**", entries.decisions, 2, newest_last=True, shown_by=whole),
        Part("**Files changed**", entries.files, 1, shown_by=whole),
        "## Next step",
        entries.text(summary.next_action, lines=10),
        Part("## Watch-outs", entries.watch_outs, 2, shown_by=whole),
        Part("**Standing instructions**", entries.instructions, inf, shown_by=whole),
        Part("**Lessons**", entries.lessons, 1, shown_by=whole),
    ]


def _without_ledgers(summary: Summary) -> Summary:
    """Its slots already point at the cards, and the carries that it replaces are not work."""
    about_cards = tuple(f"Card {card_id} " for card_id in summary.cards)
    return summary._replace(
        current_state=tuple(line for line in summary.current_state if not line.startswith(about_cards)),
        files=tuple(file for file in summary.files if not is_ledger(file.path)),
    )


def render_carry(situation: Situation, summary: Summary) -> str:
    summary = _without_ledgers(summary)
    header, cards = header_for("carry", situation, summary), situation.cards
    body = fit(summary, partial(_arrange, header, summary, cards), _CARRY_LIMIT)
    body = body.replace(" _(uncommitted)_\n", " _(uncommitted before the park)_\n")
    return f"{dump_frontmatter(header.keys())}\n{body}"


def _own_carries(situation: Situation) -> dict[str, str]:
    """The text of each carry that is named for the session, or was taken for it at its launch."""
    root, taken = situation.workspace.root, {each.path: each.stamp for each in situation.inheritance.sources}
    found = {}
    for path in list_carries(root):
        own = is_own_carry(path, situation.subject)
        if (own or str(root / path) in taken) and (file := read_text(inside(root, path))):
            if block := find_frontmatter(file.text):
                refuse_newer(block.scalar("sess"), path)
            if own or taken[str(root / path)] == carry_stamp(path, file.text):
                found[path] = file.text
    return found


def _adds_nothing(path: str, old_text: str, new_text: str) -> bool:
    """The close's own commit changes the head and what is uncommitted, and that is no news."""
    with suppress(FormatError):
        before, after = parse_document(old_text, path), parse_document(new_text, path)
        old, new = before.summary, after.summary
        return (
            conflict_line(old_text) is None
            and bool(before.header and after.header and before.header.branch == after.header.branch)
            and new._replace(files=(), current_state=()) == old._replace(files=(), current_state=())
            and set(new.current_state) <= set(old.current_state)
            and {file.path for file in new.files} <= {file.path for file in old.files}
            and {file for file in new.files if file.uncommitted} <= set(old.files)
        )
    return False


def draft_carry(
    situation: Situation, summary: Summary, *, on_cards: Collection[str] = ()
) -> tuple[Edit, ...]:
    """The carry, in place of all that the session wrote or took before. Empty when nothing is new."""
    path, existing = carry_path(summary.label, situation.subject.short_id), _own_carries(situation)
    text = render_carry(situation, _beyond_cards(summary, list(on_cards)) if on_cards else summary)
    is_current = path in existing and _adds_nothing(path, existing[path], text)
    return (
        *([] if is_current else [Edit(path, content=text)]),
        *(Edit(earlier, delete=True) for earlier in existing if earlier != path),
        *draft_removal(situation, own=False),
    )


def draft_clear(situation: Situation) -> tuple[Edit, ...]:
    """Removes all that the session wrote or took. A file that cannot be read stays, with a warning."""
    try:
        carries = [Edit(path, delete=True) for path in _own_carries(situation)]
    except SessError as error:
        warn(f"{error.message} No carry is cleared.")
        carries = []
    return (*carries, *draft_removal(situation, own=True))
