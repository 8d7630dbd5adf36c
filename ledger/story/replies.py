"""What an agent's reply reports, promises and leaves to do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from sess.base.sentences import find, pattern, split_sentences, without_code
from sess.ledger.model import PERSON
from sess.ledger.story.checklists import open_rows
from sess.ledger.story.intent import as_order, is_imperative, subject_words
from sess.ledger.story.prose import bare, coverage, keywords, sentences, title

_MOST_LEFTOVERS = 8
_END = 600  # Characters.

_LIST_ITEM = r"( *)(?:[-*+•]|\d{1,2}[.)]) +\S"
_LEFT = (
    r"(?:here['’]s |a few |some |two |three |suggested |optional |possible |your |"
    r"manual )*(?:what(?:['’]s| is) (?:still )?(?:left|remaining|next)|what remains|"
    r"remaining(?: work| steps| tasks| items)?|still (?:to do|open|needed|outstanding|left|missing|pending)|"
    r"left(?: to do)?|to-?dos?|to do|next steps?|follow-?ups?|outstanding|"
    r"not (?:yet )?(?:done|implemented|started|finished)(?: yet)?|what i didn['’]t (?:get to|finish)|"
    r"before you (?:deploy|merge|ship|release)|actions? (?:needed|required) from you|open items|"
    r"(?:what )?you(?:['’]ll| will)? (?:still )?need to(?: do)?)(?: (?:for you|"
    r"on your (?:side|end)|when ready|to do|\([^)]{0,30}\)))*"
)
_TRY_IT = r"\bto (?:try|see) (?:it|them|the)\b|^try it\b|^(?:open|visit|go to)\b.*\blocalhost\b"
_PROMISE = (
    r"(?:(?:next|then|now|after that|afterwards|later),? )?(?:i(?:['’]ll| will| still (?:need|have) to|"
    r"['’]m going to)|let me) (?!know|wait|leave|let|keep|be |stop|hold|stand|need (?:you|your|more)|not|"
    r"never|report|"
    r"check back|remember|avoid)(?:now |then |next |also )?(.{6,}?)(?: next| now| later| afterwards)?[.!:]?$"
)
_INVITES = (
    r"(?:what(?:['’]s| is) next|how can i help[\w ]{0,20}|"
    r"what (?:else )?(?:would you like|do you want|should|shall|can)"
    r"(?: me| i| we)?(?: to)? (?:do|work on|tackle|help(?: you)? with)(?: next| now| today| first)?)\?"
)
_CONDITIONAL = r"\b(?:if|unless|let me know|say the word|when you|once you)\b"
_CLAIM = (
    r"(?:^|\bi(?:['’]ve| have)? |\b(?:is|are|been|now) )(?:done|fixed|added|implemented|created|updated|"
    r"built|removed|renamed|opened|committed|pushed|merged|moved|wrote|written|refactored|replaced|finished|"
    r"completed?|deleted|changed|set)\b|^(?:i(?:['’]ve| have)? )?\w{3,}ed\b|\balready\b|"
    r"\bno changes? (?:is |are |was |were )?(?:needed|required)|\bnothing to (?:do|fix|change)"
)
_WHOLE = (
    r"\b(?:all|both|everything)\b(?: [\w`'-]+){0,6}? (?:done|completed?|finished|implemented|in place)\b|"
    r"\b(?:implementation|work|plan|feature) is (?:now )?(?:complete|done|finished)"
)
_PARTIAL = (
    r"\b(?:so far|first (?:part|step|half|one)|part of|partial\w*|halfway|for now|started|"
    r"step (?:\d|one|two)|not yet|"
    r"the rest|remain\w*)\b"
)
_NUMBER = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)"
_SHORTFALLS = (
    r"\bha(?:ven['’]t|sn['’]t|ve not|s not)(?: yet)? (?:been )?(?:gotten|got to|done|written|made|"
    r"(?!touch|chang|modif|commit|push|test|verif|check|need|tri|merg|stag|deploy|releas|publish)\w+ed)\b",
    r"\bdid(?:n['’]t| not) (?:get (?:to|around)|finish|complete|have time)|\bran out of\b",
    r"(?:^not|\b(?:is|are)(?:n['’]t| not| still not))(?: yet| fully| quite)? "
    r"(?:done|finished|complete|implemented|written|started|wired|fixed|working)\b",
    r"\bstill (?:needs? (?:to be|work|\w+ing)|has to be|to (?:do|come|go)|fails?|failing|broken|missing|"
    r"unfinished|in progress|working on)\b",
    r"\bremains? (?:to be|to do|unfinished|open)|\bmore (?:work )?to (?:do|come|go)\b|"
    r"\b(?:is|are|comes?) next\W*$",
    rf"\b(?<!only )(?!0\b){_NUMBER} (?:\w+ ){{0,2}}(?:so far|remains?|(?:are |is )left|to go)\W*$",
    r"^(?:step|phase|part|item) \d+ (?:needs|is (?:blocked|waiting)|depends on|will have to)\b",
    rf"(?:^|\bbut |, )(?:{_NUMBER}|some|several|a few) (?:\w+ ){{0,2}}tests? (?:are |is )?(?:now )?"
    r"fail(?:s|ing)?\b",
    r"\b(?:is|are) (?:\w+ )?(?:stubbed|a stub|a placeholder)\b[^.]{0,40}\b(?:for now|todo)\b",
    r"\b(?:half|part(?:ly|ially))[ -](?:done|complete|implemented|fixed)|"
    r"\b(?:halfway|partway) (?:through|there|done)",
    r"^(?:i['’]ve |i have |i )?(?:started|begun|began) (?:on|with|work|\w+ing|the (?!(?:dev )?server))",
    r"^(?:still )?no luck\b|\bleft (?:\w+ ){0,3}as a todo\b|\b(?:cause|reason) (?:is|remains) (?:still )?"
    r"(?:unknown|unclear)|\bas a (?:stopgap|temporary workaround)|\b(?:low on|out of) context\b",
    r"^(?:about |only )?(?:half|some|most) of .{1,60} so far\W*$",
    r"\b(?:i['’]m|i am|i seem to be) stuck\b|\bi(?:['’]ve| have)? (?:reverted|undid|undone) (?:all )?my\b",
    r"^i (?:skipped|left out|held off on) (?!(?:running |the )*(?:\w+ )?(?:tests?|lint|build))",
    r"^(?:still )?working on\b|^(?:i['’]m |i['’]ll )?(?:stop(?:ping|ped)?|paus(?:e|ing|ed)) here\b",
    r"\bfirst (?:part|half|step)\b[^.]{0,30}\b(?:done|in place|complete)|"
    r"^(?:i )?(?:did|finished|completed) the first\b",
    r"^(?:i['’]ve |i have |i )?(?:\w+ed|done|did|"
    rf"wrote) (?P<some>{_NUMBER}) of (?:the )?(?!(?P=some)\b){_NUMBER}\b",
)
_EXCUSED = (
    r"\b(?:unrelated|pre-?existing|as (?:you )?(?:expected|asked|requested)|was|were|"
    r"(?:without|before) (?:the|this|my) (?:fix|change))\b"
)
_SUBORDINATE = r"\b(?:if|whether|when|unless|until|while|no|nothing)\b[^,;]*$|\w (?:that|which) $"
_RECOMMENDS = (
    r"(?:i(?:['’]d| would)?(?: also| strongly)? (?:recommend|suggest)(?: that)?(?: you| we)?|"
    r"(?:also,? )?consider|"
    r"you (?:may|might)(?: also)? want to|it would be (?:good|worth)(?: to)?) (.{6,})"
)
_GAVE_UP = (
    r"\b(?:i|we) (?:couldn['’]t|could not|can['’]t|cannot|(?:was|am|were) (?:not able|unable) to|"
    r"wasn['’]t able to|failed to|didn['’]t manage to) (?!(?:find|see|reproduce) any|run\b|test|verify|"
    r"check)|"
    r"^(?:couldn['’]t|could not|unable to)\b|^i tried\b.*\bso i (?:reverted|undid|backed)\b[^,;]*$"
)
_STEP_FAILED = (
    r"\b(push|pull|deploy|commit|merge|rebase|install|publish|release)(?:ment)? "
    r"(?:failed|was (?:rejected|refused|denied|blocked))\b"
)
_OBSTACLE = (
    r"\b(?:(?:is|was|am|got|i['’]m) (?:blocked|refused|rejected)|(?:access|permission) ?denied|timed out|"
    r"(?:stopped on|hit|has) (?:an? |\w+ )?conflicts?|(?:rejected|refused|blocked) (?:the|it)|"
    r"(?:has|is) expired|is(?:n['’]t| not) (?:installed|available|reachable|running)|"
    r"(?:exit(?:s|ed)|fail(?:s|ed)|abort(?:s|ed)|errored) (?:with|because|at|on)(?! (?:code |status )?0)|"
    r"(?:no|n['’]t have|not have) (?:network|access|permission|credentials)|i won['’]t do)\b"
)
_ACTED = (
    r"^(?:i(?:['’]ve| have)? )?(?!tried|stopped|aborted|failed|checked|blocked|timed)(?:\w{3,}ed|set|done)\b"
)
_RECOVERED = (
    r"\b(?:at first|retr\w+|again|succe\w+|went through|now|"
    r"so i(?! (?:left|stopped|did|have|can))|instead|anyway)\b"
)


class Leftover(NamedTuple):
    text: str
    status: Literal["pending", "proposed"] = "pending"
    owner: str | None = None


@lru_cache(maxsize=4)
def _opening(reply: str) -> tuple[str, ...]:
    """A reply reports in its first sentences and looks ahead in its last. Several rules read each."""
    return tuple(sentences(reply[:_END]))


@lru_cache(maxsize=4)
def _closing(reply: str) -> tuple[str, ...]:
    return tuple(sentences(without_code(reply)[-_END:]))


def _leftover(text: str, heading: str) -> Leftover:
    yours = pattern(r"^you(?:['’]ll| will)? (?:still )?(?:need to|have to|should|must) |^you: ?")
    is_persons = yours.match(text) or find(r"\b(?:your?|manual)\b", heading)
    is_optional = find(
        r"\b(?:optional|possible|suggested|if you want|consider|could)", f"{heading} {text[:30]}"
    )
    is_optional = is_optional or find(_TRY_IT, text)
    first = next(iter(split_sentences(yours.sub("", text))), text)
    return Leftover(title(first), "proposed" if is_optional else "pending", PERSON if is_persons else None)


def _list_after(lines: list[str]) -> list[str]:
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


def leftovers(reply: str, *, reports_work: bool = False) -> list[Leftover]:
    """The reply's "what's left" lists, the same said in a line, and the open rows of a progress report."""
    lines = without_code(reply).split("\n")
    rows = open_rows(lines) if reports_work else []
    found = [_leftover(row if is_imperative(row) else f"Finish {row}", "") for row in rows]
    for number, line in enumerate(lines):
        for sentence in split_sentences(bare(line[:600])):
            if pattern(rf"{_LEFT}:?$").match(sentence):
                found += [_leftover(entry, sentence) for entry in _list_after(lines[number + 1 :])]
            elif inline := pattern(rf"({_LEFT})(?::| is| are) +(.+)").match(sentence):
                found += [_leftover(part, inline[1]) for part in inline[2].split("; ")]
            elif pattern(r"you(?:['’]ll| will)? (?:still need|need|have) to \w").match(sentence):
                found.append(_leftover(sentence, ""))
    real = [each for each in found if not pattern(r"(?:none|nothing|n/a|no )").match(each.text)]
    return list(dict.fromkeys(real))[:_MOST_LEFTOVERS]


