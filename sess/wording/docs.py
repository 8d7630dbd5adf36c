"""The English that the doc rules read: asides, glossary entries and the headings of a project's premise."""

import re

_ASIDE_OPENING = r"(?i) ?\((?:see |see also |per |tracked in |fixes )?`?$"
_TERM = r"(?:[-*+] +)?(?:\*\*|__)([^*_:]{1,80})(?:(?:\*\*|__) ?:|:(?:\*\*|__))"
_AVOID = r"(?i)[_*]avoid(?:[_*]{1,2} ?:|:[_*]{1,2})(.*)"


def aside_around(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the span of an aside such as " (see BUG-012)" that holds nothing but `text[start:end]`."""
    opening = re.compile(_ASIDE_OPENING).search(text, max(start - 20, 0), start)
    closing = re.compile(r"`?\)").match(text, end)
    return (opening.start(), closing.end()) if opening and closing else None


def glossary_terms(text: str) -> list[tuple[str, list[str]]]:
    """Return each `**Term**:` of a glossary, with the words in the `_Avoid_:` line that follows it."""
    terms = []
    avoided: list[str] = []
    for line in text.split("\n"):
        term = re.match(_TERM, line.strip())
        if term and term[1].strip().lower() != "avoid":
            avoided = []
            terms.append((term[1].strip(), avoided))
        if avoid := re.search(_AVOID, line):
            for written in re.split("[,;]", re.sub(r"\([^()]*\)", "", avoid[1])):
                if word := written.strip(" .`*_\"'"):
                    avoided.append(word)
    return terms


def is_premise_heading(heading: str) -> bool:
    """Return whether a heading opens the section on a project's problem or its users."""
    return bool(re.match(r"(?i)\W*(?:the )?(?:problem|user)s?\b", heading))
