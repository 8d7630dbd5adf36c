"""New lines that cite a card. A card is deleted when it is resolved, so they will point at nothing."""

from collections.abc import Iterator

from sess.base.text import markdown
from sess.cards.folder import read_card
from sess.cards.ids import is_plausible
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, covers
from sess.closeout.docs.model import Finding
from sess.repo.history import adding_commit
from sess.wording.card_ids import Mention, mentions
from sess.wording.docs import aside_around


def _new_mentions(change: Change, doc: Document) -> Iterator[Mention]:
    for start, end in change.added_lines(doc):
        earlier = change.earlier(doc)
        for in_line in mentions(doc.unfenced[start:end]):
            mention = Mention(in_line.id, start + in_line.start, start + in_line.end)
            is_upper_case = doc.text.startswith(mention.id[:3], mention.start)
            is_new = earlier is None or doc.text.count(mention.id) > earlier.text.count(mention.id)
            if is_upper_case and is_new and not covers([link.target for link in doc.links], mention.start):
                yield mention


def _finding(change: Change, doc: Document, mention: Mention) -> Finding | None:
    workspace = change.workspace
    cards_dir = workspace.settings.cards_dir
    card = read_card(workspace.root, cards_dir, mention.id)
    if card is None and not (change.exists(cards_dir) and is_plausible(mention.id)):
        return None  # Without a cards folder, an ID belongs to some other tracker.
    start, end = mention.start, mention.end
    for link in doc.links:
        if covers([link.whole], mention.start):
            start, end = link.whole
    problem = f"it cites {mention.id}, a card that is deleted when resolved"
    if aside := aside_around(doc.text, start, end):
        return Finding("volatile-id", doc, aside, problem, fix="")
    stands_alone = doc.words[start:end] == mention.id and doc.text[start - 1 : start] != "/"
    if card and stands_alone and (commit := adding_commit(workspace.git, card.path)):
        fix = f'"{markdown(card.summary)}" (logged in {commit})'
        return Finding("volatile-id", doc, (start, end), problem, fix)
    return Finding("volatile-id", doc, (start, end), problem)


def volatile_ids(change: Change) -> Iterator[Finding]:
    """Yield each card ID that the change adds to a doc that describes the present."""
    for doc in change.durable_docs:
        for mention in _new_mentions(change, doc):
            if finding := _finding(change, doc, mention):
                yield finding
