"""The opener: a few sentences for the person to paste at the start of the next session."""

import re

from sess.base.text import clip, code
from sess.ledger.summary import Summary
from sess.wording.phrases import lowered


def _clause(text: str, limit: int) -> str:
    """Return the start of `text`, with nothing that would end the sentence that it is put into."""
    joined = re.sub(r"(?<=\D)[.!?]+ ", "; ", clip(text, limit))
    return lowered(re.sub(r"[.!?]+(?=[\s)\"]|$)", "", joined))


def without_quoted_reply(next_action: str) -> str:
    """Return a next action without the end of the last reply, which the ledger adds for context."""
    return re.sub(r' The (?:last )?reply ended: ".*', "", next_action)


def write_opener(summary: Summary, who: str, project: str, branch: str | None, root: str) -> str:
    """Return the opener. It only points at the work, since `sess resume` then gives all of it."""
    place = f"branch {code(branch)}" if branch else "a detached HEAD"
    sentences = [f"Continuing {who} for project {code(project)} on {place}, in {code(root)}"]
    if summary.completed:
        sentences.append(f"Last session completed: {_clause(summary.completed[-1], 70)}")
    open_texts = [*(item.text for item in summary.open_items), *summary.repository_items]
    if open_texts:
        sentences.append(f"The most important open item is: {_clause(open_texts[0], 90)}")
    else:
        sentences.append("No item is open")
    action = without_quoted_reply(summary.next_action)
    for text in open_texts[:1]:
        action = re.sub(f'"?{re.escape(text)}"?', "that item", action)
    sentences.append(f"Start by running `sess resume {summary.label}`, then {_clause(action, 110)}")
    return " ".join(f"{sentence}." for sentence in sentences).replace("….", "...")
