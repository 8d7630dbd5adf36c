"""The words without which a regular expression cannot match.

`re` tries a case-blind pattern at every position of a text. Looking for these words first is quicker,
and rules most texts out.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

Cues = tuple[str, ...]  # In lower case. Every match holds one of them.
Tree = Iterable[tuple[Any, Any]]  # As `re` parses a pattern: a sequence of operators and their operands.

ANY_TEXT: Cues = ("",)
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


def _commonness(cues: Cues) -> float:
    """A guess: short words are everywhere, marks are rarer than letters, and each cue costs a look."""
    sizes = (len(cue) - cue.count(" ") / 2 + (not cue.replace(" ", "a").isalpha()) for cue in cues)
    return sum(0.25**size + 0.0002 for size in sizes)


def _within(operator: str, operand: Any) -> Cues:
    if operator == "BRANCH":
        either = [cues_of(branch) for branch in operand[1]]
        return ANY_TEXT if ANY_TEXT in either else tuple(dict.fromkeys(sum(either, ())))
    if operator == "SUBPATTERN" or (operator in _REPEATS and operand[0] > 0):
        return cues_of(operand[-1])
    if operator == "IN" and all(kind.name == "LITERAL" for kind, _ in operand):
        return tuple(chr(code).lower() for _, code in operand)
    return ANY_TEXT


def _candidates(tree: Tree) -> Iterator[Cues]:
    for operator, parts in groupby(tree, key=lambda part: part[0].name):
        if operator == "LITERAL":
            yield ("".join(chr(code) for _, code in parts).lower(),)
        else:
            yield from (_within(operator, operand) for _, operand in parts)


def cues_of(tree: Tree) -> Cues:
    found = [cues for cues in _candidates(tree) if cues != ANY_TEXT]
    return min(found, key=_commonness, default=ANY_TEXT)
