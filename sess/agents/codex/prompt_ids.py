"""Ids for the prompts of a Codex thread, which older rollouts do not record."""

from collections import Counter


class PromptIds:
    """Numbers the prompts of each page. Stored notes refer to these ids, so they must never change."""

    def __init__(self) -> None:
        self._prefix = ""
        self._counts: Counter[str] = Counter()
        self._requests: list[str] = []  # The prompts that a rollback counts.

    def use(self, thread: str, rewound_to: int = 0) -> None:
        """Number the next prompts as this thread's, or as those of its page after a rewind."""
        self._prefix = f"{thread[-8:]}-{rewound_to}" if rewound_to else thread[-8:]

    def next(self, *, is_request: bool) -> str:
        self._counts[self._prefix] += 1
        prompt_id = f"{self._prefix}-{self._counts[self._prefix]}"
        if is_request:
            self._requests.append(prompt_id)
        return prompt_id

    def take_back(self, count: int) -> str | None:
        """Forget the last requests, and return the id of the first of them."""
        start = max(len(self._requests) - count, 0)
        undone = self._requests[start:]
        del self._requests[start:]
        return undone[0] if undone else None
