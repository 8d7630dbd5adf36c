"""Whether a sentence gives an order, and what that order names."""

from sess.base.sentences import find, pattern
from sess.ledger.story.prose import keywords, title

_CHANGE_VERBS = (
    "fix add implement refactor rename remove delete update migrate change replace move convert port upgrade "
    "bump extract rewrite patch edit wire introduce split optimize optimise simplify support handle"
)
CHANGE_VERBS = frozenset(_CHANGE_VERBS.split())
_DEED_VERBS = (
    "build clone commit deploy fetch force force-push install launch merge open publish pull push rebase "
    "release restart run ship start sync tag upload"
)
# A report of what went wrong does not fulfil them.
DEED_VERBS = CHANGE_VERBS | frozenset(_DEED_VERBS.split())
_OTHER_VERBS = (
    "accept address adjust align allow analyse analyze append apply audit backport benchmark bring bundle "
    "cache call center centre check checkout clean clear close combine compare complete compress configure "
    "consolidate continue copy cover create debug declare decouple dedupe define deprecate describe design "
    "diagnose disable document downgrade draft drop emit enable encrypt enforce ensure expand explain "
    "export expose figure fill finalize find finish format generate get give guard harden help hide hook "
    "import improve include increase inline insert inspect integrate investigate kick kill land limit lint "
    "list load log look lower make mark measure mock modify parse pick pin plan polish prepare prevent "
    "print profile put raise read redesign redo reduce reformat regenerate register reimplement reinstall "
    "reject render reorder repair reproduce rerun research reset resolve restore restructure resume retry "
    "return revert review reword rework rollback sanitize save scaffold scan search send set setup shorten "
    "show sort speed squash stage stash stop store strip stub summarise summarize swap switch tackle take "
    "teach test throw tidy tighten trace translate trim try turn tweak undo unify uninstall unpin use "
    "validate verify wipe work wrap write "
)
VERBS = DEED_VERBS | frozenset(_OTHER_VERBS.split())
_ARTICLES = frozenset(("a", "an", "the", "all", "every", "each", "my", "our", "these", "those", "any"))
_REPORTS = r"is|are|was|fails|failed|broke|has|doesn't|isn't|\w+ (?:must|should)"
_NOT_A_VERB = (
    r"\w+(?:ed|ing|ly|[^s]s)|i|we|you|it|in|on|at|for|with|without|from|to|of|by|about|after|before|when|"
    r"while|if|since|because|only|not|no|yes|are|were|do|did|can|could|should|would|will|have|had|got|saw|"
    r"found|what|why|how|where|which|who|maybe|both|all|like|or|today|yesterday|here|there|even|still|again|"
    r"once|until|fyi|tell|either|neither|half|such|inside|under|over|through|per|via|made|ran|broke|"
    r"lost|than|is|am|as"
)
_FILLER = (
    r"^(?:(?:ok(?:ay)?|so|now|and|also|then|next|well|hey|hi|oh|hmm+|alright|btw|please|pls|just|actually|"
    r"(?:in the )?meantime|meanwhile|"
    r"but|for now|first|finally|instead|anyway|basically|after that|what i (?:need|want) is (?:for you )?to|"
    r"your (?:task|job|goal) is to|(?:task|goal|title):(?= )|i was wondering if you could|"
    r"(?:don'?t forget|remember) to|go ahead and|let'?s|(?:can|could|would|will) (?:you|u|we)|"
    r"i(?:'d| would)? (?:like|want|need) (?:you )?to|(?:we|you) (?:need to|should|have to))[\s,:]+)+"
)
_VAGUE = (
    r"(?:(?:proceed|continue|go ahead|carry on|keep going|move on|start|begin)"
    r"(?: (?:with|on) (?:it|that|those|them))?|"
    r"\w+ (?:it|that|this|these|those|them|the \w+ one))(?: (?:now|then|up|too|changes?|"
    r"fix(?:es)?))*(?: \(on: |\W*$)"
)
_MANNER = r"(?:use|keep|make sure|ensure|be|see|note|try to|look at|read)\b"
_POINTS = r"(?:it|that|this|these|those|them)\b"
_ANYTHING = "look bug issue error problem test build failure crash"
_TRIMMINGS = r",? and (?:(?:add|write) (?:an? )?(?:\w+ )?tests?|let me know|tell me|explain|commit|push)\b.*"


def without_filler(sentence: str) -> str:
    return pattern(_FILLER).sub("", sentence)


def first_word(sentence: str) -> str:
    return sentence.partition(" ")[0].strip(",.:!?").lower()


def is_imperative(sentence: str) -> bool:
    words = without_filler(sentence).lower().split()
    verb, following = first_word(words[0]) if words else "", words[1] if words[1:] else ""
    if words[:3] == ["do", "the", "same"]:
        return True
    if verb in VERBS:
        # "Build fails on CI" begins with a noun.
        return not pattern(rf"(?:{_REPORTS})(?: |$)").match(" ".join(words[1:3]))
    # No list has every verb, but little else stands alone before an article.
    is_word = bool(words) and words[0].isalpha() and not pattern(_NOT_A_VERB).fullmatch(verb)
    return is_word and (following in _ARTICLES or (bool(following) and verb.endswith(("ize", "ify"))))


def as_order(advice: str) -> str | None:
    """For "adding an index" or "added an index", "Add an index". None where it names nothing to do."""
    word, _, rest = advice.partition(" ")
    stem = pattern(r"(?:ing|ed)$").sub("", pattern(r"ied$").sub("y", word.lower()))
    verb = next((each for each in (word.lower(), stem, f"{stem}e", stem[:-1]) if each in VERBS), None)
    return title(f"{verb} {rest}") if verb and rest else None


def subject_words(text: str) -> frozenset[str]:
    """What it is about, whichever verb it uses: "write the docs" and "finish the docs" agree."""
    first = first_word(text)
    return (keywords(text.partition(" ")[2]) if first in VERBS else None) or keywords(text)


def is_vague(order: str) -> bool:
    """Whether it names no work of its own, like "proceed" or "ship it"."""
    return bool(pattern(_VAGUE).match(pattern(_TRIMMINGS).sub("", order)))


def names_nothing(order: str) -> bool:
    """Like "fix it", "take a look" or "fix the bug and add a test"."""
    order = pattern(_TRIMMINGS).sub("", order)
    words = order.partition(" ")[2]
    is_bare = words.endswith(":") or pattern(_POINTS).match(words) or keywords(words) <= keywords(_ANYTHING)
    return len(order.split()) < 4 and bool(is_bare) and not is_delivery(order)


def is_delivery(order: str) -> bool:
    """Like "commit" or "push it": it passes on work that was asked for earlier."""
    return first_word(order) in ("commit", "push", "ship") and not find(r"^push notif", order)


def is_manner(order: str) -> bool:
    """Like "use SQLite" or "make sure it is fast": it says how, not what."""
    return bool(pattern(_MANNER).match(without_filler(order)))
