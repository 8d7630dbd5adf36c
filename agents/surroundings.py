"""Naming the place of an edit."""

from sess.base.lazy import regex

_DEFINITION = regex(
    r"(?s:.*)\n[ \t]{0,12}+(?:(?:export|default|async|pub|public|private|static) ){0,4}"
    r"(?:def|class|fn|function|func(?: \([^)]{0,80}\))?|interface|struct|impl) (\w{1,60})"
)
_HEADING = regex(r"(?s:.*)\n#{1,6} (.{1,60})")


def enclosing_name(path: str, above: str) -> str:
    """The last definition or heading that opens in `above`, where each line starts with its line feed."""
    found = (_HEADING if path.endswith((".md", ".mdx")) else _DEFINITION).match(above)
    return found[1] if found else ""
