"""The person's standing instructions in a prompt, which are kept word for word."""

from functools import lru_cache
from typing import NamedTuple

from sess.agents.digest import Rule
from sess.base.sentences import find, pattern, split_sentences, without_code

_LONGEST = 400
_NEVER_ELSEWHERE = (
    "niemals",
    "jamais",
    "nunca",
    "jamás",
    "никогда",
    "不要",
    "禁止",
    "始终",
    "ないで",
    "절대",
)
# Every pattern below needs one of these, so that most prompts compile none of them.
_CUES = ("never", "always", "n't", "n’t", "dont", "not", "avoid", "only", "now on", "forward", "keep", "must",
         "remember", "no ", "alone", "rule", "important", "stick", "without", "prefer", "before", "whenever",
         "every", "each", "untouched", "stay", "off", "stop", "should", "future", "rest of", "constraint",
         "convention", "frozen", "under ", "here on", "w/o", "leaving", *_NEVER_ELSEWHERE)  # fmt: skip

_FORBIDS = (
    r"(?:(?:never|always)(?! ?mind| (?:seen|heard|had|got|worked|the|\w+[^\Wsua]s)\b)|"
    r"(?:do not|don't|don’t|dont)(?! (?:know|think|worry|understand|see|get|bother|care|mind|have|need|you|"
    r"we|like|remember|forget|really|even|do (?:it|that))\b)|under no circumstances,?|avoid|"
    r"(?:try|be careful|take care) not to) \S"
)
_RULE = (
    rf"{_FORBIDS}|from (?:now|here) on|going forward|in (?:the )?future|for the rest of|as a rule|"
    r"(?:whenever|every time|each time) you|(?:before|after) (?:every|each|any)\b|"
    r"(?:make|be) sure (?:to |you |that you )?(?:never|always|not|don)|"
    r"only (?:ever |use|touch|edit|change|modify|work)|use only|stick (?:to|with)|hands off|"
    r"stay (?:out of|away from|on|within)|(?:i )?prefer \S+(?: \S+){0,3} (?:over|to)|"
    r"(?:you|we) (?:must|should|can|may) ?(?:not|never|always|n['’]t)|you(?:['’]re| are) not allowed|"
    r"(?:we|you) (?:never|always) (?:use|commit|push)|i (?:don['’]?t|do not|never) want (?:you to|to|any)|"
    r"(?:ask|check with)(?: me)?(?: first)? before|"
    r"no (?:new|more(?! errors| failures)|extra|force|breaking|emojis?|comments|"
    r"(?:commits?|pushes|edits|(?:code )?changes)(?= until| yet| please| without|\W*$)|"
    r"\w+ing (?:to|on|of))\b|"
    r"leave \S+(?: \S+){0,4} (?:alone|untouched)|keep \S+(?: \S+){0,5} (?:unchanged|as (?:it )?is|"
    r"compatible|stable|intact|the same|under|out of|short|small|minimal)|"
    r"\S+(?: \S+){0,4} (?:must (?:not|never|always|stay|remain)|(?:is|are) (?:off[ -]limits|not to be))"
)
# These may also be the request itself, or the answer to a question, so they stay in the prompt.
_ALSO_OPENS_A_RULE = (
    r"(?:(?:and|also|oh|please|btw),? )*+(?:"
    r"(?:remember(?! to| when| how)|(?:one )?rule|important(?!\W+(?:fix|add|the)\b))\b[^?]{8}|"
    r"i prefer (?!the\b|option)\w+ \w|"
    r"keep (?:the )?(?:existing|current|public) \w|stop \w+ing (?!the\b|it\b)|"
    r"(?:we )?use \S+(?: \S+){0,3}?,? (?:and )?(?:not|never) |"
    r"(?:all|every|each|everything|new|commit|code|comments)\b[^:]{0,50}? (?:must|should)\b|you must\b)"
)
_ALSO_A_RULE = (
    r"\bshould (?:always|never)\b|\b(?:before e|after e)(?:very|ach) (?:commit|change|edit|push|step)|"
    r"^(?:commit|push|test) after e(?:very|ach) |"
    r"\bwithout (?:asking|checking with|my )|\b(?:from (?:now|here) on|going forward)(?:\W*$|,)|"
    r", only (?:in|under|inside) \S+\W*$|"
    r"^(?:make|be) sure (?:to|you) .{1,80} before (?:you )?(?:commit|push)|^read[ -]only\b|"
    r"\bplease stop \w+ing (?!the\b|it\b)|, ever\W*$|, always\W*$|"
    rf"{'|'.join(_NEVER_ELSEWHERE)}"
)
# "Fix X without touching Y" is kept whole, since the limit means little apart from its order.
_LIMIT = (
    r"\b(?:without (?:ever )?(?:touch|chang|modify|edit|alter|break|add|us|remov|delet|renam|introduc|"
    r"rewrit|install|upgrad|bump|committ|push|affect|pull)ing (?!anything\W*$)|"
    r"without (?:any )?(?:new|changes to) |"
    r"w/o (?:touch|chang|break)ing |(?:while |but |, )(?:keeping|leaving) \S+(?: \S+){0,4} "
    r"(?:alone|untouched|unchanged|intact|as (?:it )?is|the same))"
)
_REPORTS = (
    r"(?:it|this|that|the|my|our|they|he|she|there|when|if|even|how|why|what|is|does|did|do|"
    r"(?:i|we)(?!(?:['’]d| would)? (?:want|need|like|should|have to)\b)|\w+(?<![sua])s|\w+(?<!e)ed)\b"
)
_LEAD_IN = (
    r"(?:(?:ok(?:ay)?|and|but|also|oh|please|pls|btw|just|remember(?: to)?|important|note|rule|reminder|"
    r"one (?:more )?(?:rule|thing)|whatever you do|next time|by the way|"
    r"(?:in|for) this (?:repo|project|session|task))[\s,:!—-]+)*"
)
_OPENS_A_RULE = rf"{_LEAD_IN}(?:{_RULE})"
_RULE_CLAUSE = rf"(?:please )?(?:{_FORBIDS}|from now on|leave \S+(?: \S+){{0,4}} (?:alone|untouched))"
_JOINT = rf"(?:[,;:—(] ?| - | )(?:(?:but|and|just) |(?<=[,;:—(-] )|(?<=[(—]))(?={_RULE_CLAUSE})"
# "Can you always run ruff?" and "Why is it slow, and don't touch the lockfile, ok?"
_ASKED_RULE = (
    rf"^{_LEAD_IN}(?:can|could|would|will) (?:you|u) (?:please )?"
    r"((?:never|always|not(?! (?:just|see|tell|find)\b)|avoid) .+?)(?:, (?:and|then) .*|,? please)?\?$|"
    rf"(?:[,;] (?:and |but )?| but )(?:please )?((?={_FORBIDS})"
    r"(?!always|avoid|never(?! \w+(?<!ing) (?:the|my|any)\b))"
    r"(?!do\S* (?:not )?(?:they|i|these|those|the)\b).+?)(?:,? (?:ok(?:ay)?|please))?\?$"
)
_BULLET = r"\s*(?:[-*•]|\d{1,2}[.)]) +"
_HEADING = (
    r"[#*\s]*(?:(?:a few|some|my|the|ground|house|standing|hard|important) )*(?:rules|constraints|"
    r"conventions)[:*\s]*$"
)
_LIFTS = (
    r"\b(?:you (?:can|may)(?! ?not|['’]t| never)|(?<!not )(?<!n't )(?<!never )(?:ok(?:ay)?|fine) to|"
    r"feel free to|you (?:don['’]?t|do not|no longer) (?:need|have) to|"
    r"forget what i said about)\b"
)


