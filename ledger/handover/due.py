"""When a context counts as filling, and what the hook then tells the agent.

The hook imports this on every tool call, so it imports nothing until there is something to say.
"""

_FILLING_SHARE = 0.75


def context_is_filling(tokens: int, compaction_point: int) -> bool:
    return tokens > 0 and tokens >= compaction_point * _FILLING_SHARE


def context_use(tokens: int, compaction_point: int) -> str:
    return f"{tokens:,} tokens used, and the client compacts near {compaction_point:,}"


def own_command(words: str) -> str:
    """Return, as a code span, a command that runs this installation of `sess`."""
    import shlex

    from sess.agents.install.model import own_program
    from sess.base.text import code

    return code(f"{shlex.quote(own_program())} {words}")


def _advice(when: str) -> str:
    return (
        f"{when}, suggest a handover in one sentence: the sess-handover skill, or {own_command('handover')}, "
        "saves the open items for a new session. Do not bring it up again."
    )


def context_warning(tokens: int, compaction_point: int) -> str:
    use = context_use(tokens, compaction_point)
    return f"The context is filling: {use}. {_advice('At the next natural pause')}"


def wrap_up_nudge() -> str:
    return f"The user is wrapping up. {_advice('After this request')}"
