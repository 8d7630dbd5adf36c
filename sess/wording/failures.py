"""Finding the lines of a check's output that say what failed."""

import re

_NAMES_A_FAILURE = r"(?i)fail|error|assert|panic|exception|expected|received|not ok|timed out|^E  |[✗✕×✘]"
_LAST_LINES = 3  # Most runners end with their verdict.


def failure_lines(output: str) -> list[int]:
    """Return the indexes of the lines that name a failure, of the line after each, and of the last few."""
    lines = output.split("\n")
    indexes = set(range(len(lines))[-_LAST_LINES:])
    for index, line in enumerate(lines[:-1]):
        if re.search(_NAMES_A_FAILURE, line):
            indexes |= {index, index + 1}
    return sorted(indexes)
