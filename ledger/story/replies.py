"""What an agent's reply reports as done."""

from collections.abc import Sequence

from sess.base.sentences import find, pattern
from sess.ledger.story.orders import subject_words
from sess.ledger.story.outlook import leftovers
from sess.ledger.story.prose import bare, coverage, keywords, opening, sentences, title
from sess.ledger.story.shortfalls import admits

_COURTESY = r"you['’]re (?:\w+ )?right|sorry|my (?:mistake|apologies)|(?:good|great) (?:catch|point|question)"
_CLAIM = (
    r"(?:^|\bi(?:['’]ve| have)? |\b(?:is|are|been|now) )(?:done|fixed|added|implemented|created|updated|"
    r"built|removed|renamed|opened|committed|pushed|merged|moved|wrote|written|refactored|replaced|finished|"
    r"completed?|deleted|changed|set)\b|^(?:i(?:['’]ve| have)? )?\w{3,}ed\b|\balready\b|"
    r"\bno changes? (?:is |are |was |were )?(?:needed|required)|\bnothing to (?:do|fix|change)"
)
_WHOLE = (
    r"\b(?:all|both|everything)\b(?: [\w`'-]+){0,6}? (?:done|completed?|finished|implemented|in place)\b|"
    r"\b(?:implementation|work|plan|feature) is (?:now )?(?:complete|done|finished)|"
    r"\b(?:implemented|finished|completed) the (?:whole )?plan\b(?!['’])"
)


def _tells(sentence: str) -> bool:
    if sentence.endswith(":"):
        return sentence.count(" ") > 3 and bool(find(_CLAIM, sentence))
    is_empty = sentence.endswith("?") or pattern(_COURTESY).match(sentence)
    return (sentence.count(" ") > 1 or "`" in sentence) and not is_empty


def result_of(reply: str) -> str:
    """The reply's first sentence that says something."""
    parts = sentences(pattern(r"(?m)^#+ .*").sub("", reply[:900]))
    return title(next(filter(_tells, parts[:4]), ""), 160)


def claims_result(reply: str) -> bool:
    return bool(claims_in(reply))


def claims_everything(reply: str) -> bool:
    return bool(find(_WHOLE, reply[:600])) and not find(r"\b(?:not|except|but)\b", reply[:200])


def reports_success(reply: str) -> bool:
    return claims_everything(reply) or bool(find(r"^(?:done|fixed)\b|\btests (?:now )?pass\b", reply[:600]))


def claims_in(reply: str) -> list[str]:
    """The opening sentences that report something as done."""
    return [each for each in opening(reply)[:4] if find(_CLAIM, each) and not admits(each)]


def passes_over(reply: str, things: Sequence[str]) -> list[str]:
    """Where a reply reports on some of `things`, the others."""
    left = {each.text for each in leftovers(reply)}
    reports = (each for each in opening(reply) if not admits(each))
    said = keywords(
        " ".join(each for each in reports if not any(text.lower() in each.lower() for text in left))
    )
    unnamed = [each for each in things if coverage(subject_words(each), said) < 0.5]
    return [] if len(unnamed) == len(things) or claims_everything(reply) else unnamed


def lessons_in(reply: str) -> list[str]:
    if "esson" not in reply:
        return []
    marked = (pattern(r"lessons?(?: learn(?:ed|t))?: +(.+)").match(bare(line)) for line in reply.split("\n"))
    return [title(match[1], 300) for match in marked if match]
