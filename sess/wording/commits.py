"""Turning a request, a plan's title or an agent's report into the words of a commit subject.

Each function returns an imperative phrase such as "Add a retry limit", or "" if the text names no change.
"""

import re

from sess.base.text import clip
from sess.wording.phrases import capitalised, keywords, lowered
from sess.wording.sentences import sentences

_LONGEST_PHRASE = 200
_SENTENCES_READ = 12  # An agent says what it did near the top. Further down come details and advice.

# The verbs of a change, under the Conventional Commits type that each suggests.
_VERBS_BY_TYPE = {
    "fix": "fix repair correct resolve handle prevent stop patch guard restore ensure avoid escape harden",
    "feat": "add implement create build support introduce allow enable make write show expose wire register "
    "validate reject retry include display hide send store export import print render limit return "
    "block filter propagate save serve",
    "refactor": "refactor rename move extract simplify split clean restructure rewrite replace inline "
    "convert consolidate unify migrate port swap switch reorder rework redesign tidy",
    "perf": "speed optimise optimize cache",
    "docs": "document clarify reword",
    "chore": "update change remove delete drop bump upgrade downgrade pin set disable deprecate adjust align "
    "configure extend expand improve increase reduce raise lower shorten tighten trim strip sort translate "
    "generate regenerate revert draft parse log wrap format use put annotate copy finish",
}
_TYPE_OF_VERB = {verb: kind for kind, verbs in _VERBS_BY_TYPE.items() for verb in verbs.split()}
_IRREGULAR_PAST = {"made": "make", "wrote": "write", "rewrote": "rewrite", "built": "build", "hid": "hide"}

_POLITE_OPENING = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|yes|yeah|so|now|and|also|then|next|please|pls|just|actually|first|finally|let'?s"
    r"|go ahead and|(?:can|could|would|will) (?:you|we)|i(?:'d| would)? (?:like|want|need)(?: you)? to"
    r"|(?:we|you) (?:need to|should))[\s,:]+)+"
)
# What a prompt adds for the agent's sake, and a log has no use for.
_ERRAND = re.compile(
    r"(?i)(?:[,;]|,? and|,? then) (?:then |please )?(?:(?:commit|push)(?: it| that| this| and push)?$"
    r"|(?:(?:force-)?push(?:ed)? (?:directly|to)|force-push(?:ed)?"
    r"|run the tests|make sure|let me know|tell me|close the session|don'?t|do not)\b.*)"
    r"|,? (?:please|thanks|then|quickly|a bit)$"
)
# "Build fails on CI" begins with a noun, and "make sure" or "use" says how to work.
_NOT_AN_ORDER = re.compile(r"(?i)\w+ (?:\w+ )?(?:is|are|was|fails|broke|has|doesn't|should)\b|make sure|use ")
_POINTS_ELSEWHERE = re.compile(
    r"(?i)(?<!so )\b(?:it|that|this|these|those|them|both|above|same|accordingly)\b"
)
_QUOTATION = re.compile(r'"[^"]*"|`[^`]*`')
_PERSONAL = re.compile(
    r"(?i)(?<![\w./-])(?:i|me|my|we|us|our|you|your)(?![\w./-])|://|\[redacted\]|\(e-mail\)"
)
_ABOUT_THE_WORKFLOW = re.compile(
    r"(?i)(?:make|create|update|switch|split|delete) (?:\S+ ){0,3}?"
    r"(?:PR|pull request|branch|commit|worktree)\b(?! (?:hook|template|message))"
)
_VAGUE_WORDS = keywords(
    "bug issue error problem failure fix change plan design finding feedback comment review item step task "
    "code work following remaining requested everything both two three four five repo summary thing rest"
)
_STARTS_WITHOUT_OBJECT = re.compile(
    r"(?i)(?:it|that|this|these|those|them|both|and|in|on|at|by|as|to|for|with|from|across|locally|now)\b"
    r"|(?:#?\d+\W*(?:and )?)+$"
)
_REPORT_OPENING = re.compile(
    r"(?i)(?:(?:done|fixed|yes|ok)\W+(?=\w+ed |i\b))?(?:i(?:['’]ve| have)? )?(?:also )?"
)
_NEW_BEHAVIOUR = re.compile(r"(?P<what>(?:\S+ ){1,5}?)(?P<when>now|no longer) (?P<verb>[a-z]+)(?P<rest> .+)")
_NOT_A_BEHAVIOUR = re.compile(
    r"is|are|has|have|pass(?:es)?|works?|al(?:so|ways)|in|at|on|with|\w+(?:ly|ed|ing)"
)
_SECOND_BEHAVIOUR = re.compile(r",? and [a-z]+s (?:the|an?|its) .*")
_NOT_A_THING = re.compile(r"(?i)[,:—]|\b(?:is|are|it|they|this|that|everything|all|both)\b")
_SECOND_DEED = re.compile(r"(?:,? (?:and|then)|,)(?: then| also)? ([a-z]+ed|made|wrote|ran|kept|left|did)\b")
_PLAN_TITLE = re.compile(r"(?i)\A[^\n]{0,40}\bplan:?\s+# +(.+)")
_PLAN_LABEL = re.compile(r"(?i)^(?:implementation )?plan\b\W*|\W+(?:implementation )?plan$")
_FOLDERS_OF_LONG_PATH = re.compile(
    r"(?<![\w.:/~-])(?:~|[A-Z]:|[\w.@-]+)?(?:[/\\][\w.@-]+){2,}[/\\](?=[\w.-])"
)
_ASIDE = re.compile(r" \([^()]*\)|(?<=\w):\d+(?:-\d+)?\b")  # Words in brackets, or a line number.
_EXPLANATION = re.compile(r" [—–-] .*|; .*|(?<!^Fix)(?<!\d): .*|(?: (?:for|to|with|as|by|\w+ing))?:$")
_CLAUSE_BREAK = re.compile(r"[,;:] | (?:and|so|because|but|which|while|instead of|rather than) ")
_PHRASE_BREAK = re.compile(r" (?:in|to|for|with|from|when|on|at|by|via|into|as|after|before|that|using) ")


