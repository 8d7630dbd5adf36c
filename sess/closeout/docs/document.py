"""A Markdown file as the doc rules see it. Every offset is into its text."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from sess.closeout.docs.admonitions import admonition

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:.*\n){0,200}?---[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"""(?m)^([\w-]++)[ \t]*:[ \t]*["']?([^"'#\n]*)""")
_CODE_SPAN = re.compile(r"(?<![`\\])(`{1,4}+)(?!`)(?:[^\n]|\n(?!\n)){1,600}?(?<!`)\1(?!`)")
_TARGET = r"(?:<(?P<angled>[^<>\n]{1,500})>|(?P<bare>(?:[^\s()<>]|\([^\s()]{0,100}\)){1,500}+))"
_LABEL = r"(?:[^\[\]]|\[[^\[\]]{0,300}\]){0,600}+"
_TITLE = r"""(?:\s+(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'|\([^()\n]{0,300}\)))?"""
# In a lookahead, so that an image inside a link is found too.
_INLINE = re.compile(rf"(?<!\\)(?=(?P<whole>\[(?P<label>{_LABEL})\]\(\s?{_TARGET}{_TITLE}\s?\)))")
_DEFINITION = re.compile(
    r"(?m)^(?:[ >]|[-*+] ){0,20}"
    rf"(?P<whole>\[(?!\^)[^\[\]\n]{{1,300}}\]:[ \t]*+(?:\n[ \t]*+)?{_TARGET}){_TITLE}[ \t]*$"
)
_ATTRIBUTE = re.compile(r"""(?P<whole>\s(?:href|src)=["'](?P<bare>[^"'\n]{1,500})["'])(?=[^<>]{0,600}+>)""")
_HTML_HEADING = re.compile(r"(?is)<h[1-6]\b[^<>]{0,300}>(.{1,600}?)</h[1-6]>")
_VERBATIM_HTML = re.compile(r"(?i) *<(?:pre|script|style|textarea)\b")
_NAMED_ANCHOR = re.compile(
    r"""\s(?:id|name)=["']?((?<=["'])[^"'\n]{1,200}|[\w-]{1,200}(?=>))|\{:? ?#([\w-]{1,200}) ?\}"""
)
_NOT_A_FILE = re.compile(r"^[A-Za-z][\w+.-]*:|^//|^www\.|[{}$*…]|\.\.\.$")

Span = tuple[int, int]


class Link(NamedTuple):
    path: str  # From the repository's root.
    anchor: str
    written: str
    target: Span
    whole: Span
    label: Span | None  # Only an inline link has one.


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    parser.block.ruler.after("code", "admonition", admonition, {"alt": ["paragraph"]})
    return parser


def _is_code(token: "Token") -> bool:
    is_verbatim = token.type == "html_block" and bool(_VERBATIM_HTML.match(token.content))
    return is_verbatim or token.type in ("fence", "code_block")


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _without_comments(text: str) -> str:
    first, *others = text.split("<!--")
    pieces = (piece.partition("-->") for piece in others)
    return first + "".join(
        _blank(f"<!--{body}{end}") + rest if end else f"<!--{body}" for body, end, rest in pieces
    )


def heading_slug(heading: str) -> str:
    """The anchor that GitHub gives a heading."""
    inline = _parser().parseInline(heading[:1000])[0].children or ()
    shown = "".join(token.content for token in inline if token.type in ("text", "code_inline")).lower()
    kept = (char for char in shown if char in " -_" or unicodedata.category(char)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def link_to(source: str, path: str, anchor: str = "") -> str:
    """How the doc `source` writes a link to `path`."""
    relative = (
        "" if path == source and anchor else posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}")
    )
    return re.sub(r"[\s()<>#?%]", lambda match: quote(match[0]), relative) + (f"#{anchor}" if anchor else "")


class Document:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text

    @cached_property
    def _head(self) -> str:
        match = _FRONT_MATTER.match(self.text)
        return match[0] if match else ""

    @cached_property
    def front_matter(self) -> dict[str, str]:
        return {key.lower(): value.strip() for key, value in _FIELD.findall(self._head)}

    @cached_property
    def line_starts(self) -> list[int]:
        """With one more for the end of the text."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def _blocks(self) -> "list[Token]":
        tokens: list[Token] = []
        body = "\n" * self._head.count("\n") + self.text[len(self._head) :]
        _parser().block.parse(body, _parser(), {}, tokens)
        return tokens

    def _spans_of(self, is_wanted: "Callable[[Token], bool]") -> list[Span]:
        starts = self.line_starts
        return [(starts[t.map[0]], starts[t.map[1]] - 1) for t in self._blocks if t.map and is_wanted(t)]

    @cached_property
    def unfenced(self) -> str:
        """The text with front matter, code blocks and comments blanked out."""
        pieces, position = [], 0
        for start, end in [(0, len(self._head)), *self._spans_of(_is_code)]:
            pieces += [self.text[position:start], _blank(self.text[start:end])]
            position = end
        return _without_comments("".join(pieces) + self.text[position:])

    @cached_property
    def prose(self) -> str:
        """As `unfenced`, with code spans blanked out too."""
        return _CODE_SPAN.sub(lambda match: _blank(match[0]), self.unfenced)

    @cached_property
    def words(self) -> str:
        """As `prose`, without links and addresses: what a rule may reword."""
        text = list(re.sub(r"://\S*+", lambda match: _blank(match[0]), self.prose))
        for match in self._link_matches:
            start, end = match.span("whole")
            text[start:end] = _blank(self.prose[start:end])
        return "".join(text)

    @cached_property
    def paragraphs(self) -> list[Span]:
        return self._spans_of(lambda token: token.type == "paragraph_open")

    @cached_property
    def headings(self) -> list[tuple[int, str]]:
        """The offset and source of each."""
        pairs = zip(self._blocks, self._blocks[1:], strict=False)
        return [
            (self.line_starts[opening.map[0]], inline.content)
            for opening, inline in pairs
            if opening.type == "heading_open" and opening.map
        ]

    @cached_property
    def slugs(self) -> list[str]:
        seen: Counter[str] = Counter()
        slugs = []
        for slug in (heading_slug(heading) for _, heading in self.headings):
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    @cached_property
    def anchors(self) -> set[str]:
        named = (html or marked for html, marked in _NAMED_ANCHOR.findall(self.prose))
        in_html = (heading_slug(each.strip()) for each in _HTML_HEADING.findall(self.prose))
        return {"", "top", *self.slugs, *in_html, *map(str.lower, named)}

    @cached_property
    def sections(self) -> dict[str, frozenset[str]]:
        """By slug, the words between that heading and the next."""
        starts = [*(start for start, _ in self.headings), len(self.text)]
        bodies = (self.text[start:end].partition("\n")[2].lower() for start, end in pairwise(starts))
        return dict(zip(self.slugs, (frozenset(re.findall(r"\w+", body)) for body in bodies), strict=True))

    @cached_property
    def _link_matches(self) -> list[re.Match[str]]:
        if not any(mark in self.text for mark in ("](", "]:", "href=", "src=")):
            return []  # Without parsing it.
        return [
            match for pattern in (_INLINE, _DEFINITION, _ATTRIBUTE) for match in pattern.finditer(self.prose)
        ]

    @cached_property
    def links(self) -> list[Link]:
        """Those that lead to a place in the repository."""
        return sorted(self._read_links(), key=lambda link: link.target)

    def _read_links(self) -> Iterator[Link]:
        for match in self._link_matches:
            group = "bare" if match["bare"] else "angled"
            address, _, anchor = re.sub(r"\\(?=\W|_)", "", match[group]).partition("#")
            name = unquote(address.partition("?")[0])
            folder = "" if name.startswith("/") else posixpath.dirname(self.path)
            path = posixpath.normpath(posixpath.join(folder, name.lstrip("/"))) if name else self.path
            if not _NOT_A_FILE.search(match[group]) and path.split("/")[0] != ".." and "\0" not in path:
                label = match.span("label") if match.re is _INLINE else None
                place = unquote(anchor).lower().partition(":~:")[0].removeprefix("user-content-")
                yield Link(path, place, match[group], match.span(group), match.span("whole"), label)
