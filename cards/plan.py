"""A card's latest Plan, and how far its Progress blocks say that it has come."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.text import one_line, unmarkdown
from sess.cards.markup import unquoted_lines
from sess.cards.model import Block, Card, Step
from sess.cards.plain import ends_plainly, is_plain_account
from sess.cards.wording import DONE, LINKING, is_hedged, names_remainder, sentences

_NUMBERED = r"(?:#{3,6} )?(?:\*\*)?\(?(\d{1,3}[a-z]?)(?:[.)](?:\*\*)?(?:\s+|(?=[^\W\d_]))|:\s+)(.*)"
_NAMED = r"(?:[-*+] |#{3,6} )?(?:\*\*)?(?i:step|phase) (\d{1,3}[a-z]?|[A-Z])\b(.*)"
_LETTERED = r"(?:[-*+] )?(?:\*\*([A-Z])\b(?=\*\*|[.):]| [—–-])|([A-Z])[.)] )(.*)"
_BULLET = r"[-*+]\s+(.*)"
_CHECKBOX = r"\[([ xX])\]\s*"

_LABEL = r"(?:\d{1,3}[a-z]?|[A-Z])\b(?!\.\d)"
_JOINT = r"(?:,? (?:and|&|\+) |, ?| ?[-–—/] ?| to | through | thru |\.\.)"
_STEPS = rf"\b(?i:steps?|phases?) #?({_LABEL}(?:{_JOINT}(?:(?i:step|phase) )?{_LABEL})*+)"
_LEADING_LABEL = rf"^(?:[-*+] )?({_LABEL})(?:[.):]| [—–-]) "
_EVERY_STEP = (
    r"(?i)\b(?:(?:all|both|every)(?: of)?(?: the)?"
    r"(?: (?P<count>\d{1,3}|two|three|four|five|six|seven|eight|nine|ten))?"
    r"(?: plan(?:ned)?)? (?:steps?|phases?)(?: (?:of|in) the plan)?|^(?:the )?(?:whole |entire )?plan)"
    rf":?(?: {LINKING})* (?:{DONE})\b"
)
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DONE_AFTER = rf"(?i)(?: of the plan)?[ :|—–-]*+(?:{LINKING} )*+(?:(?:{DONE})\b(?!-| into (?:one|$))|[✅✓✔])"
_DONE_BEFORE = rf"(?i)^(?:[-*+] )?(?:(?:I|we|also|have|now) )*+(?:{DONE}|\[x\]|[✅✓✔]):?(?: plan)? $"
# "The tests for step 2 are done" is not about the step.
_OWNED = r"(?i)(?<!all )(?<!both )\b(?:for|of) $|\b(?:goal|aim|target)\b"
_DONE_AT_END = rf"(?i)[:—–,-] (?:{DONE})\.?$"
_CLAUSE_BREAK = r"; |,? (?:but|while|then) |(?:, | [—–] )(?=(?i:next|remaining)\b)"
_REPORT_LABEL = r"(?i)^(?:status|update|progress|summary|results?|today)$"
_NEXT = r"(?i)(?:^(?:[-*+] )?|(?<=[.;] ))\**+next(?: step| action| up)?s?\**+(?::| [—–-])\**+(.*)"


class Report(NamedTuple):
    """What one sentence of a Progress block says of one step."""

    label: str
    done: bool
    sentence: str


def _labelled_step(line: str) -> tuple[str, str] | None:
    for pattern in (_NUMBERED, _NAMED, _LETTERED):
        if match := re.match(pattern, line):
            return next(filter(None, match.groups())), match[match.re.groups].lstrip("*").lstrip(" .):—–-")
    return None


def _entries(body: str) -> list[tuple[str, list[str]]]:
    """The outermost list entries, each with its label (empty for a bullet) and its wrapped lines."""
    entries: list[tuple[str, list[str]]] = []
    margin, is_wrapping = None, False
    for line in unquoted_lines(body):
        bare = line.lstrip()
        indent = len(line.expandtabs(4)) - len(bare.expandtabs(4))
        bullet = re.match(_BULLET, bare)
        entry = _labelled_step(bare) or (("", bullet[1]) if bullet else None)
        if entry and (margin is None or indent < margin + 2):
            entries.append((entry[0], [entry[1]]))
            margin, is_wrapping = indent, True
        elif is_wrapping and bare and not entry and not bare.startswith("#"):
            entries[-1][1].append(bare)
        else:
            is_wrapping = False
    return entries


def _step_text(written: str) -> str:
    return one_line(unmarkdown(written.replace("**", "")))


def _written_steps(plan: Block) -> list[Step]:
    entries = _entries(plan.body)
    entries = [entry for entry in entries if entry[0]] or entries
    # Markdown numbers a list of `1.` entries by itself.
    by_position = len({label for label, _ in entries}) == 1 and entries[0][0] in ("", "1")
    steps, seen = [], dict[str, int]()
    for position, (written, lines) in enumerate(entries, 1):
        label = str(position) if by_position else written
        seen[label] = seen.get(label, 0) + 1
        text = " ".join(lines)
        box = re.match(_CHECKBOX, text)
        text = _step_text(text[box.end() if box else 0 :])
        # A label used twice gets one that no report can name: "step 2" would be ambiguous.
        unique = label if seen[label] == 1 else f"{label}.{seen[label]}"
        steps.append(Step(unique, text, bool(box and box[1] != " ")))
    return steps


def _listed(listing: str, labels: Sequence[str]) -> list[str]:
    """Those of `labels` that a list such as `1, 3–5` names."""
    named = set(re.findall(rf"\b{_LABEL}", listing))
    for first, last in re.findall(
        rf"\b({_LABEL})(?: ?[-–—] ?| to | through | thru |\.\.)({_LABEL})", listing
    ):
        if first in labels and last in labels:
            named.update(
                label for label in labels[labels.index(first) : labels.index(last)] if "." not in label
            )
    return [label for label in labels if label in named]


def _covers_all(clause: str, labels: Sequence[str]) -> bool:
    clause = re.sub(rf"(?i)^({DONE}) (all .{{0,12}}steps)\.?$", r"\2 \1", clause)
    match = re.search(_EVERY_STEP, clause)
    if not match or is_hedged(clause) or re.search(_OWNED, clause[: match.start()]):
        return False
    stated = (match["count"] or ("two" if match[0].lower().startswith("both") else str(len(labels)))).lower()
    return len(labels) == (int(stated) if stated.isdecimal() else _COUNTS.index(stated) + 2)


def _claims(clause: str, labels: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The steps that a clause calls done, and those that it calls open. A bare mention is neither."""
    if _covers_all(clause, labels):
        yield from ((label, True) for label in labels)
    found = list(re.finditer(_STEPS, clause)) or list(re.finditer(_LEADING_LABEL, clause))
    for match, following in zip(found, [*found[1:], None], strict=False):
        before = clause[: match.start()] if match is found[0] else ""
        after = clause[match.end() : following.start() if following else None]
        verb = not re.search(_OWNED, before) and re.match(_DONE_AFTER, after)
        is_open = is_hedged(before + after) or names_remainder(before + after)
        if verb or re.search(_DONE_BEFORE, before) or re.search(_DONE_AT_END, after) or is_open:
            yield from ((label, not is_open) for label in _listed(match[1], labels))


