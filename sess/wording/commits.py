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
    "generate regenerate revert draft parse log wrap format put annotate copy finish",
}
_TYPE_OF_VERB = {verb: kind for kind, verbs in _VERBS_BY_TYPE.items() for verb in verbs.split()}
_IRREGULAR_PAST = {"made": "make", "wrote": "write", "rewrote": "rewrite", "built": "build", "hid": "hide"}
_IRREGULAR_PAST |= {"set": "set", "split": "split"}
_VAGUE = (
    "bug issue error problem failure fix change plan design finding feedback comment review item step task "
    "code work following remaining requested everything both two three four five repo summary thing rest "
    "second third"
)

_POLITE_OPENING = (
    r"(?i)^(?:(?:ok(?:ay)?|yes|yeah|so|now|and|also|then|next|please|just|actually|first|let'?s|go ahead and"
    r"|(?:can|could|would) (?:you|we)|i(?:'d)? (?:like|want|need)(?: you)? to|we (?:need to|should))[\s,:]+)+"
)
# "Build fails on CI" begins with a noun, and "make sure" says how to work.
_NOT_AN_ORDER = r"(?i)\w+ (?:\w+ )?(?:is|are|was|fails|broke|has|doesn't|should)\b|make sure"
_POINTS_ELSEWHERE = r"(?i)(?<!so )\b(?:it|that|this|these|those|them|both|above|same)\b"
_FOLDERS_OF_LONG_PATH = r"(?<![\w.:/~-])(?:~|[A-Z]:|[\w.@-]+)?(?:[/\\][\w.@-]+){2,}[/\\](?=[\w.-])"
_ASIDE = r" \([^()]*\)|(?<=\w):\d+(?:-\d+)?\b"  # Words in brackets, or a line number.
_EXPLANATION = r" [—–-] .*|; .*|(?<!^Fix)(?<!\d): .*|(?: (?:for|to|with|as|by|\w+ing))?:$|[ .!?]+$"
# What a prompt adds for the agent's sake, and a log has no use for.
_ERRAND = (
    r"(?i)(?:,|,? and|,? then) (?:then |please )?(?:(?:commit|push)(?: it| that| this| and push)?$"
    r"|(?:push (?:directly|to)|force-push|run the tests|make sure|don'?t|do not)\b.*)"
    r"|,? (?:please|thanks|then|quickly)$"
)
_PERSONAL = (
    r"(?i)(?<![\w./-])(?:i|me|my|we|us|our|you|your)(?![\w./-])"
    r"|://|\[redacted\]|\(e-mail\)|\w@[a-z][\w-]*\.[a-z]"
)
# A verb with no object, or a step of the workflow.
_NAMES_NO_CHANGE = (
    r"(?i)\S*$|\S+ (?:it|that|this|these|those|them|both|and|in|on|at|by|as|to|for|with|from|across)\b"
    r"|\S+ (?:#?\d+\W*(?:and )?)+$"
    r"|(?:make|create|update|delete) (?:\S+ ){0,3}?(?:PR|pull request|branch|commit|worktree)\b(?! hook)"
)
_DEED = r"(?i)(?:(?:done|fixed|yes|ok)\W+(?=\w+ed |i\b))?(?:i(?:['’]ve| have)? )?(?:also )?(\S+) (.+)"
_SECOND_DEED = r"(?:,? (?:and|then)|,)(?: then| also)? ([a-z-]+ed|made|wrote|ran|kept|left|did)\b(.*)"
_NEW_BEHAVIOUR = (
    r"(?P<what>(?:(?!(?i:is|are|it|they|this|that|everything|all|both)\b)[^\s,:—]+ ){1,5}?)"
    r"(?:now |(?P<not>no longer ))"
    r"(?!(?:is|are|has|have|pass(?:es)?|works?|al(?:so|ways)|in|at|on|with|\w+(?:ly|ed|ing)) )"
    r"(?P<verb>[a-z]+)(?P<rest> .+?)(?:,? and [a-z]+s (?:the|an?|its) .*)?"
)
_CLAUSE_BREAK = r"[,;:] | (?:and|so|because|but|which|while|instead of|rather than) "
_PHRASE_BREAK = r" (?:in|to|for|with|from|when|on|at|by|via|into|as|after|before|that|using) "
_DESCRIPTION_HEADING = r"(?im)^#{1,4} \W*(?:summary|descri|overview|what\b|(?:proposed )?changes\b).*$"


def _verb_of(phrase: str) -> str:
    return phrase.partition(" ")[0].lower().removesuffix(":")


def is_order(text: str) -> bool:
    """Return whether `text` opens with the verb of a change, as "Fix the sign" does."""
    return _verb_of(text) in _TYPE_OF_VERB and not re.match(_NOT_AN_ORDER, text)


def change_type(phrase: str) -> str:
    """Return the Conventional Commits type that a phrase's verb suggests."""
    return _TYPE_OF_VERB.get(_verb_of(phrase), "chore")


def _points_elsewhere(phrase: str) -> bool:
    return bool(re.search(_POINTS_ELSEWHERE, re.sub(r'"[^"]*"|`[^`]*`', "", phrase)))


