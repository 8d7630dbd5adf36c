"""What a prompt is for: new work, or a word on the work so far."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from sess.agents.instructions import is_rule, split_instructions
from sess.base.sentences import find, pattern
from sess.ledger.story.orders import (
    CHANGE_VERBS,
    first_word,
    is_imperative,
    is_manner,
    names_nothing,
    without_filler,
)
from sess.ledger.story.pasted import part_from_output, without_recipe
from sess.ledger.story.prose import bare, is_question, keywords, sentences, title
from sess.ledger.story.reversals import calls_off, is_reversal

Kind = Literal[
    "request",  # Names something to do.
    "question",
    "remark",  # A statement: a bug report, an answer, a correction.
    "assent",
    "praise",  # Confirms that the work is right.
    "refusal",
    "deferral",
    "reversal",
    "aside",  # Only a greeting or a standing instruction.
    "sess",  # Asks for what sess does.
]


_BREAK = r"(?:[\s,.!:;—–🎉🙏🙌-]+|$)"
_YES = (
    r"y|ya|yes+|yeah?|yep|yup|sure(?: thing)?|k|ok(?:ay)?|alright|all right|agreed?|approved?|correct|"
    r"exactly|absolutely|of course|fine|confirm(?:ed)?|please(?: do)?|sounds (?:good|great|right)|"
    r"makes sense|sgtm|why not|(?:good|great) idea|\+1|👍|👌|ja|oui|s[ií]|sim|да|はい|好的?"
)
_GO_ON = (
    r"(?:let'?s )?(?:go(?: ahead| on| for it| with (?:that|it))?|"
    r"do (?:it|that|this|so|both|them(?: all)?|the rest|all(?: of (?:them|it))?)|proceed|"
    r"continue(?: (?:working|(?:from )?where (?:you|we) left off|"
    r"with (?:it|that|the (?:rest|plan|work|next step[^\n]*))))?|carry on|keep going|resume|retry|try again|"
    r"next|finish(?: (?:it|up|the (?:rest|work|job)))?|(?:implement|apply|execute) (?:it|that|this|them|"
    r"the plan))(?=\s*(?:[,.!;]|$|please|now|and |then|thanks|but ))"
)
THANKS = r"thanks?(?: you| a lot)?|thx|ty|cool|danke|merci|gracias|спасибо|谢谢|ありがとう"
APPROVES = (
    r"perfect|lgtm|all good|(?:(?:that|it|this|all) )?looks? (?:good|great|right|fine)(?: to me)?|"
    r"(?:that|it)(?:'s| is) (?:good|great|perfect)"
)
CHECKS_PASS = (
    r"(?:(?:i )?(?:just )?ran (?:it|them|the tests)(?: locally)?(?:[,.:]| and) )?"
    r"(?:all green|(?:all |the )*(?:tests|they|ci) (?:all |are |is )?(?:pass(?:es|ed|ing)?|green))"
    r"(?: now| locally| here| for me)?"
)
CONFIRMS = (
    r"(?:(?:i )?(?:just )?(?:tried|tested|checked) (?:it|that)(?:[,.:]| and) )?"
    r"(?:(?:that|it|this|all|everything) )?(?:work(?:s|ed)(?: now| great| fine)?|(?:fixed|did) it)|"
    r"(?:that|it)(?:'s| is) (?:it|done|fixed|finished|fine|right|working)(?: (?:for )?now)?|"
    r"(?:all )?done(?! for)|good enough|i (?:fixed|did|solved) (?:it|that)(?: myself)?|"
    rf"(?:that|it) did the trick|{CHECKS_PASS}"
)
_PRAISE = rf"{THANKS}|{APPROVES}|{CONFIRMS}|(?:great|nice|good)(?: work| job| catch)?|awesome|excellent"
_CALLS_IT_DONE = (
    r"(?:^|[,.!] )(?P<what>(?!we\b)[^,.!?]{1,60}?)(?:'s| is| are) (?:all |now |already )*"
    r"(?:done|finished|fixed|complete|resolved)(?: now)?\s*(?:[,.!]|$)|"
    r"(?:^|[,.!] | and )(?:it|that|this) works(?: now| fine)?\s*(?:[.!]|$)"
)
_NO = (
    r"no+(?: thanks| thank you| need)?|nope|nah?|n|don'?t(?: bother| do (?:it|that))?|skip(?: it| that|$)|"
    r"i'?m (?:good|fine)|not in this \w+|"
    r"i(?:'ll| will| can) (?:do|handle|take care of) (?:it|that|this)(?: myself)?(?=\W*$)|"
    r"leave it(?: as is)?|(?:i'd )?rather not|not (?:necessary|needed|really)|nein|non|нет|いいえ|不用了?"
)
_LATER = (
    r"\b(?:later|not (?:right )?now|not yet|not today|tomorrow|tmrw|down the (?:road|line)|"
    r"next (?:week|time|sprint|session)|"
    r"(?:another|a (?:separate|later|follow-?up)) (?:time|day|pr|session|ticket)|follow-?up pr|hold off|"
    r"postpone|defer|park (?:it|that|this)|on hold|can wait|"
    r"(?:only |not |wait |maybe |do (?:it|that) |^)(?:after|once|until) \w)"
)
SOMEDAY = r"\b(?:at some point|eventually|some ?day)\b"
_WISHES_SOMEDAY = rf"^(?:we|i) .*{SOMEDAY}(?!.*\bbut\b)"
JOTS_DOWN = r"(?:to-?do|note to self): +"
_PUTS_OFF = (
    r"(?:actually,? )?(?:let'?s |we can |we'll |i'll |maybe )?"
    r"(?:do|leave|save|handle|skip|park|defer|postpone|hold|put|come back to|revisit|after|once)\b"
)
_SESS = (
    r"^/?sess[ :-]|^/(?:session[-:])?(?:status|hand-?over|close|resume|list|needs)\b|"
    r"^(?:run|use|call|do|try|execute) (?:a |the )?`?sess\b|"
    r"^(?:close|park|end|wrap up|hand (?:over|off)) (?:out |down )?(?:the|this|our|my) session\b|"
    r"^(?:write|do|make|create|prepare|generate|save|give me) (?:me )?(?:a|the) hand-?(?:over|off)(?:$|"
    r"[ .,!])|"
    r"^(?:(?:we should|time to|we'll|we'?re done(?: here)?,?) )?(?:wrap (?:it |this |things )?up|"
    r"hand (?:it |this )?over|"
    r"close(?: it)?(?: out)?|(?:session )?status|save (?:our|the|my) progress|"
    r"(?:pick (?:this|it) up|(?:continue|finish|resume)(?: this| it)?) (?:later|tomorrow)|"
    r"call it a day)(?: (?:for (?:today|now)|here|now|please))*\W*$"
)
_ASKS = (
    r"(?:what|why|how|where|when|which|who|whats|is|are|was|were|does|did|should|has|"
    r"(?:do|have|can|could|would|will) (?:i|we|you|they|it|this|that|the)|tell me|remind me)\b"
)
_ASKS_WHY = r"(?:can|could|would) (?:you|u) (?:please )?explain"
_DOUBT = r"\b(?:but|not|no|none|nothing|still|if|when|once|until|except|though|think|said|says?)\b|n't"
_REJECTS = (
    r"^(?:(?:no|nope|hmm+)\W+)?(?:(?:it|that|this|the fix)(?:['’]?s| is)? )?"
    r"(?:(?:i'?m |i )?still (?:broken|fail\w*|wrong|crash\w*|happen\w*|not?|does\w*|get\w*|see\w*|there|"
    r"red)|wrong|"
    r"(?:looks |exactly )?(?:the )?same (?:error|problem|issue|thing|result)|nothing (?:changed|happen\w+)|"
    r"no (?:change|difference|luck|dice)(?=\W*$)|(?:even )?worse|not what i (?:asked|wanted|meant)|"
    r"(?:(?:did|does|is)(?: not|n['’]?t)|not) (?:work\w*|fix\w*|help))\b|"
    r"^(?:\w+[,.!] )?(?:(?:that|it|this|you) (?:just )?broke\b|"
    r"(?:(?:it|that) )?works\b[^.?]{0,40}\bbut (?:not|fails|breaks|crashes)\b|"
    r"(?:but |and )?now (?:the|it|i|my|nothing|everything)\b[^.?]{0,50}"
    r"\b(?:broken|blank|fails|failing|crashes|(?:does|wo)n['’]?t (?:work|load|start|build|compile))"
    r"(?: (?:in|on) \w+)?\W*$)"
)
_ADJUSTS = (
    r"(?P<plainly>no(?:pe)?[,.]|no (?:the|that|not)\b|wrong (?:file|one|place)|(?:no )?i (?:meant|said))|"
    r"(?:not|(?:the )?other|too|more|less|a (?:bit|little)|slightly)(?: \S+){1,3}$|"
    r"(?:even )?(?:bigg|small|larg|dark|light|wid|narrow|short|long|high|low|fast|slow|bold)er\b"
)
_HANDS_OVER_A_PASTE = r"[,;] (?:here(?:'s| is| are)|see) [\w ]{1,30}:$"
_MOST_SENTENCES = 12
_SMALL_TALK = r"(?:hi|hello|hey|good morning|exit|quit|bye|clear|wait|stop|hm+|ping|test)\W*$"


class Intent(NamedTuple):
    kind: Kind
    text: str = ""  # A title for what it asks or says.
    rest: "Intent | None" = None  # What follows an assent, a refusal or a reversal.
    orders: tuple[str, ...] = ()  # Each thing that a request names, where it names several.


def is_put_off(sentence: str) -> bool:
    """Like "not now" or "we'll do the docs later"; unlike "delete the file after the upload"."""
    head = pattern(r"[,;.](?:\s+|$)").split(sentence, maxsplit=1)[0]
    if "?" in sentence or "later:" in sentence or not find(_LATER, head):
        return False
    return (
        bool(pattern(_PUTS_OFF).match(head))
        or len(head.split()) < 4
        or head.endswith(("later", "wait", "road"))
        or " can wait " in head
    )


def called_done(prompt: str) -> str | None:
    """What the person says is done: "the docs" for "the docs are done", and no text for "it works"."""
    match = find(_CALLS_IT_DONE, prompt) if len(prompt) < 200 else None
    if match is None or find(_DOUBT, prompt) or is_imperative(match["what"] or ""):
        return None
    return match["what"] if keywords(match["what"] or "") - keywords("everything work") else ""


def is_rejection(prompt: str) -> bool:
    """Like "still broken" or "great, now the page is blank"."""
    return bool(find(_REJECTS, prompt[:80]))


def is_adjustment(prompt: str, files_before: Collection[str], files: Collection[str]) -> bool:
    """Like "no, the other button" or "darker": it means nothing apart from the request before it."""
    match = files_before and files and len(prompt) < 80 and pattern(_ADJUSTS).match(prompt)
    return bool(match and (match["plainly"] or not set(files).isdisjoint(files_before)))


def _plan_title(prompt: str) -> str | None:
    if not pattern(r"\s*(?:please )?(?:implement|execute) (?:the following|this) plan").match(prompt):
        return None
    heading = next((bare(line) for line in prompt.split("\n")[1:] if line.strip()), "")
    return title("Implement the plan: " + pattern(r"^plan\s*[:—-]\s*").sub("", heading))


def _is_order(sentence: str) -> bool:
    """In "the login is broken, fix it" the order comes last."""
    tail = without_filler(pattern(r"^.*(?:[,;:] | - )").sub("", sentence))
    is_late = first_word(tail) in (*CHANGE_VERBS, "make") or sentence.endswith(f" first: {tail}")
    return is_imperative(sentence) or (is_late and not is_question(sentence) and is_imperative(tail))


def _repeats(order: str, earlier: str) -> bool:
    return order.lower().partition(",")[0] == earlier.lower().partition(",")[0]


def _request(parts: Sequence[str], found: Sequence[int], error: str) -> Intent:
    what = [n for n in found if not (is_manner(parts[n]) or is_rule(parts[n]))] or found[:1]
    orders = [without_filler(parts[n]).removesuffix("?").removesuffix(" please") for n in what]
    orders = [split_instructions(each).rest or each for each in orders]  # A question kept its rule.
    orders = [each for n, each in enumerate(orders) if not any(_repeats(each, one) for one in orders[:n])]
    if len(orders) == 1 and (error or parts[1:]) and names_nothing(orders[0]):
        neighbour = parts[what[0] - 1 if what[0] else 1] if parts[1:] else error
        orders = [f"{orders[0].rstrip('.:!')}: {pattern(_HANDS_OVER_A_PASTE).sub('', neighbour)}"]
    return Intent("request", title(orders[0]), orders=tuple(map(title, orders)) if orders[1:] else ())


def _gist(words: str, parts: Sequence[str]) -> str:
    """A short first sentence only introduces the next one, or a list."""
    if len(parts[0]) >= 20:
        return title(without_filler(parts[0]))
    is_list = parts[2:] and pattern(r"[^\n]*\n+(?:[-*•]|1[.)]) ").match(words)
    return title("; ".join(parts[1:]) if is_list else without_filler(" ".join(parts[:2])))


def _with_list_on_lines(words: str) -> str:
    """For "1. bump it 2. tag it", typed in one line."""
    is_inline = "2" in words and find(r"(?<!\S)1[.)] [^\n]{3,300} 2[.)] \w", words[:1500])
    return pattern(r" (?=[1-9][.)] \w)").sub("\n", words) if is_inline else words


def _substance(prompt: str) -> Intent:
    """For a prompt that does not begin with a reaction."""
    words, error = part_from_output(without_recipe(prompt))
    words = _with_list_on_lines(words)
    parts = sentences(pattern(r"\[image #\d+\] *").sub("", split_instructions(words).rest[:1500]))
    if error and not parts:
        return Intent("remark", title(error))
    if not parts or (len(parts) == 1 and pattern(_SMALL_TALK).match(parts[0])):
        return Intent("aside")
    if find(_SESS, without_filler(" ".join(parts))):
        return Intent("sess")
    found = [
        n
        for n, part in enumerate(parts[:_MOST_SENTENCES])
        if _is_order(part) and not find(SOMEDAY if parts[1:] else _WISHES_SOMEDAY, part)
        if not (n and pattern(JOTS_DOWN).match(part))
        if not (n and (is_put_off(part) or find(_SESS, without_filler(part))))
    ]
    asks = (
        pattern(_ASKS).match(without_filler(parts[0]))
        or pattern(_ASKS_WHY).match(parts[0])
        or is_question(parts[0])
    )
    only_to_answer = ("explain", "read", "check", "look") if found[:1] != [0] else ("explain",)
    if found and not (asks and first_word(without_filler(parts[found[0]])) in only_to_answer):
        return _request(parts, found, error)
    text = _gist(words, parts)
    if error and len(text) < 40:
        text = title(f"{text}: {error}")
    if asks or is_question(parts[-1]):
        return Intent("question", text)
    return Intent("remark" if called_done(prompt) is None else "praise", text)


def _after(reaction: str, prompt: str) -> str | None:
    """What follows the opening `reaction` words, if the prompt has any."""
    match = pattern(rf"(?:(?:{reaction}){_BREAK})+").match(prompt)
    if match is None:
        return None
    rest = prompt[match.end() :]
    # "No tests are run" and "Good morning" only look like reactions.
    unpunctuated = rest and match[0].endswith(" ") and match[0].rstrip()[-1].isalnum()
    is_plain = match[0].lower().startswith(("yes", "yeah", "yep", "ok", "sure", "thanks", "nah", "nope"))
    return None if unpunctuated and not (is_plain or is_imperative(rest)) else rest


def _reaction(kind: Kind, text: str, rest: str) -> Intent:
    following = _substance(rest) if rest.strip() else None
    return Intent(kind, title(text), None if following and following.kind == "aside" else following)


def _reversal(prompt: str) -> Intent | None:
    if not is_reversal(prompt):
        return None
    clauses = [
        each for each in pattern(r"[,;.!—](?:\s+|$)|\n| - | and ").split(prompt[:1500]) if each.strip()
    ]
    start = next(
        (
            n
            for n, each in enumerate(clauses)
            if " " in without_filler(each) and is_imperative(each) and not calls_off(f"no, {each}")
        ),
        len(clauses),
    )
    return _reaction(
        "reversal",
        " ".join(sentences(prompt)[:2]),
        prompt[prompt.find(clauses[start]) :] if clauses[start:] else "",
    )


def _agreement(prompt: str, rest: str) -> Intent:
    """For a prompt that opens with a yes, an "ok" or praise, which `rest` follows."""
    said = prompt[: len(prompt) - len(rest)]
    if is_rejection(prompt):
        return _substance(prompt)
    says_yes = pattern(r"(?:y|yes+|yeah|yep|sure|approved?)\b").match(said) and not find(CONFIRMS, said)
    if says_yes or find(rf"\b(?:{_GO_ON})", said):
        return _reaction("assent", said, rest)
    if find(rf"\b(?:{_PRAISE})\b(?! idea)", said):
        return _reaction("praise", said, rest)
    if pattern(rf"(?:{_NO})\W*").fullmatch(rest):
        return Intent("refusal", title(rest))
    return _substance(rest) if rest else Intent("assent")


def read_intent(prompt: str) -> Intent:
    prompt = prompt.strip().replace("’", "'")
    if plan := _plan_title(prompt):
        return Intent("request", plan)
    if find(_SESS, without_filler(prompt[:600])):
        return Intent("sess")
    if prompt.startswith("/") and pattern(r"/[\w:.-]+(?:\s|$)").match(prompt):
        name, _, arguments = " ".join(prompt.split()).partition(" ")
        spelled_out = _substance(arguments) if arguments.count(" ") > 3 else None
        return spelled_out or Intent("request", title(f"Run {name} {arguments}"))
    opening = pattern(rf"^(?:(?:{_YES}|{_NO}){_BREAK})*").sub("", prompt[:200])
    opening = opening.removeprefix("but ")
    if len(prompt) < 160 and is_put_off(opening):
        tail = "".join(pattern(r"[,;.](?:\s+|$)").split(opening, maxsplit=1)[1:])
        return _reaction("deferral", opening, tail if is_imperative(tail) and first_word(tail) != "i" else "")
    if reversal := _reversal(prompt):
        return reversal
    if (rest := _after(f"{_GO_ON}|{_YES}|{_PRAISE}|now|then", prompt)) is not None:
        return _agreement(prompt, rest)
    if (rest := _after(f"{_NO}|thanks", prompt)) is not None:
        if find(r"\bdon'?t $", prompt[: len(prompt) - len(rest)]):  # The clause is what not to do.
            rest = "".join(pattern(r"[.;!]\s+|\n|, (?=just |only |but |instead)").split(rest, maxsplit=1)[1:])
        return _reaction("refusal", " ".join(sentences(prompt)[:2]), rest)
    return _substance(prompt)
