"""Frontmatter, and YAML as people type it. Every scalar stays text, as `no` and the id `00123456` must.

Hooks import this module on every prompt, so YAML is imported only by the functions that need it.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from sess.base.markdown import code_fences, split_lines

FRONTMATTER_LIMIT = 64 * 1024
_DEEPEST = 8
_TOO_DEEP = "is nested too deeply"
# A title or a date may have pushed the frontmatter down by up to eight lines.
_DOWN_TO_OPENING_RULE = r"(?:[^\r\n]*+(?>\r\n|\r|\n)){0,8}?[^\S\r\n]*+---[^\S\r\n]*+[\r\n]"
_KEY = r"""[ \t]*["']?([A-Za-z_][\w-]*)["']?[ \t]*:"""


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


class YamlError(ValueError):
    """`problem` completes a sentence about the text. `line` counts from 1."""

    def __init__(self, problem: str, mark: object, hint: str) -> None:
        super().__init__(problem)
        self.problem, self.hint = problem, hint
        self.line: int = getattr(mark, "line", 0) + 1


def load_yaml(text: str, load: Callable[..., object] | None = None) -> object:
    """Parse YAML. Aliases and deep nesting are refused first, since both can exhaust memory."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = 0
    try:
        for event in yaml.parse(text, Loader=loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise YamlError(_TOO_DEEP, event.start_mark, "Write plain values.")
            if isinstance(event, yaml.AliasEvent):
                raise YamlError("uses a YAML alias", event.start_mark, "Write plain values.")
        return (load or yaml.load)(text, Loader=loader)
    except (yaml.YAMLError, UnicodeError) as error:
        cause = str(getattr(error, "problem", "a bad character"))
        problem = _TOO_DEEP if "nesting depth" in cause else f"is not valid YAML ({cause})"
        hint = "Correct that line: indent with spaces, and quote text that holds `: ` or `#`."
        raise YamlError(problem, getattr(error, "problem_mark", None), hint) from error


def refuse_losses(text: str) -> None:
    """Raise `YamlError` where valid YAML silently drops words: at a repeated key, a `#12` or a `!x`."""
    import yaml

    try:
        nodes = [yaml.compose(text, Loader=yaml.BaseLoader)]  # Only this loader gives positions in `text`.
    except yaml.YAMLError:
        return
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if key.value in seen:
                    raise YamlError("gives a key twice", key.start_mark, "Begin each entry with `- `.")
                seen.add(key.value)
                nodes.append(value)
        elif isinstance(node, yaml.ScalarNode) and node.style is None:
            has_tag_or_anchor = text.startswith(("!", "&"), node.start_mark.index)
            is_cut_by_comment = re.match(r" *#[^\W_]", text[node.end_mark.index :][:40])
            if has_tag_or_anchor or is_cut_by_comment:
                raise YamlError("would lose words as YAML", node.start_mark, "Put that text in quotes.")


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

    text = "".join(block.lines).rstrip().replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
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
    post = frontmatter.Post("", None, **values)
    return f"{frontmatter.dumps(post, sort_keys=False, width=10**6, Dumper=Dumper)}\n"
