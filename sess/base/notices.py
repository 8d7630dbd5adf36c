"""Warnings and progress from any layer. The command line decides when and whether they show."""

from collections.abc import Callable

Listener = Callable[[str, float | None], object]
_listeners: list[Listener] = []
_pending: dict[str, None] = {}


def warn(message: str) -> None:
    _pending[message] = None


def take_warnings() -> list[str]:
    """Return each distinct warning since the last call, oldest first."""
    messages = list(_pending)
    _pending.clear()
    return messages


def listen(listener: Listener) -> None:
    """Send all further reports of progress to `listener`."""
    _listeners[:] = [listener]


def report_progress(doing: str, fraction: float | None = None) -> None:
    for listener in _listeners:
        listener(doing, fraction)