def _without_asides(sentence: str) -> str:
    """Drops emphasis, code, and brackets that only hold a commit or a step's name."""
    text = re.sub(r"`[^`]*`|\*\*|__", "", sentence)
    text = re.sub(r"(?i)\bstep \d+ ?/ ?\d+", "a step", text)  # "Step 2/3" counts, and lists nothing.
    text = re.sub(r"\([^()]*\)", lambda aside: aside[0] if is_hedged(aside[0]) else "", text)
    return " ".join(text.split()).replace(" ,", ",")


def steps_called_done(sentence: str, labels: Sequence[str]) -> list[str]:
    clauses = re.split(_CLAUSE_BREAK, _without_asides(sentence))
    return [label for clause in clauses for label, done in _claims(clause, labels) if done]


def _is_step_name(after: str, plan: Block) -> bool:
    """A label in the Plan's own words names the step, and limits nothing."""
    label = re.match(r"(?:: | \(| [—–-] )([^()]*)\)?(.*)", after)
    if not label or not ends_plainly(label[2]):
        return False
    words = re.findall(r"\b(?!the\b|and\b)\w{3}", label[1])
    return bool(words) and all(re.search(rf"(?i)\b{word}", plan.body) for word in words)


def is_plain_report(sentence: str, plan: Block) -> bool:
    """Whether a sentence that calls steps done says no more than that, or than what they were."""
    first, *others = re.split(rf"(?i)\b(?=(?:steps?|phases?) #?{_LABEL})", re.sub(r"[`*]", "", sentence))
    for report in (first, *others):
        verb = re.search(rf"(?i)\b(?:{DONE})\b", report)
        after = re.sub(r"[,;]? (?:and )?$", "", report[verb.end() :]) if verb else ""
        is_object = re.match(r"(?i):? all .{0,12}steps\W*$", after)
        if not (is_object or ends_plainly(after) or _is_step_name(after, plan)):
            return False
    # "Backend: steps 1-3 done" limits them as "(backend)" would.
    if (lead := re.fullmatch(r"\W*([^\W\d].*)[:,] ", first)) and not re.search(_REPORT_LABEL, lead[1]):
        return is_plain_account(lead[1])
    return not re.search(r"(?i)\b(?:says?|said|thinks?|according)\b", first)