def stands_alone(phrase: str) -> bool:
    """Return whether a phrase is short, and makes sense to someone who has not seen the conversation."""
    if not 0 < len(phrase) <= 100 or _points_elsewhere(phrase):
        return False
    return not keywords(phrase.split()[-1]) & keywords(_VAGUE)  # As in "Implement the proposed plan".


def _as_change(phrase: str) -> str:
    """Tidy an imperative phrase. Return "" if it does not say what was changed."""
    for pattern in (_FOLDERS_OF_LONG_PATH, _ASIDE, _EXPLANATION, _ERRAND):
        phrase = re.sub(pattern, "", phrase)
    if personal := re.search(_PERSONAL, phrase):  # Keep the clauses before it.
        breaks = list(re.finditer(_CLAUSE_BREAK, phrase[: personal.start()]))
        phrase = phrase[: breaks[-1].start()].rstrip(",") if breaks else ""
    what = phrase.partition(" ")[2]
    is_vague = re.search(r"\w{3}", what) and keywords(what) <= keywords(_VAGUE)
    if is_vague or what.count("`") % 2 or re.match(_NAMES_NO_CHANGE, phrase):
        return ""
    return capitalised(shortened(phrase, _LONGEST_PHRASE))


def requested_change(prompt: str) -> str:
    """Return the change that a prompt orders in its first sentences."""
    for sentence in sentences(prompt[:2000])[:2]:
        order = re.sub(_POLITE_OPENING, "", sentence)
        if is_order(order):
            change = _as_change(order)
            # What follows "that" may only describe the object, as in "Add a test that fails".
            return "" if _points_elsewhere(change.partition(" that ")[0]) else change
    return ""


def plan_title_in(prompt: str) -> str:
    """Return the heading of the plan that a prompt such as "Implement this plan: # ..." holds."""
    match = re.match(r"(?i)[^\n]{0,40}\bplan:?\s+# +(.+)", prompt)
    return match[1] if match else ""


def planned_change(title: str) -> str:
    """Return the change that the title of a plan names."""
    words = re.sub(
        r"(?i)^(?:implementation )?plan\b\W*|\W+(?:implementation )?plan$", "", title.strip()
    ).split()
    if sum(word[0].isupper() for word in words) * 2 > len(words):
        words = ["-".join(map(lowered, word.split("-"))) for word in words]
    phrase = " ".join(words)
    if is_order(phrase):
        return _as_change(capitalised(phrase))
    return _as_change(f"Implement {lowered(phrase)}")


def _present_tense(past: str) -> str:
    """Return "add" for "added", or "" if the word is not the past tense of a change."""
    for verb in (past[:-2], past[:-1], past[:-3], past[:-3] + "y"):
        if past.endswith("ed") and verb in _TYPE_OF_VERB:
            return verb
    return _IRREGULAR_PAST.get(past, "")


def _second_deed(match: re.Match[str]) -> str:
    """A second change takes the same tense. Any other deed is left out, as in "and pushed the branch"."""
    verb = _present_tense(match[1])
    return f" and {verb}{match[2]}" if verb else ""


def _as_order(report: str) -> str:
    """Return "fix the sign" for "I fixed the sign", and "Make X accept tabs" for "X now accepts tabs"."""
    deed = re.match(_DEED, report)
    if deed and (verb := _present_tense(deed[1].lower())):
        return f"{verb} {re.sub(_SECOND_DEED, _second_deed, deed[2])}"
    if now := re.fullmatch(_NEW_BEHAVIOUR, report):
        verb = re.sub(r"(?<=[^aeiou])ies$", "y", now["verb"])
        verb = re.sub(r"(?:(?<=ss|sh|ch)|(?<=[xo]))es$|(?<!s)s$", "", verb)
        return f"Make {lowered(now['what'])}{now['not'] or ''}{verb}{now['rest']}"
    return ""


def reported_change(reply: str) -> str:
    """Return the first change that an agent's reply says it made."""
    for sentence in sentences(reply)[:_SENTENCES_READ]:
        change = _as_change(_as_order(sentence))
        names_only_files = re.fullmatch(r"\w+(?: (?:and|`?\S+[./]\S+))+", change)
        if change and not names_only_files:
            return change
    return ""


def shortened(phrase: str, room: int) -> str:
    """Return `phrase` in at most `room` characters, cut where a clause or else a phrase ends."""
    if len(phrase) <= room:
        return phrase
    for boundary in (_CLAUSE_BREAK, _PHRASE_BREAK):
        for match in reversed(list(re.finditer(boundary, phrase))):
            kept = phrase[: match.start()].rstrip(",")
            is_balanced = kept.count("`") % 2 == 0 and kept.count('"') % 2 == 0
            if room // 3 <= len(kept) <= room and is_balanced:
                return kept
    return clip(phrase, room)


def description_heading_end(template: str) -> int:
    """Return where the heading ends under which a pull request template wants its description, or else 0."""
    heading = re.search(_DESCRIPTION_HEADING, template)
    return heading.end() if heading else 0
