"""When a context counts as filling. The hook and `sess handover --check` both decide it here.

The hook imports this on every tool call, so it imports nothing.
"""

_FILLING_SHARE = 0.75


def context_is_filling(tokens: int, compaction_point: int) -> bool:
    return tokens > 0 and tokens >= compaction_point * _FILLING_SHARE


def context_use(tokens: int, compaction_point: int) -> str:
    return f"{tokens:,} tokens used, and the client compacts near {compaction_point:,}"
