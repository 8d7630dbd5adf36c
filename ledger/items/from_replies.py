"""The items that a reply leaves open. Only the last reply has any, unless a note keeps an older one."""

from collections.abc import Collection

from sess.agents.digest import Turn
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.turns import Conversation, has_result
from sess.ledger.model import Item
from sess.wording.endings import only_invites_more, read_ending
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT
from sess.wording.replies import closing_passage, remaining_work


def _ending_item(turn: Turn, reply: str) -> Item | None:
    ending = read_ending(reply)
    key, text = f"ending:{turn.id}", title(ending.text, OPENING_LIMIT)
    if ending.kind == "question" and has_result(turn) and only_invites_more(ending.text):
        return None
    if ending.kind == "question":
        item = Item(key, "question", "discussing", text)
    elif ending.kind == "offer":
        item = Item(key, "offer", "proposed", text)
    elif ending.kind == "waiting":
        item = Item(key, "obstacle", "blocked", title(f"Wait for {ending.text}", OPENING_LIMIT))
    else:
        return None
    return item._replace(words=closing_passage(reply), turns=(turn.id,))


def reply_items(turn: Turn, reply: str) -> list[Item]:
    """Return what a reply says remains, and then its closing question, offer or wait."""
    items = []
    for number, said in enumerate(remaining_work(reply)):
        key, text = f"left:{turn.id}:{number}", title(said, OPENING_LIMIT)
        items.append(Item(key, "remainder", "pending", text, words=said, turns=(turn.id,)))
    if ending := _ending_item(turn, reply):
        items.append(ending)
    return items


def earlier_reply_items(evidence: Evidence, conversation: Conversation, taken: Collection[str]) -> list[Item]:
    """Return the items of earlier replies that have an ID, as the person's next message left them.

    `taken` are the keys of the items that exist already.
    """
    numbered = [key for key in evidence.ids if key.startswith(("ending:", "left:")) and key not in taken]
    if not numbered:
        return []
    items = []
    for turn in conversation.turns:
        if not any(key.startswith((f"ending:{turn.id}", f"left:{turn.id}:")) for key in numbered):
            continue
        for item in reply_items(turn, evidence.reply_of(turn)):
            if item.key not in numbered:
                continue
            if item.kind in ("question", "obstacle"):
                items.append(item._replace(status="done"))
            else:
                items.append(item._replace(status="cancelled", detail="Reason: the conversation moved on"))
    return items
