"""Finding text that repeats a card's Progress block, which a carry should only point at."""

import re
from collections.abc import Iterator, Sequence

_COPIED_RUN = 10  # Words in a row.
_SHORTEST_COPY = 5


def words_of(text: str) -> list[str]:
    """Return the words of some Markdown in lower case, which no formatter changes."""
    return re.findall(r"[^\W_]+", text.lower())


def word_runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    """Yield every run of `length` words in a row."""
    return zip(*(words[offset:] for offset in range(length)), strict=False)


def copy_at(words: Sequence[str], progress: str) -> int | None:
    """Return the index at which `words` repeat a long run of a Progress block, or all of a short one."""
    progress_words = words_of(progress)
    if len(progress_words) < _SHORTEST_COPY:
        return None
    length = min(len(progress_words), _COPIED_RUN)
    progress_runs = set(word_runs(progress_words, length))
    for index, run in enumerate(word_runs(words, length)):
        if run in progress_runs:
            return index
    return None


def copies(text: str, progress: str) -> bool:
    """Return whether `text` repeats a Progress block."""
    return copy_at(words_of(text), progress) is not None
