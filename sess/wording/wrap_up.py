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


def wish_to_stop(prompt: str) -> str | None:
    """Return "wrap-up" or "summary-request", if the prompt is one."""
    if len(prompt) >= _LONG_PROMPT:  # The middle of a long one is a paste.
        prompt = f"{prompt[:_END_LENGTH]} … {prompt[-_END_LENGTH:]}"
    spoken = " ".join(prompt.lower().replace("’", "'").split())
    if re.search(_WRAP_UP, spoken):
        return "wrap-up"
    return "summary-request" if re.search(_SUMMARY, spoken) else None