class Split(NamedTuple):
    instructions: tuple[str, ...]
    rest: str


def _limited_order(sentence: str) -> str | None:
    """In "it crashes without changing the config" the same words report a fault."""
    limit = find(_LIMIT, sentence)
    if limit is None:
        return None
    clause = pattern(r"[,;:] | - ").split(sentence[: limit.start()].rstrip(", "))[-1]
    return None if pattern(rf"{_LEAD_IN}(?:{_REPORTS})").match(clause) else sentence


def _split_sentence(sentence: str) -> tuple[str | None, str]:
    if len(sentence) > _LONGEST:
        return None, sentence
    if sentence.endswith(("?", "？")):
        asked = find(_ASKED_RULE, sentence)
        return asked[1] or asked[2] if asked else _limited_order(sentence), sentence
    if pattern(_OPENS_A_RULE).match(sentence.replace("*", "")):
        return sentence, ""
    joint = find(_RULE_CLAUSE, sentence) and pattern(_JOINT).search(sentence)
    # In "the tests hang and never finish" the clause describes; it commands only after a comma or a "but".
    if joint and (
        joint[0] != " and " or not pattern(r"never|always(?! run| use)").match(sentence, joint.end())
    ):
        clause = sentence[joint.end() :]
        return clause.rstrip(").") if "(" in joint[0] else clause, sentence[: joint.start()] + "."
    is_also_one = pattern(_ALSO_OPENS_A_RULE).match(sentence) or find(_ALSO_A_RULE, sentence)
    return sentence if is_also_one else _limited_order(sentence), sentence


@lru_cache(maxsize=64)
def split_instructions(prompt: str) -> Split:
    if not any(map(prompt.lower().__contains__, _CUES)):
        return Split((), prompt)
    found: list[str] = []
    rest, under_heading = [], False
    for line in without_code(prompt).split("\n"):
        bullet = pattern(_BULLET).match(line)
        text = line[bullet.end() if bullet else 0 :].strip()
        if bullet and under_heading:
            found.append(text[:_LONGEST])
        elif text and not (under_heading := not bullet and bool(pattern(_HEADING).match(text[:80]))):
            pieces = [_split_sentence(sentence) for sentence in split_sentences(text)]
            found += [instruction for instruction, _ in pieces if instruction]
            if remainder := " ".join(each for _, each in pieces if each):
                rest.append(f"- {remainder}" if bullet else remainder)
    return Split(tuple(filter(None, found)), "\n".join(rest))


def is_rule(order: str) -> bool:
    """Whether an order only lays down a rule, as opposed to naming work within a limit."""
    return bool(split_instructions(order).instructions) and not find(_LIMIT, order)


def gist_of(instruction: str) -> str:
    """The part that a later "you can" has to name in order to lift it."""
    limit = find(_LIMIT, instruction)
    return instruction[limit.start() :] if limit else instruction


def rules_in(prompt: str) -> list[Rule]:
    """What it lifts, and then what it lays down."""
    lift = find(_LIFTS, prompt)
    lifted = [Rule(split_sentences(prompt[lift.start() :][:_LONGEST])[0], lifts=True)] if lift else []
    return [*lifted, *map(Rule, split_instructions(prompt).instructions)]
