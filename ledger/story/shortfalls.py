"""Where an agent's reply admits that it failed, or that part of the work is undone."""

from collections.abc import Sequence
from functools import lru_cache

from sess.base.sentences import find, pattern
from sess.ledger.story.orders import as_order, first_word
from sess.ledger.story.prose import closing, coverage, keywords, opening, title

_PARTIAL = (
    r"\b(?:so far|first (?:part|step|half|one)|part of|partial\w*|halfway|for now|started|"
    r"step (?:\d|one|two)|not yet|"
    r"the rest(?! of the (?:suite|tests|code|file|app))|remain\w*)\b"
)
_NUMBER = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)"
_SHORTFALLS = (
    r"\bha(?:ven['’]t|sn['’]t|ve not|s not)(?: yet)? (?:been )?(?:gotten|got to|done|written|made|"
    r"(?!applied (?:it|the migration)|execut|restart|tagg|"
    r"touch|chang|modif|commit|push|test|verif|check|need|tri|merg|stag|deploy|releas|publish)\w+ed)\b",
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
    r"\b(?:is|are) still (?:just |only )?(?:stubbed|a stub|a placeholder)\b",
    r"\b(?:half|part(?:ly|ially))[ -](?:done|complete|implemented|fixed)|"
    r"\b(?:halfway|partway) (?:through|there|done)",
    r"^(?:i['’]ve |i have |i )?(?:started|begun|began) (?:on|with|work|\w+ing|the (?!(?:dev )?server))",
    r"^(?:still )?no luck\b|\bleft (?:\w+ ){0,3}as a todo\b|\b(?:cause|reason) (?:is|remains) (?:still )?"
    r"(?:unknown|unclear)|\bas a (?:stopgap|temporary workaround)|\b(?:low on|out of) context\b",
    r"^the rest\b.*\b(?:needs|requires|will have to)\b",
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
    r"(?:without|before) (?:the|this|my) (?:fix|change)|out(?:side)? (?:of |the )+scope|"
    r"you (?:only asked|did(?:n['’]t| not) ask))\b"
)
_FAILURE = r"\b(?:fail\w*|errors?|red|flak\w+)\b"
_WAS_THERE_BEFORE = (
    r"(?<!not )(?<!n't )\b(?:pre-?existing|unrelated|(?:not |n['’]t )(?:related to|caused by) (?:this|my))\b|"
    r"\b(?:also|already) fail\w* (?:on|without|before)\b|\bpredates?\b|"
    r"\b(?:files?|code|modules?) (?:that )?i (?:did|have)(?:n['’]t| not) (?:touch|chang)|"
    r"\bfail\w* (?:the same way|identically) (?:on|without|before)\b|"
    r"\bfail\w* (?:on|without) [^.,]{1,30} (?:too|as well)\b|"
    r"\b(?:was|were) (?:already )?(?:there|failing|broken) before\b|\bsame \w+ (?:\w+ )?failures? as before"
)
_IS_ITS_OWN = (
    r"(?<!not )(?<!n't )\b(?:caused by|comes? from|due to) (?:my|this) change|\bi (?:broke|introduced)\b|"
    r"\bthe others? (?:\w+ )?(?:is|are) (?:new|mine|real)\b"
)
_LEFT_OUT = (
    r"(?:^|\bi )(?:(?:was|have)n['’]t (?:been )?able to|(?:was )?unable to|can(?:['’]|no)t|"
    r"(?:could|have|did)(?:n['’]t| not)(?: yet)?) (?P<deed>(?:verif|test|run|check|appl|push|commit|deploy|"
    r"merg|tag|publish|releas|restart|execut|open)\w*)(?: (?:it|them|this|that|the|yet)\b|\W*$|,)"
)
_SKIPPED = (
    r"^i (?:did|have|could)(?:n['’]t| not) (?:implement|add|buil|writ|do|convert|migrat|port|fix|remov)\w* "
    r"([^,;:]+?)(?: yet| because .*| since .*)?(?:[,;:]|\W*$)"
)
_STAGE = r"\b(?:phase|step|part|stage|milestone|task) (\d+)\b"
_SUBORDINATE = r"\b(?:if|whether|when|unless|until|while|no|nothing)\b[^,;]*$|\w (?:that|which) $"
_GAVE_UP = (
    r"\b(?:i|we) (?:still )?(?:couldn['’]t|could not|can['’]t|cannot|(?:was|am|were) (?:not able|unable) to|"
    r"wasn['’]t able to|failed to|didn['’]t manage to) (?!(?:find|see|reproduce) any|run\b|test|verify|"
    r"check)|"
    r"\b(?:it|that|this)(?:['’]s not| is not| isn['’]t) (?:fixed|resolved|solved) yet\b|"
    r"^(?:couldn['’]t|could not|unable to)\b|^i tried\b.*\bso i (?:reverted|undid|backed)\b[^,;]*$"
)
_STEP_FAILED = (
    r"\b(push|pull|deploy|commit|merge|rebase|install|publish|release)(?:ment)? "
    r"(?:failed|was (?:rejected|refused|denied|blocked))\b"
)
_OBSTACLE = (
    r"\b(?:(?:is|was|am|got|i['’]m) (?:blocked|refused|rejected)|(?:access|permission) ?denied|timed out|"
    r"(?:stopped on|hit|has) (?:an? |\w+ )?conflicts?|(?:rejected|refused|blocked) (?:the|it)|"
    r"(?:has|is) expired|is(?:n['’]t| not) (?:installed|available|reachable|running|logged in)|"
    r"(?:exit(?:s|ed)|fail(?:s|ed)|abort(?:s|ed)|errored) (?:with|because|at|on)(?! (?:code |status )?0)|"
    r"(?:no|n['’]t have|not have) (?:network|access|permission|credentials)|i won['’]t do)\b"
)
_ACTED = (
    r"^(?:i(?:['’]ve| have)? )?(?!tried|stopped|aborted|failed|checked|blocked|timed)(?:\w{3,}ed|set|done)\b"
)
_WENT_WRONG = (
    r"(?<!no longer )\b(?:fail(?:s|ed|ing)|crash(?:es|ed)|errors? out|errored|still|unable|"
    r"(?:could|can|did|does|was|is)(?:n?['’]t| ?not) (?:able|work|run|start|connect|finish|complete))\b"
)
_OFFERS = r"\?$|\b(?:(?:i|you) (?:can|could)(?! ?not|['’]t)|if you|once you)\b"
_RECOVERED = (
    r"\b(?:at first|retr\w+|again|succe\w+|went through|now(?! fail| crash| error| break)|"
    r"so i(?! (?:left|stopped|did|have|can|could|was))|instead|anyway)\b"
)


