"""New text for the cards folder. What is typed stays Markdown, but cannot become structure."""

import re

from sess.base.text import one_line, safe
from sess.cards.grammar import ends_a_field
from sess.cards.markup import heading_of, is_underline, quoted_spans, unquoted_lines

UNSTATED = "not stated"
README = """\
# Cards

Each file here is one piece of work that outlives a session: a `BUG` is broken, a `DEBT` is decaying and a
`GAP` is missing.

- `sess card log BUG "summary"` opens a card, and `sess card list` shows those that are open.
- A card only grows. Add a dated Plan, Progress, Amendment, Design or Verdict at its end with
  `sess card append`; the last of each kind leads.
- `sess card resolve` deletes a card that is finished or dropped. Give the reason in the commit message.
"""
_CONFLICT_MARKER = r"(?m)^(?=(?:<{7}|={7}|>{7}|\|{7})(?: |$))"


def _contained(text: str) -> str:
    """`text` with no heading of a block's rank, no conflict marker, and nothing left open."""
    text = re.sub(_CONFLICT_MARKER, " ", safe(text).strip("\n").rstrip())
    lines = text.split("\n")
    for span in list(quoted_spans(lines)):
        if span.last is None:
            lines[span.first] = "\\" + lines[span.first].lstrip()
    for index, line in enumerate(unquoted_lines("\n".join(lines))):
        if (heading := heading_of(line)) and heading[0] < 3:
            lines[index] = f"### {heading[1]}"
        elif is_underline(line) and index and lines[index - 1].strip():
            lines[index] = f"\n{line}"
    return "\n".join(lines)


def _field(name: str, value: str) -> str:
    lines = _contained(value.strip()).split("\n")
    for index, line in enumerate(unquoted_lines("\n".join(lines))):
        if index and ends_a_field(line):
            lines[index] = f"> {line}"
    opens_a_quote = any(span.first == 0 for span in quoted_spans(lines))
    return f"**{name}:**" + ("\n" if opens_a_quote else " ") + ("\n".join(lines) or UNSTATED)


def card_text(
    card_id: str, summary: str, date: str, *, problem: str, area: str, source: str, prior: str
) -> str:
    lines = (
        f"# {card_id} — {one_line(summary)}",
        "",
        f"**Logged:** {date} · **Source:** {one_line(source) or UNSTATED}",
        _field("Problem", problem if one_line(problem) else summary),
        _field("Area", area),
        _field("Prior", prior),
    )
    return "\n".join(lines) + "\n"


def block_text(kind: str, body: str, date: str) -> str:
    return f"## {kind.capitalize()} — {date}\n\n{_contained(body)}\n"
