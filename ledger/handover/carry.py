"""Drafting a session's carry for a park, and its removal for a done-close."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from sess.base.errors import SessError
from sess.base.files import fingerprint, inside, read_text
from sess.base.frontmatter import dump_frontmatter
from sess.base.notices import warn
from sess.base.text import code, listing, scrub
from sess.cards.model import Card
from sess.ledger.files import write_lists
from sess.ledger.files.edits import Edit
from sess.ledger.files.header import FormatError, Header, find_header, raw_value, refuse_newer
from sess.ledger.files.index import carry_path, is_ledger, is_own_carry, list_carries, split_name
from sess.ledger.files.markup import inline
from sess.ledger.files.parse import conflict_line, parse_document
from sess.ledger.files.write_lists import bullets, section, shortened
from sess.ledger.handover.layout import sess_command
from sess.ledger.handover.privacy import for_commit
from sess.ledger.handover.snapshots import header_for
from sess.ledger.handover.write import draft_removal
from sess.ledger.situation import Situation
from sess.ledger.summary import Summary

POINTER = "Follow the latest Progress block of "
_FILES_ROOM = 20_000  # Characters.


def carry_stamp(path: str, text: str) -> str:
    """Return a fingerprint of a carry that stays the same when a take changes the carry's session."""
    block = find_header(text)
    content = raw_value(block, "updated") + text[block.end :] if block else text
    return fingerprint(split_name(path)[0] + content)


def _without_what_cards_hold(summary: Summary, on_cards: Sequence[str]) -> Summary:
    return replace(
        summary,
        completed=(),
        open_items=tuple(item for item in summary.open_items if item.card and item.card not in on_cards),
        watch_outs=(),
        next_action=f"{POINTER}{listing(on_cards)}.",
    )


def _without_ledgers(summary: Summary) -> Summary:
    """A carry's slots already point at the cards, and the carries that it replaces are not work."""
    about_cards = tuple(f"Card {card_id} " for card_id in summary.cards)
    return replace(
        summary,
        current_state=tuple(line for line in summary.current_state if not line.startswith(about_cards)),
        files=tuple(file for file in summary.files if not is_ledger(file.path)),
    )


def _read_first(summary: Summary, cards: Sequence[Card]) -> list[str]:
    if cards:
        return [f"- {code(card.path)}: the latest Plan and Progress of {card.id}" for card in cards]
    paths = [file.path for file in summary.files if not file.is_deleted and not file.is_outside]
    if paths:
        return [f"- {code(path)}" for path in paths[:3]]
    return ["- This file; nothing else is needed."]


def render_carry(header: Header, summary: Summary, cards: Sequence[Card] = ()) -> str:
    """Return the whole text of a carry."""
    summary = for_commit(_without_ledgers(summary))
    topic = summary.topic or summary.label
    anchors = bullets([f"{card.id}: {scrub(card.summary)}" for card in cards])
    files = shortened(
        write_lists.file_entries(summary.files, "uncommitted before the park"),
        _FILES_ROOM,
        sess_command(header, "handover --stdout --json"),
    )
    body = write_lists.document(
        write_lists.title("Carry", topic),
        section("## Anchor", anchors or inline(topic)),
        section("## Read first", _read_first(summary, cards)),
        section("## State", bullets(summary.current_state)),
        section("### Open items", list(map(write_lists.item_entry, summary.open_items))),
        section("### Completed", bullets(summary.completed)),
        section("### Decisions", list(map(write_lists.decision_entry, summary.decisions))),
        section("### Files changed", files),
        section("## Next step", inline(summary.next_action)),
        section("## Watch-outs", bullets(summary.watch_outs)),
        section("### Standing instructions", write_lists.instruction_entries(summary.instructions)),
        section("### Lessons", bullets(summary.lessons)),
    )
    return f"{dump_frontmatter(header.keys())}\n{body}"


def _own_carries(situation: Situation) -> dict[str, str]:
    """Return the text, by path, of each carry that is named for the session or was taken for it at launch."""
    root = situation.workspace.root
    taken_stamps = {source.path: source.stamp for source in situation.inheritance.sources}
    carries = {}
    for path in list_carries(root):
        is_own = is_own_carry(path, situation.subject)
        taken_stamp = taken_stamps.get(str(root / path))
        file = read_text(inside(root, path)) if is_own or taken_stamp else None
        if file is None:
            continue
        block = find_header(file.text)
        if block:
            refuse_newer(raw_value(block, "sess"), path)
        if is_own or taken_stamp == carry_stamp(path, file.text):
            carries[path] = file.text
    return carries


def _has_news(path: str, old_text: str, new_text: str) -> bool:
    """Whether the new carry says more. A close's own commit changes HEAD and what is uncommitted: no news."""
    try:
        before, after = parse_document(old_text, path), parse_document(new_text, path)
    except FormatError:
        return True
    if conflict_line(old_text) or not (before.header and after.header):
        return True
    old, new = before.summary, after.summary
    if before.header.branch != after.header.branch:
        return True
    if replace(new, files=(), current_state=()) != replace(old, files=(), current_state=()):
        return True
    old_paths = {file.path for file in old.files}
    for file in new.files:
        if file.path not in old_paths or (file.uncommitted and file not in old.files):
            return True
    return not set(new.current_state) <= set(old.current_state)


def draft_carry(
    situation: Situation, summary: Summary, *, on_cards: Collection[str] = ()
) -> tuple[Edit, ...]:
    """Return the edits that put a carry in place of all that the session wrote or took before.

    `on_cards` are the cards whose Progress blocks will hold the open items. With nothing new to say, the
    carry is left as it is.
    """
    header = header_for("carry", situation, summary)
    path = carry_path(summary.label, situation.subject.short_id)
    existing = _own_carries(situation)
    if on_cards:
        summary = _without_what_cards_hold(summary, list(on_cards))
    text = render_carry(header, summary, situation.cards)
    edits = []
    if path not in existing or _has_news(path, existing[path], text):
        edits.append(Edit(path, content=text))
    edits += [Edit(earlier, delete=True) for earlier in existing if earlier != path]
    return (*edits, *draft_removal(situation, own=False))


def draft_clear(situation: Situation) -> tuple[Edit, ...]:
    """Return the edits that remove all that the session wrote or took. An unreadable carry stays."""
    try:
        carries = [Edit(path, delete=True) for path in _own_carries(situation)]
    except SessError as error:
        warn(f"{error.message} No carry is cleared.")
        carries = []
    return (*carries, *draft_removal(situation, own=True))
