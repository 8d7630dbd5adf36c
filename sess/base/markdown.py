"""Just enough Markdown to find code fences and frontmatter, and to see past a formatter's choices.

Hooks import this module on every prompt, so YAML is imported only by the functions that need it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sess.base.plain_yaml import YamlError, load_yaml

FRONTMATTER_LIMIT = 64 * 1024

_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"
# https://spec.commonmark.org/0.31.2/#fenced-code-blocks, at any depth of a list.
_FENCE = r"(?P<indent>[ \t]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?)(?P<marker>`{3,}+(?!.*`)|~{3,}+)"
CODE_SPAN = r"(?<![`\\])(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`)"
_ESCAPE = (
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|<(?P<address>https?://[^\s<>]+|[\w.+-]+@[\w.-]+)>"
    r"|(?P<entity>&#?\w+;)"
)
# A title or a date may have pushed the frontmatter down by up to eight lines.
_DOWN_TO_OPENING_RULE = r"(?:[^\r\n]*+(?>\r\n|\r|\n)){0,8}?[^\S\r\n]*+---[^\S\r\n]*+[\r\n]"
_KEY = r"""[ \t]*["']?([A-Za-z_][\w-]*)["']?[ \t]*:"""


class Fence(NamedTuple):
    """A fenced code block, by the indexes of its opening and closing lines."""

    first: int
    last: int | None  # None if the block is never closed.
    closer: str  # A line that would close it.


class Frontmatter(NamedTuple):
    """A block of YAML between two `---` lines. `start` and `end` are offsets that include those lines."""

    start: int
    end: int
    line: int  # The number of the opening `---` line, from 1.
    lines: tuple[str, ...]  # The lines between the two `---` lines, with their line ends.

    @property
    def keys(self) -> set[str]:
        """The block's keys in lower case, found even if the YAML is broken."""
        return {key for key in map(key_of, self.lines) if key}


def split_lines(raw: str) -> list[str]:
    """Return the lines with their line ends. Unlike in `str.splitlines`, a form feed ends no line."""
    return re.findall(_LINE, raw)


def fence_after(open_fence: str, line: str) -> str:
    """Return the code fence that is open after `line`, given the one that was open before it.

    An open fence is spelled as a line that would close it. The empty string means that none is open.
    """
    if "```" not in line and "~~~" not in line:
        return open_fence
    match = re.match(_FENCE, line)
    if not match:
        return open_fence
    indent = len(match["indent"].expandtabs(4))
    if not open_fence:
        return " " * indent + match["marker"]
    open_marker = open_fence.lstrip()
    open_indent = len(open_fence) - len(open_marker)
    is_bare = line.strip() == match["marker"]
    if is_bare and match["marker"].startswith(open_marker) and indent < open_indent + 4:
        return ""
    return open_fence


def code_fences(lines: Iterable[str]) -> list[Fence]:
    """Return the fenced code blocks in order. Only the last can be unclosed."""
    fences = []
    open_fence, first = "", 0
    for index, line in enumerate(lines):
        was_open, open_fence = open_fence, fence_after(open_fence, line)
        if open_fence and not was_open:
            first = index
        elif was_open and not open_fence:
            fences.append(Fence(first, index, was_open))
    if open_fence:
        fences.append(Fence(first, None, open_fence))
    return fences


def blank_code(lines: Sequence[str], *, keep_unclosed: bool = False) -> list[str]:
    """Return the lines with those of fenced code blocks emptied, so that line numbers still hold.

    An unclosed fence runs to the end, as Markdown says. With `keep_unclosed` it hides nothing.
    """
    blanked = list(lines)
    for fence in code_fences(lines):
        if fence.last is None and keep_unclosed:
            continue
        end = len(lines) if fence.last is None else fence.last + 1
        blanked[fence.first : end] = [""] * (end - fence.first)
    return blanked


def without_code(text: str) -> str:
    """Return `text` with every line of its fenced code blocks emptied."""
    if "```" not in text and "~~~" not in text:
        return text
    return "\n".join(blank_code(text.split("\n")))


def prose_lines(text: str) -> list[str]:
    """Return the lines of a file, with fenced code and HTML comments emptied.

    A fence or a comment that is never closed hides nothing, so that one slip cannot hide the rest.
    """
    lines = text.split("\n")
    if "```" in text or "~~~" in text:
        lines = blank_code(lines, keep_unclosed=True)
    if "<!--" not in text:
        return lines
    comment_start = None
    for index, line in enumerate(lines):
        if comment_start is None and line.lstrip().startswith("<!--"):
            comment_start = index
        if comment_start is not None and "-->" in line:
            lines[comment_start : index + 1] = [""] * (index + 1 - comment_start)
            comment_start = None
    return lines


def without_escapes(text: str) -> str:
    """Return a paragraph with its backslash escapes, entities and autolinks as a reader sees them."""

    def shown(match: re.Match[str]) -> str:
        if match["entity"]:
            from html import unescape

            return unescape(match["entity"])
        return match["escaped"] or match["address"] or match[0]

    if "\\" not in text and "<" not in text and "&" not in text:
        return text
    return re.sub(f"{CODE_SPAN}|{_ESCAPE}", shown, text)


def without_bold(text: str) -> str:
    """Return a paragraph without its `**` and `__` marks. Code spans and `__init__.py` keep theirs."""
    if "**" not in text and "__" not in text:
        return text
    kept = rf"(?P<kept>{CODE_SPAN}|__\w{{1,40}}__\.\w)"
    return re.sub(rf"{kept}|\*\*|(?<!\w)__|__(?!\w)", r"\g<kept>", text)


def fenced(text: str, language: str = "text") -> str:
    """Return `text` as a fenced code block that nothing inside it can close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    marker = "`" * max(3, longest_run + 1)
    return f"{marker}{language}\n{text}\n{marker}"


def key_of(line: str) -> str | None:
    """Return the key of a `key: value` line, in lower case."""
    match = re.match(_KEY, line)
    return match[1].lower() if match else None


def find_frontmatter(raw: str) -> Frontmatter | None:
    """Return the file's frontmatter, which may be broken YAML. Prose between two rules is not frontmatter.

    Frontmatter opens the file. A block with the key `sess` is also found below a title that someone added.
    """
    if not re.match(_DOWN_TO_OPENING_RULE, raw):
        return None
    lines = split_lines(raw)
    rules = [index for index, line in enumerate(lines) if line.strip() == "---"]
    if len(rules) < 2:
        return None
    opening, closing = rules[:2]
    above = "".join(lines[:opening])
    end = len("".join(lines[: closing + 1]))
    block = Frontmatter(len(above), end, opening + 1, tuple(lines[opening + 1 : closing]))
    if not above.strip():
        return block if block.keys else None
    if "sess" in block.keys and not code_fences(lines[:opening]):
        return block
    return None


def load_frontmatter(block: Frontmatter) -> dict[str, object]:
    """Return the block's values by lower-case key. Every scalar stays text, as the id `00123456` must.

    Raises `YamlError`, whose `line` counts from the line below the opening `---`.
    """
    from frontmatter.default_handlers import YAMLHandler

    text = "".join(block.lines).replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
    text = re.sub(r"(?m)^(\w+):(?=[^\s/])", r"\1: ", text)  # YAML would read `kind:carry` as one word.
    if len(text.encode()) > FRONTMATTER_LIMIT:
        problem = f"is larger than the limit of {FRONTMATTER_LIMIT // 1024} KB"
        raise YamlError(problem, None, "Move the text below it.")
    values = load_yaml(text, YAMLHandler().load)
    if not isinstance(values, dict):
        raise YamlError("has no keys", None, "Write `key: value` lines.")
    return {str(key).strip().lower(): value for key, value in values.items()}


def dump_frontmatter(values: Mapping[str, object]) -> str:
    """Return a frontmatter block with one line for each key, in the order given."""
    import frontmatter
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    def quote_unless_word(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        # PyYAML leaves 12e45678 bare, which a YAML 1.2 reader takes for a number.
        is_word = re.fullmatch(r"[A-Za-z][\w/-]*", text) and not re.fullmatch(r"[0-9a-f-]{8,}", text)
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_word else '"')

    def on_one_line(dumper: yaml.SafeDumper, items: list[object]) -> yaml.Node:
        return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)

    Dumper.add_representer(str, quote_unless_word)
    Dumper.add_representer(list, on_one_line)
    post = frontmatter.Post("")
    post.metadata.update(values)
    return f"{frontmatter.dumps(post, sort_keys=False, width=10**6, Dumper=Dumper)}\n"
