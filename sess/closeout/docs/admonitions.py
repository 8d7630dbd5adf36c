"""A block rule for MkDocs' admonitions and tabs, whose indented text CommonMark takes for code."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock

_OPENING = re.compile(r'(?:!!!|\?\?\?\+?) ?\w|===[!+]{0,2} "')


def admonition(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Parse the text under `!!! note` as ordinary blocks. The signature is markdown-it's for a block rule."""
    if not _OPENING.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start]):
        return False
    if silent:
        return True
    indent = state.sCount[start] + 4
    stop = start + 1
    while stop < end and (state.isEmpty(stop) or state.sCount[stop] >= indent):
        stop += 1
    outer = (state.blkIndent, state.lineMax, state.level)
    state.blkIndent, state.lineMax, state.level = indent, stop, state.level + 1
    state.md.block.tokenize(state, start + 1, stop)
    state.blkIndent, state.lineMax, state.level = outer
    state.line = stop
    return True
