"""Telling the person's own words from the logs and errors that they paste without a fence."""

from typing import NamedTuple

from sess.base.sentences import find, pattern

_OUTPUT = (
    r"\s*(?:\W?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:|\W?\d\d:\d\d:\d\d\b|npm (?:err!|error|warn) |\$ \S|"
    r"\[?(?-i:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|FAIL(?:ED)?|E  )[\]: ]|traceback \(most|"
    r"file \"[^\"]+\", line \d|at \S.*:\d+\)?$|[\w./-]+\.\w+:\d+:\d+: |[=_]{5,} \S|make\S*: \*|"
    r"\[…\]$|(?:uncaught )?[\w.]*(?-i:Error|Exception): |"
    r"(?-i:error|fatal|warning|hint|panic|remote)(?:\[\w+\])?: )"
)
_RECIPE = (
    r"(?m)^[#* ]*(?:(?:steps to |to |how to )?repro(?:duce|duction)?(?: steps)?|"
    r"steps(?=[\s\S]{1,1500}?\bactual(?: \w+)?\**:))[:* ]*\n+"
    r"(?: *(?:[-*]|\d+[.)]) .*\n?)+"
)
_ERROR = r"\w(?:error|exception):|\b(?:error|err!|fatal|failed|panic)"


class Parted(NamedTuple):
    words: str
    error: str  # The pasted line that best says what went wrong.


def _is_output(line: str) -> bool:
    return bool(pattern(_OUTPUT).match(line[:300]))


def _is_typed(line: str) -> bool:
    """For the lines that follow a paste with no blank line between."""
    is_phrase = line[:1].islower() or " " in line
    return is_phrase and not _is_output(line) and bool(pattern(r"[^\W\d][\w',]*(?: |\W*$)").match(line))


def part_from_output(prompt: str) -> Parted:
    """Within a paragraph, output runs from its first sure line to the end."""
    if "\n" not in prompt or not any(map(_is_output, prompt.split("\n"))):
        return Parted(prompt, "")
    words: list[str] = []
    output: list[str] = []
    paragraphs = [each.split("\n") for each in pattern(r"\n\s*\n").split(prompt.strip())]
    for lines in paragraphs:
        start = next((n for n, line in enumerate(lines) if _is_output(line)), len(lines))
        end = len(lines)
        while lines is paragraphs[-1] and end > start and _is_typed(lines[end - 1]):
            end -= 1
        words += [*lines[:start], *lines[end:]]
        output += lines[start:end]
    errors = [line for line in output if _is_output(line) and find(_ERROR, line[:300])]
    return Parted("\n".join(words), (errors or output)[0].strip())


def without_recipe(prompt: str) -> str:
    """The steps that reproduce a bug are phrased as orders, but ask for nothing."""
    return pattern(_RECIPE).sub("", prompt) if find(_RECIPE, prompt) else prompt
