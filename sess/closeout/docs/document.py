"""A Markdown file as the doc rules see it. Every offset is into its text."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from sess.base.frontmatter import Frontmatter, YamlError, find_frontmatter, key_of, load_frontmatter
from sess.closeout.docs.admonitions import admonition

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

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


def covers(spans: Iterable[Span], offset: int) -> bool:
    """Return whether an offset lies in one of the spans."""
    return any(start <= offset < end for start, end in spans)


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
    kept, *rest = text.split("<!--")
    pieces = [kept]
    for piece in rest:
        comment, closing, after = f"<!--{piece}".partition("-->")
        pieces.append(_blank(comment + closing) + after if closing else comment)
    return "".join(pieces)


def heading_slug(heading: str) -> str:
    """Return the anchor that GitHub gives a heading."""
    inline = _parser().parseInline(heading[:1000])[0].children or ()
    shown = "".join(token.content for token in inline if token.type in ("text", "code_inline")).lower()
    kept = (char for char in shown if char in " -_" or unicodedata.category(char)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def link_to(source: str, path: str) -> str:
    """Return the target that the doc `source` would write to link to `path`."""
    relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}")
    return re.sub(r"[\s()<>#?%]", lambda match: quote(match[0]), relative)


class Document:
    """A doc, parsed only as far as a rule asks. Its blanked copies keep every offset."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text

    @cached_property
    def _frontmatter(self) -> Frontmatter | None:
        block = find_frontmatter(self.text)
        return block if block and block.start == 0 else None

    @property
    def _body_start(self) -> int:
        return self._frontmatter.end if self._frontmatter else 0

    def frontmatter_value(self, key: str) -> str:
        """Return the text under a key of the frontmatter, or the empty string."""
        if self._frontmatter is None or key not in self._frontmatter.keys:
            return ""
        # Agent files are often not valid YAML as a whole, so only this key's line is loaded.
        lines = tuple(line for line in self._frontmatter.lines if key_of(line) == key)
        try:
            return str(load_frontmatter(self._frontmatter._replace(lines=lines[:1])).get(key, ""))
        except YamlError:
            return ""

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and one more for the end of the text."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def _blocks(self) -> "list[Token]":
        tokens: list[Token] = []
        body = "\n" * self.text.count("\n", 0, self._body_start) + self.text[self._body_start :]
        _parser().block.parse(body, _parser(), {}, tokens)
        return tokens

    def _spans_of(self, is_wanted: "Callable[[Token], bool]") -> list[Span]:
        spans = []
        for token in self._blocks:
            if token.map and is_wanted(token):
                first_line, end_line = token.map
                spans.append((self.line_starts[first_line], self.line_starts[end_line] - 1))
        return spans

    @cached_property
    def unfenced(self) -> str:
        """The text with frontmatter, code blocks and comments blanked out."""
        pieces, position = [], 0
        for start, end in [(0, self._body_start), *self._spans_of(_is_code)]:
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
        """The offset and the Markdown of each heading."""
        pairs = zip(self._blocks, self._blocks[1:], strict=False)
        return [
            (self.line_starts[opening.map[0]], inline.content)
            for opening, inline in pairs
            if opening.type == "heading_open" and opening.map
        ]

    @cached_property
    def slugs(self) -> list[str]:
        """The anchor of each heading. GitHub numbers a repeated one."""
        seen: Counter[str] = Counter()
        slugs = []
        for _, heading in self.headings:
            slug = heading_slug(heading)
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    @cached_property
    def anchors(self) -> set[str]:
        """Every anchor that a link to this doc may name."""
        named = (html or marked for html, marked in _NAMED_ANCHOR.findall(self.prose))
        in_html = (heading_slug(heading.strip()) for heading in _HTML_HEADING.findall(self.prose))
        return {"", "top", *self.slugs, *in_html, *map(str.lower, named)}

    @cached_property
    def sections(self) -> dict[str, frozenset[str]]:
        """By slug, the words between that heading and the next."""
        starts = [start for start, _ in self.headings] + [len(self.text)]
        sections = {}
        for slug, (start, end) in zip(self.slugs, pairwise(starts), strict=True):
            body = self.text[start:end].partition("\n")[2]
            sections[slug] = frozenset(re.findall(r"\w+", body.lower()))
        return sections

    @cached_property
    def _link_matches(self) -> list[re.Match[str]]:
        if not any(mark in self.text for mark in ("](", "]:", "href=", "src=")):
            return []  # This spares the doc from being parsed.
        matches: list[re.Match[str]] = []
        for pattern in (_INLINE, _DEFINITION, _ATTRIBUTE):
            matches += pattern.finditer(self.prose)
        return matches

    @cached_property
    def links(self) -> list[Link]:
        """The links that lead to a place in the repository, in order."""
        return sorted(self._read_links(), key=lambda link: link.target)

    def _read_links(self) -> Iterator[Link]:
        for match in self._link_matches:
            group = "bare" if match["bare"] else "angled"
            address, _, anchor = re.sub(r"\\(?=\W|_)", "", match[group]).partition("#")
            name = unquote(address.partition("?")[0])
            path = self._path_from_root(name)
            if _NOT_A_FILE.search(match[group]) or path.split("/")[0] == ".." or "\0" in path:
                continue
            label = match.span("label") if match.re is _INLINE else None
            anchor = unquote(anchor).lower().partition(":~:")[0].removeprefix("user-content-")
            yield Link(path, anchor, match[group], match.span(group), match.span("whole"), label)

    def _path_from_root(self, name: str) -> str:
        if not name:
            return self.path
        folder = "" if name.startswith("/") else posixpath.dirname(self.path)
        return posixpath.normpath(posixpath.join(folder, name.lstrip("/")))