def promise(reply: str) -> str | None:
    """What the agent says, without condition, that it will do next."""
    for sentence in reversed(_closing(reply)[-2:]):
        match = pattern(_PROMISE).match(sentence)
        introduces = sentence.endswith(":") and not reply.rstrip().endswith(":")
        if match and not (introduces or sentence.endswith("?") or find(_CONDITIONAL, sentence)):
            return title(match[1])
    return None


def is_open_invitation(question: str) -> bool:
    """Like "What would you like to do next?": it asks for new work, not about this work."""
    return bool(pattern(_INVITES).fullmatch(question))


def awaited(reply: str) -> str | None:
    """The text of an explicit `WAITING:` marker."""
    if "WAITING:" not in reply:
        return None
    return next(
        (each[8:].strip() for each in reversed(sentences(reply)) if each.startswith("WAITING:")), None
    )


def result_of(reply: str) -> str:
    """The reply's first sentence that says something."""
    parts = sentences(reply[:900])
    telling = (
        part for part in parts[:4] if (len(part.split()) > 2 or "`" in part) and not part.endswith((":", "?"))
    )
    return title(next(telling, ""), 160)


def claims_result(reply: str) -> bool:
    return bool(claims_in(reply))


def claims_everything(reply: str) -> bool:
    return bool(find(_WHOLE, reply[:600])) and not find(r"\b(?:not|except|but)\b", reply[:200])


