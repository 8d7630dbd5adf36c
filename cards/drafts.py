"""New text for the cards folder.

What is typed stays Markdown, but it cannot become a field or a block, and it is tidied to pass
markdownlint's default rules. mdformat would do more than tidy: it renumbers steps and escapes `- [ ]`.
"""

import re
import textwrap
from collections.abc import Callable

from sess.base.markdown import fence_after, prose_lines, without_escapes
from sess.base.text import one_line, safe
from sess.cards.grammar import CODE, HEADING, LABEL, UNDERLINE, is_bold_block_heading
from sess.cards.model import Card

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
_LIST_ENTRY = r" *(?:[-*+]|\d{1,9}[.)]) "
_BULLET = r"^( *)[-*+] +(?![-*] )"
_CODE_OR_LINK = rf"{CODE}|\[[^\[\]]*\]\([^()\s]+\)|<https?://[^\s<>]+>|<[\w.+-]+@[\w.-]+>"
_ADDRESS = r"https?://[^\s<>`]*[^\s<>`.,;:!?*)\]'\"\\]|(?<![\w.+/:-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
# Text that Markdown would take for markup: `<div>`, a lone backtick, `a[0][1]`, `__init__`, `src/*.py`.
_ACCIDENTAL_MARKUP = r"<(?=[A-Za-z/!?])|`|(?<=[\])])\[|__[a-z]+(?:_[a-z]+)*__|(?<=/)\*+|\*+(?=/|\.\w)"
_HEADING_END = ".,;:!。，；：！ "


def _inline(line: str, markup: str = _ACCIDENTAL_MARKUP) -> str:
    """Return a line with `markup` escaped and bare addresses made links. Code and links stay as they are."""

    def rewritten(match: re.Match[str]) -> str:
        if match["address"]:
            return f"<{without_escapes(match[0])}>"
        if match["markup"]:
            return re.sub(r"[\\`*_<\[&:|]", r"\\\g<0>", match[0]).replace("：", "&#xFF1A;")
        return match[0]

    return re.sub(rf"{_CODE_OR_LINK}|(?P<address>{_ADDRESS})|(?P<markup>{markup})|\\\W|\\_", rewritten, line)


def _field_line(line: str) -> str:
    """Return a line that reads back as it was typed, and that opens no field or block."""
    line = _inline(line, rf"\\(?=\W|_|$)|&(?=#?\w+;)|{LABEL}|{_ACCIDENTAL_MARKUP}")
    if HEADING.match(line) or is_bold_block_heading(line):
        return f"\\{line.lstrip()}"
    return line


def _tidy(text: str, rewrite_line: Callable[[str], str], bullet: str = "-") -> str:
    """Return `text` with one blank line around code, lists and headings, and with its last fence closed."""
    tidied: list[str] = []

    def add_blank_line() -> None:
        if tidied and tidied[-1]:
            tidied.append("")

    open_fence = ""
    in_list = False
    text = re.sub(_CONFLICT_MARKER, " ", textwrap.dedent(safe(text)))
    for line in text.rstrip().split("\n"):
        was_open, open_fence = open_fence, fence_after(open_fence, line)
        if was_open:
            tidied.append(line)
            if not open_fence:
                add_blank_line()
            continue
        line = line.expandtabs(4).rstrip()
        if open_fence:
            add_blank_line()
            tidied.append(f"{line}text" if line.endswith(("```", "~~~")) else line)
            continue
        line = rewrite_line(re.sub(_BULLET, rf"\1{bullet} ", line))
        stands_apart = HEADING.match(line) or UNDERLINE.fullmatch(line)
        if stands_apart or not line:
            add_blank_line()
            in_list = False
        elif re.match(_LIST_ENTRY, line) and not in_list:
            add_blank_line()
            in_list = True
        if line:
            tidied.append(line)
        if stands_apart:
            add_blank_line()
    return "\n".join([*tidied, open_fence]).rstrip()


def _field(name: str, value: str) -> str:
    written = _tidy(value.strip(), _field_line) or UNSTATED
    starts_own_block = fence_after("", written.partition("\n")[0]) or re.match(_LIST_ENTRY, written)
    if starts_own_block and "\n" in written:
        return f"**{name}:**\n\n{written}"
    return f"**{name}:** {written}"


def card_text(
    card_id: str, summary: str, day: str, problem: str = "", area: str = "", source: str = "", prior: str = ""
) -> str:
    """Return the whole text of a new card. With no `problem`, the summary states it."""
    summary = one_line(summary)
    title = _field_line(summary.rstrip(_HEADING_END) or summary)
    title = re.sub(r"(?<= )#+$", r"\\\g<0>", title)
    fields = [
        f"**Logged:** {day} · **Source:** {_field_line(one_line(source)) or UNSTATED}",
        _field("Problem", problem if one_line(problem) else summary),
        _field("Area", area),
        _field("Prior", prior),
    ]
    # Without a blank line, a field would continue the list or the code of the field above it.
    separator = "\n\n" if any("\n" in field for field in fields) else "\n"
    return f"# {card_id} — {title}\n\n{separator.join(fields)}\n"


def _block_line(line: str) -> str:
    heading = HEADING.match(line)
    if heading is None:
        return _inline(line)
    level = max(len(heading["marks"]), 3)  # A higher heading would open a block.
    return f"{'#' * level} {_inline(heading['text'].rstrip(_HEADING_END))}".rstrip()


def _bullet_of(card: Card) -> str:
    """Return the bullet that a card's lists use, since markdownlint allows one kind in a file."""
    for text in [*card.fields.values(), *(block.body for block in card.blocks)]:
        for line in prose_lines(text):
            if re.match(_BULLET, line):
                return line.lstrip()[0]
    return "-"


def block_text(kind: str, body: str, date: str, card: Card) -> str:
    """Return a dated block for a card, with the card's bullet and a heading that is not yet used."""
    used = {block.heading for block in card.blocks}
    heading = f"{kind.capitalize()} — {date}"
    number = 1
    while heading in used:
        number += 1
        heading = f"{kind.capitalize()} — {date} ({number})"
    return f"## {heading}\n\n{_tidy(body, _block_line, _bullet_of(card))}\n"
