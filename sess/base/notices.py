"""Warnings raised in any layer, held until the command reports them."""

_pending: dict[str, None] = {}


def warn(message: str) -> None:
    _pending[message] = None


def take_warnings() -> list[str]:
    """Return each distinct warning since the last call, oldest first."""
    messages = list(_pending)
    _pending.clear()
    return messages