def sounds_partial(reply: str) -> bool:
    return bool(find(_PARTIAL, reply[:400]))


def gave_up(reply: str) -> str | None:
    """The sentence in which the agent says that it could not do it."""
    return next((title(each, 160) for each in _opening(reply)[:2] if find(_GAVE_UP, each)), None)


def failed_step(reply: str, asked: str) -> str | None:
    """The sentence which says that the push, or a like step that was `asked` for, did not happen."""
    for number, sentence in enumerate(opening := _opening(reply)[:4]):
        match = find(_STEP_FAILED, sentence)
        if match and pattern(rf"(?:^|[,;] |\b(?:and|then) ){match[1]}\b").search(asked):
            recovered = any(
                find(_RECOVERED, each) or find(rf"\b{match[1]}e?d\b", each) for each in opening[number:]
            )
            return None if recovered else title(sentence, 160)
    return None


def obstacle(reply: str) -> str | None:
    """The sentence which says what stood in the way, unless the reply goes on to a success."""
    opening = _opening(reply)[:4]
    for number, sentence in enumerate(opening[:2]):
        match = find(_OBSTACLE, sentence)
        if match and not find(_SUBORDINATE, sentence[: match.start()]):
            acted = any(find(_ACTED, each) for each in opening)
            return (
                None
                if acted or any(find(_RECOVERED, each) for each in opening[number:])
                else title(sentence, 160)
            )
    return None


