"""Markdown for a summary's parts, and fitting them to a size. `parse` reads the same shapes back."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sess.base.text import code, markdown, one_line
from sess.ledger.files.header import Header
from sess.ledger.model import NO_AGENT, Decision, OpenItem
from sess.ledger.state.summary import FileNote, Summary

NOTHING = "_None._"
UNCOMMITTED = "uncommitted"
_HIDDEN_RUNS = {r"\<\<": "\ufffe", r"\~\~": "\uffff"}  # `plain` removes both from all foreign text.
_CLIPPED_LINE = 300


class Part(NamedTuple):
    """A list under a heading or a bold label, which may be cut short."""

    title: str  # Its Markdown. A bold label is left out when its list is empty.
    entries: Sequence[str]
    share: float = 1  # How many entries it keeps for each that another part keeps.
    newest_last: bool = False  # So it is cut from the top.
    shown_by: str = ""


class Entries:
    """A summary's lists as Markdown. With `limit`, long lines are clipped; instructions never are."""

    def __init__(self, summary: Summary, limit: int | None) -> None:
        self._limit = limit
        self.completed = self.bullets(summary.completed)
        self.state = self.bullets(summary.current_state)
        self.items = [self._item(item) for item in summary.open_items]
        self.repository = [f"- **Repository:** {self.text(line)}" for line in summary.repository_items]
        self.decisions = [self._decision(decision) for decision in summary.decisions]
        self.instructions = [f"- {_verbatim(line)}" for line in summary.instructions]
        self.watch_outs = self.bullets(summary.watch_outs)
        self.lessons = self.bullets(summary.lessons)
        self.files = [
            self._file(file) for file in sorted(summary.files, key=lambda file: not file.uncommitted)
        ]

    def text(self, text: str, lines: int = 1) -> str:
        return markdown(self.plain(text, lines))

    def plain(self, text: str, lines: int = 1) -> str:
        return one_line(text, self._limit and self._limit * lines)

    def bullets(self, lines: Sequence[str]) -> list[str]:
        return [f"- {text}" for text in map(self.text, lines) if text]

    def _with_details(self, first: str, *details: tuple[str, str | None]) -> str:
        lines = (f"  - {label}{self.text(text)}" for label, text in details if text and one_line(text))
        return "\n".join([first, *lines])

    def _item(self, item: OpenItem) -> str:
        first = f"- **{item.status}:** {self.text(item.text)}"
        return self._with_details(
            first, ("", item.detail), ("**Owner:** ", item.owner), ("**Card:** ", item.card)
        )

    def _decision(self, decision: Decision) -> str:
        rejected = (("**Rejected:** ", option) for option in decision.rejected)
        return self._with_details(f"- {self.text(decision.text)}", ("**Why:** ", decision.why), *rejected)

    def _file(self, file: FileNote) -> str:
        change = f" — {self.text(file.change)}" if file.change else ""
        return f"- {code(file.path)}{change}{f' _({UNCOMMITTED})_' if file.uncommitted else ''}"


def _verbatim(text: str) -> str:
    """Escapes would change the words for whoever reads the raw file, so such a line is set as code."""
    line = one_line(text)
    return line if markdown(line) == line and not line.startswith("`") else code(line)


def fenced(text: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{text}\n{fence}"


def commands_that_show(header: Header) -> tuple[str, str]:
    """The command that shows every item, and the one that shows everything else."""
    session = NO_AGENT if header.agent == NO_AGENT else header.session
    return f"sess status --session {session}", f"sess handover --stdout --json --session {session}"


def _rendered(part: Part, kept: Sequence[str]) -> list[str]:
    blocks = ["\n".join(kept)] if kept else []
    if left_out := len(part.entries) - len(kept):
        blocks.append(f"_{left_out:,} more left out; see {code(part.shown_by)}._")
    if not blocks and not part.title.startswith("#"):
        return []
    return [part.title, *blocks] if part.title else blocks


def _choose(parts: Sequence[Part], room: int) -> list[list[str]]:
    """Deal entries out by each part's share until the room is used up."""
    turns = sorted(
        (rank / part.share, number, len(part.entries) - 1 - rank if part.newest_last else rank)
        for number, part in enumerate(parts)
        for rank in range(len(part.entries))
    )
    chosen: list[set[int]] = [set() for _ in parts]
    full: set[int] = set()
    for _, number, index in sorted(turns, key=lambda turn: parts[turn[1]].share != float("inf")):
        size = len(parts[number].entries[index]) + 2
        if size <= room and number not in full:
            chosen[number].add(index)
            room -= size
        elif parts[number].share != float("inf"):
            full.add(number)
    return [[part.entries[index] for index in sorted(kept)] for part, kept in zip(parts, chosen, strict=True)]


def _document(layout: Sequence[Part | str], room: int) -> str:
    kept = iter(_choose([part for part in layout if isinstance(part, Part)], room))
    blocks = [
        block
        for part in layout
        for block in ([part] if isinstance(part, str) else _rendered(part, next(kept)))
        if block
    ]
    filled = []
    for block, following in zip(blocks, [*blocks[1:], "## "], strict=True):
        filled += [block, NOTHING] if block.startswith("## ") and following.startswith("## ") else [block]
    # Two parts that make up one list have no blank line between them.
    return _formatted(re.sub(r"(?m)^( *- .*\n)\n(?=- )", r"\1", "\n\n".join(filled)))


def _formatted(text: str) -> str:
    """mdformat drops escapes in `<<b>` and `~~~`, which then open HTML or a fence, so it never sees them."""
    import mdformat

    for run, stand_in in _HIDDEN_RUNS.items():
        text = text.replace(run, stand_in)
    text = mdformat.text(text)
    for run, stand_in in _HIDDEN_RUNS.items():
        text = text.replace(stand_in, run)
    return text


def _size(text: str) -> int:
    return len(text) + text.count("\n")  # As it would be with CRLF line ends.


def fit(summary: Summary, arrange: Callable[[Entries], Sequence[Part | str]], limit: int) -> str:
    """The formatted document in at most `limit` characters. Long lines are clipped before any is dropped."""
    layout = arrange(Entries(summary, None))
    pieces = [piece for part in layout for piece in ([part] if isinstance(part, str) else part.entries)]
    if sum(map(len, pieces)) < limit and _size(text := _document(layout, limit * 2)) <= limit:
        return text
    layout, room = arrange(Entries(summary, _CLIPPED_LINE)), limit
    while (excess := _size(text := _document(layout, room)) - limit) > 0 and room > 0:
        room -= max(excess, 50)
    return text
