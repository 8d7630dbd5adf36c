"""Cutting prompts and replies down to sentences, titles and comparable words."""

from functools import lru_cache

from sess.base.sentences import pattern, split_sentences, without_code
from sess.base.text import clip

TITLE_LIMIT = 110
_END = 600  # Characters.
_LIST_ITEM = r"( *)(?:[-*+•]|\d{1,2}[.)]) +\S"

_STOP_WORDS = frozenset(
    """about actually add after again all also and any are back been before but can could did does don't done
    each file files first for from get has have here how instead into it's its just let's like make more need
    new next not now off okay once one only other our out please should some still sure than that the their
    them then there these they thing this those too use using very want was what when which while why will
    with would yes you your""".split()  # noqa: SIM905 - a paragraph reads better than 90 lines
)


def _without_emphasis(line: str) -> str:
    without_bold = line.replace("**", "")
    if "*" not in without_bold and "*" not in "".join(line.split("`")[1::2]):
        return without_bold  # By far the usual case, and the pattern is slow.
    return pattern(r"(`[^`]*`)|\*\*|(?<!\S)\*(?=\w[^*]{0,200}\*)|(?<=[\w.\"])\*(?![\w.*])").sub(r"\1", line)


def bare(line: str) -> str:
    """One line without its Markdown. Code spans stay."""
    line = line.strip()
    if not line[:1].isalpha():
        line = pattern(r"^(?:#{1,6} +|[-*+•] +(?:\[[ x]\] +)?|\d{1,2}[.)] +|[✅❌⚠️🔴🟡🔵]+ *)+").sub("", line)
    if "](" in line:
        line = pattern(r"!?\[([^\[\]]{1,200})\]\([^()]{1,400}\)").sub(r"\1", line)
    if "*" in line:
        line = _without_emphasis(line)
    return " ".join(line.split())


def sentences(text: str) -> list[str]:
    lines = (bare(line) for line in without_code(text).split("\n") if not line.lstrip().startswith("|"))
    return [each for line in lines if any(map(str.isalnum, line)) for each in split_sentences(line)]


@lru_cache(maxsize=4)
def opening(reply: str) -> tuple[str, ...]:
    """A reply reports in its first sentences and looks ahead in its last. Several rules read each."""
    return tuple(sentences(reply[:_END]))


@lru_cache(maxsize=4)
def closing(reply: str) -> tuple[str, ...]:
    return tuple(sentences(without_code(reply)[-_END:]))


def list_after(lines: list[str]) -> list[str]:
    """The top-level entries of the list that `lines` begin with."""
    entries: list[tuple[int, str]] = []
    for line in lines:
        if match := pattern(_LIST_ITEM).match(line):
            entries.append((len(match[1]), line))
        elif line.strip() and not (entries and line.startswith(" ")):
            break
    return [
        bare(line)
        for depth, line in entries
        if depth == entries[0][0] and "[x]" not in line and "✅" not in line
    ]


def phrase(text: str, limit: int = TITLE_LIMIT) -> str:
    """One line, with no closing stop and no long path."""
    line = " ".join(text.split()).rstrip(" .,;:!。！")
    if len(line) > limit:
        line = pattern(r"(?<![\w:/])(?:/[^\s/'\"`]+){3,}/(?=[^\s/])").sub("…/", line[: limit * 8])
    return clip(line, limit)


def title(text: str, limit: int = TITLE_LIMIT) -> str:
    """A phrase fit for a list."""
    return capitalised(phrase(text, limit))


def capitalised(text: str) -> str:
    """Leaves alone a first word that is a name from code, such as `calc.py` or `parseUrl`."""
    first = text.partition(" ")[0].rstrip(",:")
    return text[0].upper() + text[1:] if first.replace("'", "").isalpha() and first.islower() else text


def lowered(text: str) -> str:
    """For the middle of a sentence."""
    first = text.partition(" ")[0].rstrip(",:")
    return text[0].lower() + text[1:] if first.isalpha() and first.istitle() and first != "I" else text


def as_sentence(text: str) -> str:
    return text if not text or text.removesuffix('"').endswith((".", "?", "!", "…", "？")) else text + "."


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def _stem(word: str) -> str:
    for suffix in ("ing", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(suffix) and len(word) - len(suffix) > 2:
            return word[: -len(suffix)]
    return word


@lru_cache(maxsize=256)
def keywords(text: str) -> frozenset[str]:
    words = pattern(r"[^\W_][^\W_']{2,}(?:'\w+)?").findall(text[:2000].lower())
    return frozenset(_stem(word) for word in words if word not in _STOP_WORDS)


def coverage(part: frozenset[str], whole: frozenset[str]) -> float:
    """The share of `part` that `whole` repeats."""
    return len(part & whole) / len(part) if part else 0
