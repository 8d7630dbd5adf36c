"""The words that say work is finished, and those that take it back.

Patterns are kept as text, so that a command that meets no card compiles none of them.
"""

import re
from collections.abc import Iterator

from sess.cards.markup import unquoted_lines

DONE = r"done|complete[d]?|finished|landed|shipped|committed|merged|implemented"
LINKING = r"(?:is|are|was|were|has|have|been|now|also|all|both|fully)"
_HEDGE = (
    r"(?i)\?|n['’]t\b|\b(?:not|no|never|neither|nor|none|cannot|un(?:done|finished|tested)|incomplete|yet"
    r"|most(?:ly)?|almost|nearly|half(?:way)?|part(?:s|ly|ial|ially)?|some of|wip|draft"
    r"|will|would|should|could|can|may|might|must|maybe|perhaps|probably|hopefully|going to|to be|being"
    r"|needs?|once|when|until|unless|if|whether|before|after|tr(?:y|ies|ied|ying)|attempt\w*|towards?"
    r"|revert\w*|rolled back|backed out|reopen\w*|redo\w*|wrong\w*|thought|claim\w*"
    r"|(?:do|does|did|ca|wo|is)nt|i think|hope|assum\w+|expect|in theory|(?:sort|kind) of|tomorrow"
    r"|(?:possib|like|supposed|alleged|apparent|temporari|hard|accidental|mistaken)ly|by mistake"
    r"|by (?:mon|tues|wednes|thurs|fri)day)\b"
)
_REMAINDER = (
    r"(?i)\b(?:remain(?:s|ing|der)?|next|still|owe[sd]|outstanding|pending|block(?:ed|ers?|s on)|to-?do"
    r"|to do|left|await\w*|waiting|in[ -]progress|under ?way|wip|follow-?ups?|deferred|postponed|then steps?"
    r"|not|yet|unfinished|incomplete|untested|unverified|partly|partial(?:ly)?|most of|mostly|except|but"
    r"|however|needs?|must|reopen\w*|revert\w*|regress\w*|fail(?:s|ing)|broken|interrupted|proposed"
    r"|unable|separately|out of scope|the rest"
    r"|discussing|(?:stays?|keep\w*|is|are)(?: \w+){0,2} open|open(?: \w+)?(?=:))\b|n['’]t\b|\[ \]"
)
# Weaker than a remainder, since an account of finished work may use them too.
_TROUBLE = (
    r"(?i)\b(?:will|should|going to|ha(?:ve|s) to|to (?:verify|test|review)|tomorrow|later|start(?:s|ing)"
    r"|on hold|paused|un(?:resolved|merged|pushed|released)|tbd|fixme|missing(?=:)|leav\w+(?: \w+){0,2} open"
    r"|persists|came back|rolled back|fail(?:ed)?|crashes|is red|no luck|(?:does|did|do|is)nt|thrown away"
    r"|(?:for|in|under) review|review requested|one more|another|only|though|again|same)\b|[❌🚧⏳]"
    r"|(?![\x00-\u024f])[^\W\d]"  # Another script, which these rules cannot read.
)
_PART = (
    r"(?i)\b(?:(?:steps?|phases?|stages?|parts?|items?|rounds?) (?:\d+|[a-z]\b|one|two|of\b)"
    r"|\d+ ?(?:/|of) ?\d+\b"
    r"|(?:one|two|three|some) of|(?:first|1st) (?:step|part|pass|try|cut)|half|pt\b|partly|partial(?:ly| fix)"
    r"|in part|mostly|wip|for now|except|attempt \d|first attempt|so far|still to|to (?:follow|come)|follows"
    r"|workaround|stopgap|hack|band-?aid|temp(?:orary)?|interim|speculative|experiment|disabling|skipp(?:ed|ing)"
    r"|(?:next|later|future|follow-?up|another|separate|second) (?:commit|change|patch|PR))\b"
)
_NOTHING_LEFT = (
    r"(?im)\b(?:remaining|next(?: steps?)?|left|open(?: items)?|to-?do|blockers?|follow-?ups?)"
    r"[*_]{0,2}:[\s*_]{0,9}"
    r"(?:none|nothing(?: left)?|n/a|[-—]|(?:resolve|close|delete)(?: (?:it|(?:this|the) card))?)[.\s]{0,3}$"
    r"|\b(?:nothing|no (?:\w+ )?(?:work|steps?))(?: else)?(?: is| are)?"
    r" (?:left(?: to do)?|remain\w*|outstanding|pending)"
    r"|\bno (?:remaining|next|outstanding) \w+|\bno (?:follow-?ups?|blockers?|regressions?)\b"
    r"|\bstill (?:pass\w*|green)|\b(?:no|0)(?: tests?)?(?: are)? fail\w*"
    r"|\bregression (?:test|case)|\b(?:add|wr[io]te)\w* a failing"
)


def is_hedged(text: str) -> bool:
    """Whether `text` negates, limits, postpones or doubts what it says."""
    return bool(re.search(_HEDGE, text))


def names_part(text: str) -> bool:
    """Whether `text` speaks of a share of the work, or of a stand-in for it."""
    return bool(re.search(_PART, text))


def statements(text: str) -> str:
    """Without code, and without such phrases as "nothing left", whose words would mislead."""
    return re.sub(_NOTHING_LEFT, "", re.sub(r"`[^`\n]*`", "", text))


def names_remainder(text: str) -> bool:
    """Whether `text` may speak of work that is left. It errs towards yes."""
    return bool(re.search(_REMAINDER, statements(text)))


def hints_at_trouble(text: str) -> bool:
    return bool(re.search(_TROUBLE, statements(text)))


def sentences(text: str) -> Iterator[str]:
    """The sentences and list entries of some Markdown, unwrapped, without what it quotes."""
    lines = (" ".join(line.split()) for line in unquoted_lines(text))
    prose = "\n".join(line for line in lines if not line.startswith(">"))
    unwrapped = re.sub(r"(?<=[^\n.:!?])\n(?=[a-z(`])", " ", re.sub(r"~~[^~\n]{1,400}~~", "", prose))
    return filter(None, re.split(r"(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.) |\n", unwrapped, flags=re.M))
