"""Writing the lists of a summary as Markdown. `read_lists` reads the same shapes back."""

import re
from collections.abc import Sequence

from sess.base.text import code, one_line
from sess.ledger.files.markup import formatted, inline, verbatim, without_markup
from sess.ledger.files.read_lists import LEFT_OUT
from sess.ledger.model import Decision, OpenItem
from sess.ledger.summary import FileNote

NOTHING = "_None._"


def bullets(lines: Sequence[str]) -> list[str]:
    return [f"- {inline(line)}" for line in lines if one_line(line)]


def instruction_entries(instructions: Sequence[str]) -> list[str]:
    return [f"- {verbatim(instruction)}" for instruction in instructions]


def repository_entries(lines: Sequence[str]) -> list[str]:
    return [f"- **Repository:** {inline(line)}" for line in lines]


def _with_details(first_line: str, details: Sequence[tuple[str, str | None]]) -> str:
    lines = [first_line]
    for label, text in details:
        if text and one_line(text):
            lines.append(f"  - {label}{inline(text)}")
    return "\n".join(lines)


def _quoted_lines(words: str) -> list[str]:
    """Return the lines of quoted Markdown as plain text, without their bullets or heading marks."""
    lines = []
    for line in words.split("\n"):
        text = without_markup(re.sub(r"^\s*(?:[-*+>]|#{1,6}) +", "", line))
        if re.search(r"\w|…", text) and not text.startswith("```"):
            lines.append(text)
    return lines


def item_entry(item: OpenItem) -> str:
    details = [("", item.detail), ("**Owner:** ", item.owner), ("**Card:** ", item.card)]
    entry = _with_details(f"- **{item.status}:** {inline(item.text)}", details)
    quoted = _quoted_lines(item.words)
    if " ".join(quoted).rstrip(".!").casefold() in item.text.casefold():
        return entry
    return "\n    ".join([f"{entry}\n  - **Quoted:**", *bullets(quoted)])


def decision_entry(decision: Decision) -> str:
    rejected = [("**Rejected:** ", option) for option in decision.rejected]
    return _with_details(f"- {inline(decision.text)}", [("**Why:** ", decision.why), *rejected])


def file_entries(files: Sequence[FileNote], flag: str = "uncommitted") -> list[str]:
    """Return one entry for each file, with the uncommitted ones first and marked with `flag`."""
    entries = []
    for file in sorted(files, key=lambda file: not file.uncommitted):
        entry = f"- {code(file.path)}"
        if file.change:
            entry += f" — {inline(file.change)}"
        if file.uncommitted:
            entry += f" _({flag})_"
        entries.append(entry)
    return entries


def shortened(entries: Sequence[str], room: int, command: str, *, keep_last: bool = False) -> str:
    """Return as many whole entries as fit in `room`, then a line that says how to see the others."""
    whole = "\n".join(entries)
    if len(whole) <= room or not entries:
        return whole
    room -= len(LEFT_OUT + command) + len("\n\n_999``._")
    kept = []
    for entry in reversed(entries) if keep_last else entries:
        room -= len(entry) + 1
        if room < 0:
            break
        kept.append(entry)
    if keep_last:
        kept.reverse()
    remark = f"_{len(entries) - len(kept):,}{LEFT_OUT}{code(command)}._"
    return min("\n".join([*kept, "", remark]), whole, key=len)


def title(kind: str, topic: str) -> str:
    """Return a file's first heading. markdownlint allows no punctuation at its end."""
    return f"# {kind}: {inline(one_line(topic, 200).rstrip('.,;:!#。，；：！ '))}"


def section(heading: str, *blocks: str | Sequence[str]) -> str:
    """Return a heading with its text or lists below it. An empty subsection (`###`) is left out."""
    texts = [block if isinstance(block, str) else "\n".join(block) for block in blocks]
    body = "\n\n".join(text.strip() for text in texts if text)
    if not body and heading.startswith("###"):
        return ""
    return f"{heading}\n\n{body or NOTHING}"


def document(*blocks: str) -> str:
    return formatted("\n\n".join(block for block in blocks if block))
