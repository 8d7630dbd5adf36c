"""Finding a client's hook protocol by the client's name."""

from importlib import import_module

from sess.agents.hooks.model import Hooks


def hooks_of(agent: str) -> Hooks | None:
    """Return the protocol of the client `agent`, or None if there is no such client or it has no hooks."""
    if not agent.isalpha():
        return None
    try:
        module = import_module(f"sess.agents.{agent}.hooks")
    except ModuleNotFoundError:
        return None
    hooks: Hooks | None = getattr(module, "HOOKS", None)
    return hooks
