"""What a reply or a Progress block says about a card's Plan: which steps are done, and which is next."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sess.wording.cards import LINKING, LIST_JOINT, is_hedged, names_remainder, sentences

_DONE = r"(?:done|completed?|finished|landed|shipped|committed|merged|implemented)"
_LABEL = r"(?:\d{1,3}[a-z]?|[A-Z])\b(?!\.\d)"
_RANGE = r"(?: ?[-–—] ?| to | through |\.\.)"
_LEADING_LABEL = rf"^(?:[-*+] )?{_LABEL}(?: \([^()]*\))?(?:[.):]| [—–-]) (?!(?i:steps?) )"
_COUNTS = {"both": "2", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}
_COUNT = rf"\d+|{'|'.join(_COUNTS)}"
_EVERY_STEP = (
    rf"\b(?i:(?:all|every|both)(?: of)?(?: the)?(?: (?:{_COUNT}))?(?: plan(?:ned)?)? (?:step|phase)s?)\b"
)
_STEPS = (
    rf"(\b(?i:steps?|phases?) #?{_LABEL}(?:(?:{LIST_JOINT}|{_RANGE})(?:(?i:step|phase) )?{_LABEL})*+(?!/)"
    rf"|{_LEADING_LABEL}|{_EVERY_STEP})"
)
_DONE_AFTER = rf"(?i)(?: (?:of|in) the plan)?[ :|—–-]*+(?:{LINKING} )*+(?:{_DONE}\b(?!-| into)|[✅✓✔])"
_DONE_BEFORE = rf"(?i)(?:[-*+] )?(?:(?:I|we|I['’]ve|also|have|now) )*+(?:{_DONE}|\[x\]|[✅✓✔]):?(?: plan)? "
_DONE_AT_END = rf"(?i)[:—–,-] {_DONE}\.?$"
_REPORT_BREAK = r"; |,? (?:but|while|then) |(?:, | [—–] )(?=(?i:next|remaining)\b)| (?=except (?:for )?step)"
_NEXT_STEP = r"(?i)(?:^(?:[-*+] )?|(?<=[.;] ))next(?: step| action| up)?s?(?::| [—–-])(.*)"


class StepReport(NamedTuple):
    """Whether a step is reported done or open, and the sentence that reports it."""

    done: bool
    sentence: str


def _named_labels(phrase: str, labels: Sequence[str]) -> Sequence[str]:
    """Return those of `labels` that a phrase such as "steps 1, 3–5" or "all three steps" names."""
    if re.match(_EVERY_STEP, phrase):
        counts = {_COUNTS.get(word, word) for word in re.findall(_COUNT, phrase.lower())}
        return labels if counts <= {str(len(labels))} else []
    named = set(re.findall(rf"\b{_LABEL}", phrase))
    for first, last in re.findall(rf"\b({_LABEL}){_RANGE}({_LABEL})", phrase):
        if first in labels and last in labels:
            named.update(labels[labels.index(first) : labels.index(last)])
    # A label with a dot stands for a number that the Plan uses twice, so no report can mean it.
    return [label for label in labels if label in named and "." not in label]


def _is_reported_done(before: str, after: str) -> bool | None:
    """Return what the words around a mention of steps report. A bare mention reports nothing."""
    if is_hedged(before + after) or names_remainder(before + after):
        return False
    if re.search(r"(?i)\b(?:for|of) $|\bgoal\b", before):
        return None  # "The tests for step 2 are done" is not about the step.
    if re.fullmatch(_DONE_BEFORE, before) or re.match(_DONE_AFTER, after) or re.search(_DONE_AT_END, after):
        return True
    return None


def step_reports(text: str, labels: Sequence[str]) -> dict[str, StepReport]:
    """Return the last thing that `text` reports of each of the Plan steps with these labels."""
    reports = {}
    for sentence in sentences(text):
        lowered = sentence.lower()
        if "step" not in lowered and "phase" not in lowered and not re.match(_LEADING_LABEL, sentence):
            continue  # Most sentences end here, which keeps a list of a thousand cards quick.
        # Code and brackets hold a commit or a step's name, unless they hedge.
        bare = re.sub(r" ?`[^`]*`", "", sentence)
        bare = re.sub(r" ?\([^()]*\)", lambda aside: aside[0] if is_hedged(aside[0]) else "", bare)
        for clause in re.split(_REPORT_BREAK, bare):
            before, *pieces = re.split(_STEPS, clause)
            for phrase, after in zip(pieces[::2], pieces[1::2], strict=True):
                done = _is_reported_done(before, after)
                if done is not None:
                    reports.update(dict.fromkeys(_named_labels(phrase, labels), StepReport(done, sentence)))
                before = ""
    return reports


def named_next_step(text: str) -> str | None:
    """Return what follows the last "Next step:" of a Progress block, or None if that is nothing."""
    said = sentences(text)
    for index in reversed(range(len(said))):
        if match := re.search(_NEXT_STEP, said[index]):
            below = "".join(said[index + 1 : index + 2])
            step = match[1].strip() or re.sub(r"^(?:[-*+]|\d+[.)]) ", "", below)
            return None if re.fullmatch(r"(?i)(?:none|nothing(?: left)?|n/a|[-—])?\.?", step) else step
    return None
