"""What the hook tells an agent when it is time to hand over."""

import shlex

from sess.agents.install.model import own_program
from sess.base.text import code
from sess.ledger.handover.due import context_use


def _advice(when: str) -> str:
    command = code(f"{shlex.quote(own_program())} handover")
    return (
        f"{when}, suggest a handover in one sentence: the sess-handover skill, or {command}, "
        "saves the open items for a new session. Do not bring it up again."
    )


def context_warning(tokens: int, compaction_point: int) -> str:
    use = context_use(tokens, compaction_point)
    return f"The context is filling: {use}. {_advice('At the next natural pause')}"


def wrap_up_nudge() -> str:
    return f"The user is wrapping up. {_advice('After this request')}"
