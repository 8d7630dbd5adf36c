"""Signs that a session should hand over. The hook asks at every prompt, so `re` is loaded only on a cue."""

_FULL_SHARE = 0.75
_FULL_TOKENS = 150_000  # Where the window is unknown: that share of the smallest one in common use.

_WRAP_UP_CUES = (
    "wrap",
    " long",
    " later",
    "tomorrow",
    "call it a",
    "progress",
    "start a",
    "for to",
    "the day",
)
_WRAP_UP = (
    r"\b(?:(?:let'?s|we should|we can|we need to|time to|please|can we|should we) wrap(?: \w+)? up"
    r"|wrap(?:ping)?(?: it| this| things)? up(?=[.!?,]|$| (?:for|here|now|soon|the session)\b)"
    r"|(?:this|session|conversation|chat|thread|we)(?: is|'s| are|'re) (?:getting|running)(?: \w+)? long"
    r"(?![\w-])"
    r"|(?:pick (?:this|it|things)(?: back)? up|continue(?: this)?) (?:later|tomorrow)"
    r"|call it a (?:day|night)"
    r"|save (?:our|my) progress"
    r"|(?:i can|let'?s|i'll|we'll) start a (?:new|fresh) session"
    r"|stop (?:here )?for (?:today|the day|tonight))"
)


def context_is_filling(tokens: int | None, window: int | None) -> bool:
    return tokens is not None and tokens >= (window * _FULL_SHARE if window else _FULL_TOKENS)


def context_use(tokens: int, window: int | None) -> str:
    """A share only where the window is known: it ranges from 200,000 tokens to a million."""
    if window and tokens <= window:
        return f"{tokens:,} of {window:,} tokens used ({tokens / window:.0%})"
    return f"{tokens:,} tokens used"


def asks_to_wrap_up(prompt: str) -> bool:
    # The middle of a long prompt is something pasted, not something said.
    said = prompt if len(prompt) < 2000 else f"{prompt[:500]} … {prompt[-500:]}"
    said = " ".join(said.lower().replace("’", "'").split())
    if not any(cue in said for cue in _WRAP_UP_CUES):
        return False
    import re

    return re.search(_WRAP_UP, said) is not None