@lru_cache(maxsize=16)
def _admits(sentence: str) -> bool:
    """In "jobs that haven't finished are retried" the words describe the code, not the work."""
    found = filter(None, [find(each, sentence[:400]) for each in _SHORTFALLS])
    match = min(found, key=lambda each: each.start(), default=None)
    return match is not None and not (
        find(_EXCUSED, sentence) or find(_SUBORDINATE, sentence[: match.start()])
    )


def shortfall(reply: str) -> str | None:
    """The sentence in which the agent says that part of the work is still undone."""
    said = (*_opening(reply)[:4], *_closing(reply)[-3:])
    return next((title(each, 160) for each in reversed(dict.fromkeys(said)) if _admits(each)), None)


def claims_in(reply: str) -> list[str]:
    """The opening sentences that report something as done."""
    return [each for each in _opening(reply)[:4] if find(_CLAIM, each) and not _admits(each)]


def passes_over(reply: str, things: Sequence[str]) -> list[str]:
    """Where a reply reports on some of `things`, the others."""
    left = {each.text for each in leftovers(reply)}
    reports = (each for each in _opening(reply) if not _admits(each))
    said = keywords(
        " ".join(each for each in reports if not any(text.lower() in each.lower() for text in left))
    )
    unnamed = [each for each in things if coverage(subject_words(each), said) < 0.5]
    return [] if len(unnamed) == len(things) or claims_everything(reply) else unnamed


def recommendation(reply: str) -> str | None:
    """What the closing sentences advise, as an order."""
    found = (pattern(_RECOMMENDS).match(each) for each in reversed(_closing(reply)[-2:]))
    return next(filter(None, (as_order(match[1]) for match in found if match)), None)


def lessons_in(reply: str) -> list[str]:
    if "esson" not in reply:
        return []
    marked = (pattern(r"lessons?(?: learn(?:ed|t))?: +(.+)").match(bare(line)) for line in reply.split("\n"))
    return [title(match[1], 300) for match in marked if match]


def plan_title(plan: str) -> str:
    first = next((bare(line) for line in plan.split("\n") if line.strip()), "")
    return pattern(r"^(?:implementation )?plan\b\s*[:—-]?\s*").sub("", first)


def plan_steps(plan: str) -> list[str]:
    """Its numbered headings; else the numbered list under a heading about the work; else its first list."""
    lines = without_code(plan).split("\n")
    numbered = pattern(r"#{2,4} +\**(?:(?:step|phase|task) )?\d{1,2}\b[.):—\s-]*(.+)")
    steps = [bare(match[1]) for line in lines if (match := numbered.match(line))]
    if not steps:
        starts = [
            n
            for n, line in enumerate(lines)
            if pattern(r"#+ .*(?:steps|changes|implementation|tasks)").match(line)
        ]
        lists = [n for n, line in enumerate(lines) if pattern(r"1[.)] ").match(line)]
        lists += [n for n, line in enumerate(lines) if pattern(r"[-*] ").match(line)]
        start = next((n for n in lists if starts and n > starts[-1]), lists[0] if lists else len(lines))
        steps = _list_after(lines[start:])
    return [title(split_sentences(step)[0]) for step in steps if step]
