"""What a section of a carry, a handover or an inbox holds, by the words of its heading."""

import re

# The first role that fits decides.
_ROLES = {
    "anchor": r"^(?:anchor|goal)\b",
    "read_first": r"^read first\b",
    "opener": r"\bopener\b|\bresume prompt\b",
    "instructions": r"^(?:standing )?instructions?\b|\bstanding instructions?\b",
    "next": r"\bnext (?:steps?|actions?)\b|^(?:what s )?next$|^what s next\b|下一步",
    "items": r"^(?:open (?:items?|work|tasks|questions)|to ?dos?|remaining|pending|build queue)\b",
    "decisions": r"\bdecisions?\b",
    "watch_outs": r"\b(?:watch ?outs?|gotchas?|risks?|pitfalls?|caveats?|known (?:issues|limitations))\b",
    "lessons": r"^lessons?\b",
    "files": r"^(?:files (?:modified|changed)|(?:modified|changed) files|files$)",
    "completed": r"^(?:completed|done)\b",
    "state": r"^(?:current |tl dr )?(?:state|status)\b",
    "conversation": r"^conversation$",
}
_INBOX_GROUP = r"to ?dos?|actions?(?: items)?|pending|open|urgent|notes?|fyi"


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", heading[:200].lower()))


def role_of(heading: str) -> str | None:
    """Return the role of the section under `heading`, such as "next" for "What's next"."""
    words = _words(heading)
    for role, pattern in _ROLES.items():
        if re.search(pattern, words):
            return role
    return None


def is_inbox_group(heading: str) -> bool:
    """Whether `heading` only names a group of messages, as "Todo" does, and is not itself a message."""
    return bool(re.fullmatch(_INBOX_GROUP, _words(heading)))
