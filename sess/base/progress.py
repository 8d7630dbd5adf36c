"""Lets slow work in any layer say how far it is. The command line decides whether that shows."""

from collections.abc import Callable

Listener = Callable[[str, float | None], object]
_listeners: list[Listener] = []


def listen(listener: Listener) -> None:
    _listeners[:] = [listener]


def report_progress(doing: str, fraction: float | None = None) -> None:
    for listener in _listeners:
        listener(doing, fraction)