def progress_after_plan(card: Card) -> list[Block]:
    plan = card.latest("plan")
    return [block for block in card.blocks if plan and block.kind == "progress" and block.line > plan.line]


def reports(card: Card, labels: Sequence[str]) -> dict[str, Report]:
    """The last word on each step. Progress blocks are deltas, so every one since the Plan counts."""
    latest = {}
    for block in progress_after_plan(card):
        for sentence in sentences(f"{block.heading}\n\n{block.body}"):
            for clause in re.split(_CLAUSE_BREAK, _without_asides(sentence)):
                latest.update(
                    {label: Report(label, done, sentence) for label, done in _claims(clause, labels)}
                )
    return {label: latest[label] for label in labels if label in latest}


def plan_steps(card: Card) -> list[Step]:
    plan = card.latest("plan")
    steps = _written_steps(plan) if plan else []
    said = reports(card, [step.label for step in steps])
    return [step._replace(done=said[step.label].done) if step.label in said else step for step in steps]


def unlisted_step(plan: Block, progress: Block, labels: Sequence[str]) -> str | None:
    """A step that the Plan or its Progress seems to have, and that was not read as one of `labels`."""
    written = "\n".join(unquoted_lines(plan.body))
    numbers = re.findall(r"(?<!\S)\(?(\d{1,2})[.)] ", written)
    numbers += re.findall(r"(?i)\bstep (\d{1,3})\b", progress.body)
    following = str(len(labels) + 1)
    if following in numbers and following not in labels:
        return f"step {following}"
    boxes = re.findall(r"(?m)^\s*[-*+] \[ \] +(.+)", written)
    texts = [step.text for step in _written_steps(plan)]
    return next((box for box in boxes if not any(text.startswith(_step_text(box)) for text in texts)), None)


def next_step(card: Card) -> str | None:
    """What the latest Progress names as next, unless a newer Plan has taken over."""
    progress = card.latest("progress")
    if not progress or (card.latest("plan") and not progress_after_plan(card)):
        return None
    lines = [line.strip() for line in unquoted_lines(progress.body) if line.strip()]
    for index in reversed(range(len(lines))):
        if match := re.search(_NEXT, lines[index]):
            below = "".join(lines[index + 1 : index + 2]).removeprefix("- ")
            return _spelled_out(card, one_line(unmarkdown(match[1].strip() or below)))
    return None


def _spelled_out(card: Card, text: str) -> str | None:
    if re.fullmatch(r"(?i)(?:none|nothing(?: left)?|n/a|[-—])?\.?", text):
        return None
    named = re.fullmatch(rf"(?i:step |phase )?({_LABEL})\.?", text)
    return next((step.text for step in plan_steps(card) if named and step.label == named[1]), text)
