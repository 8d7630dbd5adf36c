"""The opener: a few sentences for the person to paste at the start of the next session."""

import re

from sess.base.text import clip, code
from sess.ledger.summary import Summary
from sess.wording.phrases import as_sentence, lowered
from sess.wording.sentences import split_sentences


def _clause(text: str, limit: int) -> str:
    """Return the start of `text`, with nothing that would end the sentence that it is put into."""
    joined = "; ".join(map(lowered, re.split(r"(?<=\D)[.!?]+ ", clip(text, limit))))
    return re.sub(r"[.!?]+(?=[\s)\"]|$)", "", joined)


def without_repeats(summary: Summary, first_item: str) -> str:
    """Return the next action for a reader who has the open items and the last reply in front of them.

    It points at an item in place of quoting it. `first_item` is what the first one is called.
    """
    action = re.sub(r' The (?:last )?reply ended: ".*', "", summary.next_action)
    for number, item in enumerate(summary.open_items, 1):
        name = first_item if number == 1 else f"open item {number}"
        pointing = action.replace(f'"{item.text}"', name).replace(f": {item.text}", f": {name}")
        pointing = pointing.replace(f"finish: {name}", f"finish {name}")
        if pointing != action and item.detail:
            pointing = pointing.replace(f". {item.detail}", "")
        action = pointing
    return as_sentence(action) if action != summary.next_action else action


def write_opener(summary: Summary, who: str, project: str, branch: str | None, root: str) -> str:
    """Return the opener. It only points at the work, since `sess resume` then gives all of it."""
    place = f"branch {code(branch)}" if branch else "a detached HEAD"
    sentences = [f"Continuing {who} for project {code(project)} on {place}, in {code(root)}"]
    if summary.completed:
        sentences.append(f"Last session completed: {_clause(summary.completed[-1], 130)}")
    open_texts = [*(item.text for item in summary.open_items), *summary.repository_items]
    if open_texts:
        sentences.append(f"The most important open item is: {_clause(open_texts[0], 60)}")
    else:
        sentences.append("No item is open")
    action = re.sub(r"^Nothing is open[^:]*: ", "", without_repeats(summary, "that item"))
    for text in open_texts[:1]:
        action = action.replace(text, "do that item")
    first_step = _clause("".join(split_sentences(action)[:1]), 110)
    sentences.append(f"Start by running `sess resume {summary.label}`")
    sentences.append(f"Then {first_step}")
    return " ".join(f"{sentence}." for sentence in sentences).replace("….", "...")
