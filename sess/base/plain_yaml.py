"""YAML as people type it. Every scalar stays text: `no`, `1.10` and the id `00123456` mean what they say."""

from collections.abc import Callable

_DEEPEST = 8
_TOO_DEEP = "is nested too deeply"


class YamlError(ValueError):
    """`problem` completes a sentence about the text. `line` counts from 1."""

    def __init__(self, problem: str, mark: object, hint: str) -> None:
        super().__init__(problem)
        self.problem, self.hint = problem, hint
        self.line: int = getattr(mark, "line", 0) + 1


def load_yaml(text: str, load: Callable[..., object] | None = None) -> object:
    """Aliases and deep nesting are refused before anything is built, since both can exhaust memory."""
    import yaml

    loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    try:
        for event in yaml.parse(text, Loader=loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > _DEEPEST:
                problem = _TOO_DEEP if depth > _DEEPEST else "uses a YAML alias"
                raise YamlError(problem, event.start_mark, "Write plain values.")
        return (load or yaml.load)(text, Loader=loader)
    except (yaml.YAMLError, UnicodeError) as error:
        cause = str(getattr(error, "problem", "a bad character"))
        problem = _TOO_DEEP if "nesting depth" in cause else f"is not valid YAML ({cause})"
        hint = "Correct that line: indent with spaces, and quote text that holds `: ` or `#`."
        raise YamlError(problem, getattr(error, "problem_mark", None), hint) from error


def refuse_losses(text: str) -> None:
    """For text that has loaded: YAML drops words without a sign where a key repeats, or at `#12` or `!x`."""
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
            start, after = node.start_mark, text[node.end_mark.index :][:40].lstrip(" ")
            if text.startswith(("!", "&"), start.index) or (after[:1] == "#" and after[1:2].isalnum()):
                raise YamlError("would lose words as YAML", start, "Put that text in quotes.")
