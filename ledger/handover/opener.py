"""The opener: the three or four sentences to paste into the next session. `sess resume` gives the rest."""

import re

from sess.agents.clients import client
from sess.base.text import clip, code, listing
from sess.ledger.gather import Situation
from sess.ledger.model import Item
from sess.ledger.summary import Summary
from sess.wording.phrases import keywords, lowered
from sess.wording.sentences import first_sentence, split_sentences


def commit_subjects(item: Item) -> list[str]:
    """Return the subjects of the commits that were made for a request, each once."""
    return list(dict.fromkeys(subject for turn in item.work for subject in turn.commits if subject))


def _clause(sentence: str, limit: int) -> str:
    """Return a sentence with no mark that would end the one that it is put into."""
    return clip(re.sub(r"[.!?]+(?=[\s)\"]|$)", "", sentence).rstrip(), limit)


def _quoted(text: str) -> str:
    """Return in quotation marks the first sentence of `text` that says more than "Great" or "Fix it"."""
    telling = [sentence for sentence in split_sentences(text) if len(keywords(sentence)) > 1]
    return f'"{_clause(telling[0] if telling else text, 120)}"'


def _first_step(action: str, item: str) -> str:
    """Return the next action as a clause. It refers back to the open `item`, and does not repeat it."""
    action = re.sub(r"^Nothing is open[^:]*: ", "", action)
    if item:
        whole_item = rf"{re.escape(item)}(?=\.?$|\. | \()"
        action = action.replace(f'"{item}"', "that item")
        action = re.sub(f"^{whole_item}", "do that", action)
        action = re.sub(f": {whole_item}", "", action)
    return lowered(_clause(first_sentence(action), 240)).replace(", then ", " and ")


def opener(situation: Situation, summary: Summary) -> str:
    """Return sentences that say where the work is, what is done, what is open and how to begin."""
    workspace, branch = situation.workspace, situation.checkout.branch
    who = "work"
    if situation.subject.session:
        title = client(situation.subject.agent).title
        who = f"{'an' if title[0] in 'AEIOU' else 'a'} {title} session"
    project = workspace.common_dir.parent if workspace.common_dir.name == ".git" else workspace.root
    place = f"branch {code(branch)}" if branch else "a detached HEAD"
    folder = code(str(workspace.root))
    sentences = [f"Continuing {who} for project {code(project.name)} on {place}, in {folder}."]
    finished = []
    for item in situation.ledger.items:
        if item.status == "done" and item.kind != "repository" and not item.folded:
            name, *_ = [*commit_subjects(item), item.text]  # A commit says more than "ship it".
            finished.append(name)
    if last_two := list(dict.fromkeys(finished))[-2:]:
        sentences.append(f"Last session completed: {listing(list(map(_quoted, last_two)))}.")
    due = [item.text for item in summary.open_items if item.status != "deferred"]
    first, *_ = [*due, *summary.repository_items, *(item.text for item in summary.open_items), ""]
    sentences.append(f"The most important open item is: {_quoted(first)}." if first else "No item is open.")
    step = _first_step(summary.next_action, first)
    return " ".join([*sentences, f"Start by running `sess resume {summary.label}`, then {step}."])
