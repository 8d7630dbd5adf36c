"""Whether a prompt asks to end the session for now, or for a summary of it."""

import re

_WRAP_UP = (
    r"\b(?:let'?s|we should|we can|time to|please) wrap(?: it| this| things)? up\b"
    r"|\b(?:this|session|conversation|we)(?: is|'s| are|'re) (?:getting|running) long(?![\w-])"
    r"|\bpick (?:this|it)(?: back)? up (?:later|tomorrow)"
    r"|\bsave (?:our|my) progress"
    r"|\b(?:i can|let'?s) start a new session"
)
_SUMMARY = (
    r"\b(?:summari[sz]e|summary of) (?:where we|what we|(?:the|this|our) session)"
    r"|\bgive me a summary\W*$"
    r"|\bsave ?point\b"
    r"|\bwrite (?:me )?a hand-?over"
)
_LONG_PROMPT = 2000
_END_LENGTH = 500


def _spoken(prompt: str) -> str:
    """Return a prompt in lower case on one line. The middle of a long one is a paste, and is left out."""
    if len(prompt) >= _LONG_PROMPT:
        prompt = f"{prompt[:_END_LENGTH]} … {prompt[-_END_LENGTH:]}"
    return " ".join(prompt.lower().replace("’", "'").split())


def asks_to_wrap_up(prompt: str) -> bool:
    return re.search(_WRAP_UP, _spoken(prompt)) is not None


def asks_for_summary(prompt: str) -> bool:
    return re.search(_SUMMARY, _spoken(prompt)) is not None
