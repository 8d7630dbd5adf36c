"""Telling from its bytes that a line of a transcript need not be parsed.

Thinking, bookkeeping and the files that the agent read make up most of a transcript. A quote within a JSON
string is escaped, so no text can pose as one of these patterns. A line that fits none is parsed as usual.
"""

import re

_FIRST_TYPE = re.compile(rb'"type": ?"([\w-]{1,40})"')
_THINKING = b'"content":[{"type":"thinking"'
_SPOKEN_BLOCK = re.compile(rb'"type":"(?:text|tool_use)"')
_USEFUL_ATTACHMENT = re.compile(rb'"(?:queued_command|session_cron_carry)"')
_BOOKKEEPING = frozenset(
    b"progress api-request-shape api-request-blob api-request-route atis-latch file-history-snapshot "
    b"file-history-delta last-prompt mode permission-mode tools-used cost-state worktree-state agent-name "
    b"declined-call summary".split()  # A `summary` record is the title of some other conversation.
)


def is_noise(line: bytes, *, has_requested: bool) -> bool:
    """Return whether a line gives no event. Of the requests to the model, only the first does."""
    first = _FIRST_TYPE.search(line, 0, 600)
    if first is None:
        return False
    kind = first[1]
    if kind == b"user":
        return False
    if kind == b"message":
        return line.find(_THINKING, 0, 1000) > 0 and not _SPOKEN_BLOCK.search(line)
    if kind == b"attachment" or line.endswith(b'"attachment":{', 0, first.start()):
        return not _USEFUL_ATTACHMENT.search(line, 0, 2000)
    return kind in _BOOKKEEPING or (kind == b"api-request" and has_requested)
