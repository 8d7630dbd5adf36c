"""Between plain text and Markdown: markdown-it reads it, and mdformat writes it."""

import re
from functools import cache
from typing import TYPE_CHECKING

from sess.base.markdown import without_escapes
from sess.base.text import code, markdown, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

LEFT_OUT = " more left out; see "  # In the line that ends a shortened list.
_CODE_SPAN = r"(?<![`\\])(`[^`]+`)(?!`)"
_URL = r"https?://(?:[\w./:?=&#%+@-]|\\[_~])*[A-Za-z0-9/=]"
_EMAIL = r"(?<![\w.+\\-])[A-Za-z0-9][\w.+-]*@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}"
_WWW = r"(?<![\w/.<@-])www\.[\w./-]*\w"
# mdformat drops these escapes. Without them the text can open HTML or a fence, or markdownlint takes
# it for a broken link or broken emphasis. Each is swapped for a Unicode noncharacter meanwhile.
_FRAGILE_ESCAPES = {
    r"\<\<": "\ufdd0",
    r"\~\~": "\ufdd1",
    r"\]\[": "\ufdd2",
    r")\[": "\ufdd3",
    r" \* ": " \ufdd4 ",
    r" \_ ": " \ufdd5 ",
}


@cache
def parser() -> "MarkdownIt":
    """Return a parser for files that people type: indentation is not code, and `<name>` is not HTML."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("code")


def parse_tree(text: str, *, is_inline: bool = False) -> "SyntaxTreeNode":
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(parser().parseInline(text) if is_inline else parser().parse(text))


def _is_inside_word(emphasis: "SyntaxTreeNode") -> bool:
    """Whether the marks are really part of a name, as in `__init__.py` or `db/*.sql and lib/*.py`."""
    before, after = emphasis.previous_sibling, emphasis.next_sibling
    if before and re.search(r"[\w/]$", before.content, re.ASCII):
        return True
    return bool(after and after.type == "text" and re.match(r"\.\w", after.content, re.ASCII))


def plain_text(node: "SyntaxTreeNode") -> str:
    """Return what an inline node says, without emphasis or escapes. Code spans keep their backticks."""
    if node.type == "code_inline":
        return code(node.content)
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if not node.children:
        return node.content
    text = "".join(plain_text(child) for child in node.children)
    if node.type == "link":
        target = str(node.attrs["href"])
        if node.markup == "autolink":
            return target.removeprefix("mailto:")
        return text if text.startswith("`") else f"{text} ({target})"
    is_part_of_a_name = node.type in ("em", "strong") and _is_inside_word(node)
    if is_part_of_a_name or node.type == "s":  # A reader of the text must see what is struck through.
        return f"{node.markup}{text}{node.markup}"
    return text


def without_markup(line: str) -> str:
    """Return one line of Markdown as plain text."""
    return one_line(plain_text(parse_tree(line, is_inline=True)))


def inline(text: str) -> str:
    """Return one line of Markdown that shows `text` as it is, and that markdownlint accepts."""
    pieces = []
    for index, piece in enumerate(re.split(_CODE_SPAN, markdown(text))):
        if index % 2:
            pieces.append(f"`{piece[1:-1].strip() or ' '}`")
        else:
            linked = re.sub(f"(?a){_URL}|{_EMAIL}", lambda link: f"<{without_escapes(link[0])}>", piece)
            pieces.append(re.sub(_WWW, r"`\g<0>`", linked, flags=re.A))
    return "".join(pieces)


def formatted(text: str) -> str:
    """Return Markdown in mdformat's style, with each paragraph on one line."""
    import mdformat

    for escape, placeholder in _FRAGILE_ESCAPES.items():
        text = text.replace(placeholder.strip(), "").replace(escape, placeholder)
    text = mdformat.text(text, options={"wrap": "no"})
    for escape, placeholder in _FRAGILE_ESCAPES.items():
        text = text.replace(placeholder.strip(), escape.strip())
    return text
