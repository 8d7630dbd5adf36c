"""A Markdown file as the doc rules see it, and what they report in it. Every offset is into its text."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from sess.base.frontmatter import find_frontmatter
from sess.ledger.files.header import raw_value

_PARSER = MarkdownIt("commonmark").enable("table")
_CODE_SPAN = r"(?<![`\\])(`{1,4}+)(?!`)(?:[^\n]|\n(?!\n)){1,600}?(?<!`)\1(?!`)"
_COMMENT = r"(?s)<!--(?:(?!<!--|-->).)*+-->"
# markdown-it gives no offsets within a line, and a fix needs them, so links are found by pattern.
_TARGET = r"(?:<(?P<angled>[^<>\n]{1,500})>|(?P<bare>(?:[^\s()<>]|\([^\s()]{0,100}\)){1,500}+))"
_LABEL = r"(?:[^\[\]]|\[[^\[\]]{0,300}\]){0,600}+"
_TITLE = r"""(?:\s+(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'|\([^()\n]{0,300}\)))?"""
_LINKS = (
    # In a lookahead, so that an image inside a link is found too.
    rf"(?<!\\)(?=(?P<whole>\[(?P<label>{_LABEL})\]\(\s?{_TARGET}{_TITLE}\s?\)))",
    r"(?m)^(?:[ >]|[-*+] ){0,20}"
    rf"(?P<whole>\[(?!\^)[^\[\]\n]{{1,300}}\]:[ \t]*+(?:\n[ \t]*+)?{_TARGET}){_TITLE}[ \t]*$",
    r"""(?P<whole>\s(?:href|src)=["'](?P<bare>[^"'\n]{1,500})["'])(?=[^<>]{0,600}+>)""",
)
_HTML_HEADING = r"(?is)<h[1-6]\b[^<>]{0,300}>(.{1,600}?)</h[1-6]>"
_VERBATIM_HTML = r"(?i) *<(?:pre|script|style|textarea)\b"
_NAMED_ANCHOR = (
    r"""\s(?:id|name)=["']?((?<=["'])[^"'\n]{1,200}|[\w-]{1,200}(?=>))|\{:? ?#([\w-]{1,200}) ?\}"""
)
_NOT_A_FILE = r"^[A-Za-z][\w+.-]*:|^//|^www\.|[{}$*…]|\.\.\.$"
_ADMONITION = r'(?m)^( *)(?:(?:!!!|\?\?\?\+?) ?\w|===[!+]{0,2} ")'

Span = tuple[int, int]


class Link(NamedTuple):
    target: Span
    whole: Span
    written: str
    path: str  # From the repository's root.
    anchor: str
    label: str | None  # Only an inline link has one.


class Finding(NamedTuple):
    kind: str  # The kind of move that it becomes.
    doc: "Document"
    span: Span
    problem: str
    fix: str | None = None  # What replaces the span, where that takes no judgment.
    cause: str = ""  # The changed path behind it, where that is not the doc itself.
    mends_reference: bool = False  # The fix only points a link or a path at where its target went.

    @property
    def line(self) -> int:
        return self.doc.text.count("\n", 0, self.span[0]) + 1


def covers(spans: Iterable[Span], offset: int) -> bool:
    return any(start <= offset < end for start, end in spans)


def _blanked(text: str, spans: Iterable[Span]) -> str:
    """Return `text` with spaces in these spans, so that every offset and line number holds."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"[^\n]", " ", text[start:end])
    return "".join(characters)


def _without(pattern: str, text: str) -> str:
    return _blanked(text, (match.span() for match in re.finditer(pattern, text)))


def heading_slug(heading: str) -> str:
    """Return the anchor that GitHub gives a heading."""
    inline = _PARSER.parseInline(heading[:1000])[0].children or ()
    shown = "".join(token.content for token in inline if token.type in ("text", "code_inline")).lower()
    kept = (char for char in shown if char in " -_" or unicodedata.category(char)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def link_to(source: str, path: str) -> str:
    """Return the target that the doc `source` would write to link to `path`."""
    relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}")
    return re.sub(r"[\s()<>#?%]", lambda match: quote(match[0]), relative)


class Document:
    """A doc, parsed only as far as a rule asks."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        block = find_frontmatter(text)
        self._frontmatter = block if block and block.start == 0 else None
        self._body_start = self._frontmatter.end if self._frontmatter else 0

    def frontmatter_value(self, key: str) -> str:
        """Return the text under a key of the frontmatter, which in agent files is often not valid YAML."""
        return raw_value(self._frontmatter, key) if self._frontmatter else ""

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and one more for the end of the text."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def _blocks(self) -> list[tuple[Token, Span]]:
        body = "\n" * self.text.count("\n", 0, self._body_start) + self.text[self._body_start :]
        tokens: list[Token] = []
        # The text of an MkDocs admonition or tab is indented as a list item's is, and is not code.
        _PARSER.block.parse(re.sub(_ADMONITION, r"\1-   x", body), _PARSER, {}, tokens)
        starts = self.line_starts
        return [(token, (starts[token.map[0]], starts[token.map[1]] - 1)) for token in tokens if token.map]

    @cached_property
    def unfenced(self) -> str:
        """The text with frontmatter, code blocks and comments blanked out."""
        spans = [(0, self._body_start)]
        for token, span in self._blocks:
            is_pre = token.type == "html_block" and re.match(_VERBATIM_HTML, token.content)
            if is_pre or token.type in ("fence", "code_block"):
                spans.append(span)
        return _without(_COMMENT, _blanked(self.text, spans))

    @cached_property
    def prose(self) -> str:
        """As `unfenced`, with code spans blanked out too."""
        return _without(_CODE_SPAN, self.unfenced)

    @cached_property
    def words(self) -> str:
        """As `prose`, without links and addresses: what a rule may reword."""
        links = [match.span("whole") for match in self._link_matches]
        return _blanked(_without(r"://\S*+", self.prose), links)

    @cached_property
    def paragraphs(self) -> list[Span]:
        return [span for token, span in self._blocks if token.type == "paragraph_open"]

    @cached_property
    def headings(self) -> dict[int, str]:
        """The anchor of each heading, by its offset. GitHub numbers a repeated one."""
        seen, anchors = Counter[str](), {}
        for (opening, span), (inline, _) in pairwise(self._blocks):
            if opening.type == "heading_open":
                slug = heading_slug(inline.content)
                anchors[span[0]] = f"{slug}-{seen[slug]}" if seen[slug] else slug
                seen[slug] += 1
        return anchors

    @cached_property
    def sections(self) -> dict[str, str]:
        """By anchor, the text from each heading to the next."""
        spans = pairwise([*self.headings, len(self.text)])
        return {self.headings[start]: self.text[start:end] for start, end in spans}

    @cached_property
    def anchors(self) -> set[str]:
        """Every anchor that a link to this doc may name."""
        named = ("".join(groups).lower() for groups in re.findall(_NAMED_ANCHOR, self.prose))
        in_html = (heading_slug(heading.strip()) for heading in re.findall(_HTML_HEADING, self.prose))
        return {"", "top", *self.sections, *in_html, *named}

    @cached_property
    def _link_matches(self) -> list[re.Match[str]]:
        if not re.search(r"\]\(|\]:|href=|src=", self.text):
            return []  # This spares the doc from being parsed.
        return [match for pattern in _LINKS for match in re.finditer(pattern, self.prose)]

    @cached_property
    def links(self) -> list[Link]:
        """The links that lead to a place in the repository, in order."""
        links = []
        for match in self._link_matches:
            group = "bare" if match["bare"] else "angled"
            address, _, anchor = re.sub(r"\\(?=\W|_)", "", match[group]).partition("#")
            name = unquote(address.partition("?")[0]) or f"/{self.path}"
            path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), name).lstrip("/"))
            leaves_the_repository = path.split("/")[0] == ".." or "\0" in path
            if leaves_the_repository or re.search(_NOT_A_FILE, match[group]):
                continue
            label = self.text[slice(*match.span("label"))] if "label" in match.groupdict() else None
            anchor = unquote(anchor).lower().partition(":~:")[0].removeprefix("user-content-")
            links.append(Link(match.span(group), match.span("whole"), match[group], path, anchor, label))
        return sorted(links, key=lambda link: link.target)