def sounds_partial(reply: str) -> bool:
    return bool(find(_PARTIAL, reply[:400]))


def gave_up(reply: str) -> str | None:
    """The sentence in which the agent says that it could not do it."""
    if reply.startswith("Not yet."):
        return title(" ".join(opening(reply)[:2]), 160)
    return next((title(each, 160) for each in opening(reply)[:2] if find(_GAVE_UP, each)), None)


def _orders(asked: str, verb: str) -> bool:
    return bool(pattern(rf"(?:^|[,;] |\b(?:and|then) ){verb}\b").search(asked))


def _facts(said: Sequence[str]) -> list[str]:
    """An offer to try again is no second try."""
    return [each for each in said if not find(_OFFERS, each)]


def _recovers(said: Sequence[str]) -> bool:
    return any(find(_RECOVERED, each) for each in _facts(said))


def failed_step(reply: str, asked: str) -> str | None:
    """The sentence which says that the push, or a like step that was `asked` for, did not happen."""
    for number, sentence in enumerate(first := opening(reply)[:4]):
        match = find(_STEP_FAILED, sentence)
        if match and _orders(asked, match[1]):
            own_clause = pattern(r"^.*\b(?:but|though)\b").sub("", sentence[: match.start()])
            since = _facts([own_clause + sentence[match.start() :], *first[number + 1 :]])
            recovered = any(find(_RECOVERED, each) or find(rf"\b{match[1]}e?d\b", each) for each in since)
            return None if recovered else title(sentence, 160)
    return None


def went_wrong(reply: str) -> str | None:
    """The sentence which tells of a failure. It takes a failed command to show that the words mean one."""
    first = opening(reply)[:3]
    for number, sentence in enumerate(first):
        if find(_WENT_WRONG, sentence) and not _recovers(first[number:]):
            return title(sentence, 160)
    return None


def left_out(reply: str, asked: str) -> str | None:
    """An "I haven't pushed it" is a mere caveat, unless that was `asked` for."""
    for sentence in closing(reply):
        match = find(_LEFT_OUT, sentence)
        order = match and as_order(f"{match['deed']} it")
        if order and _orders(asked, first_word(order)) and not find(_RECOVERED, sentence):
            return title(sentence, 160)
    return None


def blames_earlier_work(reply: str) -> bool:
    """Whether it says that what fails did so before its change."""
    return bool(find(_WAS_THERE_BEFORE, reply) and find(_FAILURE, reply)) and not find(_IS_ITS_OWN, reply)


def obstacle(reply: str) -> str | None:
    """The sentence which says what stood in the way, unless the reply goes on to a success."""
    first = opening(reply)[:4]
    for number, sentence in enumerate(first[:2]):
        match = find(_OBSTACLE, sentence)
        if match and not find(_SUBORDINATE, sentence[: match.start()]):
            acted = any(find(_ACTED, each) for each in first)
            return None if acted or _recovers(first[number:]) else title(sentence, 160)
    return None


@lru_cache(maxsize=16)
def admits(sentence: str) -> bool:
    """In "jobs that haven't finished are retried" the words describe the code, not the work."""
    found = filter(None, [find(each, sentence[:400]) for each in _SHORTFALLS])
    match = min(found, key=lambda each: each.start(), default=None)
    return match is not None and not (
        find(_EXCUSED, sentence) or find(_SUBORDINATE, sentence[: match.start()])
    )


def _looks_beyond(sentence: str, asked: str) -> bool:
    """As "phase 2 is next" does where phase 1 was asked for."""
    wanted, named = (pattern(_STAGE).findall(each) for each in (asked, sentence))
    return len(wanted) == 1 and bool(named) and not any(each in asked for each in named)


def _roots(text: str) -> frozenset[str]:
    """The same for "delete" and "deletion"."""
    return frozenset(word[:5] for word in keywords(text))


def _skips(sentence: str, asked: str) -> bool:
    """Most things that a reply "didn't add" were never asked for."""
    if not (match := find(_SKIPPED, sentence)):
        return False
    wanted = pattern(r"\b(?:without|don['’]?t|not)\b").split(asked)[0]
    return coverage(_roots(match[1]), _roots(wanted)) > 0.6


def shortfall(reply: str, asked: str) -> str | None:
    """The sentence in which the agent says that part of what was `asked` is still undone."""
    said = reversed(dict.fromkeys((*opening(reply)[:4], *closing(reply)[-3:])))
    found = (
        each for each in said if _skips(each, asked) or (admits(each) and not _looks_beyond(each, asked))
    )
    return next((title(each, 160) for each in found), None)