def is_order(text: str) -> bool:
    """Return whether `text` opens with the verb of a change, as "Fix the sign" does."""
    verb = text.partition(" ")[0].lower().removesuffix(":")
    return verb in _TYPE_OF_VERB and not _NOT_AN_ORDER.match(text)


def change_type(phrase: str) -> str:
    """Return the Conventional Commits type that a phrase's verb suggests."""
    return _TYPE_OF_VERB.get(phrase.partition(" ")[0].lower().removesuffix(":"), "chore")


def _points_elsewhere(phrase: str) -> bool:
    return bool(_POINTS_ELSEWHERE.search(_QUOTATION.sub("", phrase)))


def stands_alone(phrase: str) -> bool:
    """Return whether a phrase is short, and makes sense to someone who has not seen the conversation."""
    if not 0 < len(phrase) <= 100 or _points_elsewhere(phrase):
        return False
    return not keywords(phrase.split()[-1]) & _VAGUE_WORDS  # As in "Implement the proposed plan".


def _as_change(phrase: str) -> str:
    """Tidy an imperative phrase. Return "" if it does not say what was changed."""
    phrase = _ASIDE.sub("", _FOLDERS_OF_LONG_PATH.sub("", phrase))
    phrase = _ERRAND.sub("", _EXPLANATION.sub("", phrase).rstrip(" .!?"))
    personal = _PERSONAL.search(phrase)
    if personal:  # Keep the clauses before it.
        breaks = list(_CLAUSE_BREAK.finditer(phrase, 0, personal.start()))
        phrase = phrase[: breaks[-1].start()].rstrip(",") if breaks else ""
    what = phrase.partition(" ")[2]
    if not what or _STARTS_WITHOUT_OBJECT.match(what) or _ABOUT_THE_WORKFLOW.match(phrase):
        return ""
    is_vague = re.search(r"\w{3}", what) and keywords(what) <= _VAGUE_WORDS
    if is_vague or what.count("`") % 2:
        return ""
    return capitalised(shortened(phrase, _LONGEST_PHRASE))


