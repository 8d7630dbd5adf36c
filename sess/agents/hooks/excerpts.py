"""The short, masked pieces of text that a hook keeps: a question, a command, the end of a reply."""

from sess.agents.hooks.model import Fields, tables, text

TEXT_LIMIT = 600
_MASKED_LIMIT = 16 * TEXT_LIMIT  # Masking comes before clipping, as half a secret is not recognised.
_ITEM_LIMIT = 12
_KEY_LENGTH = 20
_SECRET_CUES = ("passw", "secret", "token=", "key=", "private key", "bearer ")


def _may_hold_secret(words: str) -> bool:
    lowered = words.lower()
    if any(cue in lowered for cue in _SECRET_CUES) or ("://" in words and "@" in words):
        return True
    long_words = [word for word in words.replace("/", " ").split() if len(word) >= _KEY_LENGTH]
    return any(character.isdigit() for character in "".join(long_words))


def _masked(words: str) -> str:
    """The rules take longer to load than the rest of the hook, so plain text skips them.

    What this lets into the private state folder is masked again as it is read.
    """
    if not _may_hold_secret(words):
        return words
    from sess.base.secrets import mask_secrets

    return mask_secrets(words)


def opening(words: str, limit: int = TEXT_LIMIT) -> str:
    """Return the start of `words`, masked."""
    return _masked(words[:_MASKED_LIMIT])[:limit]


def ending(words: str) -> str:
    """Return the end of `words`, masked."""
    return _masked(words.rstrip()[-_MASKED_LIMIT:])[-TEXT_LIMIT:]


def _question(question: Fields) -> Fields:
    options = [
        {"label": opening(text(option, "label")), "description": opening(text(option, "description"))}
        for option in tables(question, "options")[:_ITEM_LIMIT]
    ]
    return {
        "text": opening(text(question, "question")),
        "header": opening(text(question, "header")),
        "options": options,
        "multi_select": question.get("multiSelect") is True,
    }


def question_record(tool_input: Fields) -> Fields:
    """Return the log record for a picker that opened. The clients describe theirs with the same keys."""
    questions = [_question(question) for question in tables(tool_input, "questions")[:_ITEM_LIMIT]]
    return {"event": "asked", "questions": questions}


def permission_record(tool: str, about: str, *, plan: bool = False) -> Fields:
    """Return the log record for a permission prompt that opened."""
    return {"event": "asked", "tool": tool[:TEXT_LIMIT], "text": opening(about), "plan": plan}