def requested_change(prompt: str) -> str:
    """Return the change that a prompt orders in its first sentences."""
    for sentence in sentences(prompt[:2000])[:2]:
        polite = _POLITE_OPENING.match(sentence)
        order = sentence[polite.end() :] if polite else sentence
        if is_order(order):
            change = _as_change(order)
            # What follows "that" may only describe the object, as in "Add a test that fails".
            return "" if _points_elsewhere(change.partition(" that ")[0]) else change
    return ""


def plan_title_in(prompt: str) -> str:
    """Return the heading of the plan that a prompt such as "Implement this plan: # ..." holds."""
    match = _PLAN_TITLE.match(prompt)
    return match[1] if match else ""


def planned_change(title: str) -> str:
    """Return the change that the title of a plan names."""
    words = _PLAN_LABEL.sub("", title.strip()).split()
    if sum(word[0].isupper() for word in words) * 2 > len(words):
        words = ["-".join(map(lowered, word.split("-"))) for word in words]
    phrase = " ".join(words)
    if is_order(phrase):
        return _as_change(capitalised(phrase))
    return _as_change(f"Implement {lowered(phrase)}")


def _present_tense(past: str) -> str:
    """Return "add" for "added", or "" if the word is not the past tense of a change."""
    if past in _IRREGULAR_PAST or past in ("set", "split"):
        return _IRREGULAR_PAST.get(past, past)
    if past.endswith("ed") and past != "used":
        for verb in (past[:-2], past[:-1], past[:-3], past[:-3] + "y"):
            if verb in _TYPE_OF_VERB:
                return verb
    return ""


def _from_deed(sentence: str) -> str:
    """Return "Fix the offset" for "I fixed the offset."."""
    past, _, rest = _REPORT_OPENING.sub("", sentence, count=1).partition(" ")
    verb = _present_tense(past.lower())
    if not verb:
        return ""
    # A second deed takes the same tense, or is left out: "Added a flag and pushed the branch".
    second = _SECOND_DEED.search(rest)
    if second and _present_tense(second[1]):
        rest = f"{rest[: second.start()]} and {_present_tense(second[1])}{rest[second.end() :]}"
    elif second:
        rest = rest[: second.start()]
    return _as_change(f"{verb} {rest}")


def _from_new_behaviour(sentence: str) -> str:
    """Return "Make the parser accept tabs" for "The parser now accepts tabs."."""
    match = _NEW_BEHAVIOUR.fullmatch(sentence)
    if not match or _NOT_A_BEHAVIOUR.fullmatch(match["verb"]) or _NOT_A_THING.search(match["what"]):
        return ""
    verb = re.sub(r"(?<=[^aeiou])ies$", "y", match["verb"])
    verb = re.sub(r"(?:(?<=ss|sh|ch)|(?<=[xo]))es$|(?<!s)s$", "", verb)
    negation = "no longer " if match["when"] == "no longer" else ""
    what = lowered(match["what"])
    rest = _SECOND_BEHAVIOUR.sub("", match["rest"])
    return _as_change(f"Make {what}{negation}{verb}{rest}")


def reported_change(reply: str) -> str:
    """Return the first change that an agent's reply says it made."""
    for sentence in sentences(reply)[:_SENTENCES_READ]:
        change = _from_deed(sentence) or _from_new_behaviour(sentence)
        names_only_files = re.fullmatch(r"\w+(?: (?:and|`?\S+[./]\S+))+", change)
        if change and not names_only_files:
            return change
    return ""


def shortened(phrase: str, room: int) -> str:
    """Return `phrase` in at most `room` characters, cut where a clause or else a phrase ends."""
    if len(phrase) <= room:
        return phrase
    for boundary in (_CLAUSE_BREAK, _PHRASE_BREAK):
        for match in reversed(list(boundary.finditer(phrase))):
            kept = phrase[: match.start()].rstrip(",")
            is_balanced = kept.count("`") % 2 == 0 and kept.count('"') % 2 == 0
            if room // 3 <= len(kept) <= room and is_balanced:
                return kept
    return clip(phrase, room)
