"""What the person has said against a commit or a push. Each objection is a quotation, for a row to show.

A commit can be undone, so only a plain ban speaks against it. A push cannot, so a doubt is enough.
"""

from collections.abc import Iterable

from sess.agents.digest import Ask, Denial
from sess.base.text import one_line
from sess.ledger.gather import Situation
from sess.repo.push import Destination
from sess.wording import pushes as wording


def against_commit(situation: Situation) -> list[str]:
    branch, last = situation.checkout.branch, _last_words(situation)["commit"]
    if wording.forbids_commit(last, branch, is_instruction=False):
        return _quoted([last])
    return _quoted(text for text in situation.ledger.instructions if wording.forbids_commit(text, branch))


def bans_on_push(situation: Situation, destination: Destination) -> list[str]:
    """Return the plain bans on a push to that place. A request to push lifts no standing instruction."""
    places = (destination.branch, destination.remote, destination.name)
    last = _last_words(situation)
    said = [*situation.ledger.instructions, last["push"]]
    bans = [text for text in said if wording.forbids_push(text, places)]
    if wording.forbids_commit(last["commit"], situation.checkout.branch, is_instruction=False):
        bans.append(last["commit"])
    return _quoted(bans)


def doubts_about_push(situation: Situation) -> list[str]:
    """Return the last sentences about pushing and about committing, where they may mean to hold back."""
    last = _last_words(situation)
    doubts = []
    if last["push"] and not wording.is_plain_push_request(last["push"]):
        doubts.append(last["push"])
    if wording.may_hold_commit_back(last["commit"], situation.checkout.branch):
        doubts.append(last["commit"])
    return _quoted(doubts)


def _quoted(sentences: Iterable[str]) -> list[str]:
    return [f'you said "{one_line(sentence, 200)}"' for sentence in sentences]


def _last_words(situation: Situation) -> dict[str, str]:
    """Return, for "push" and for "commit", the person's last sentence with that word, or empty text.

    What they said about committing lapses once a later turn commits, or they ask for a push.
    """
    last = {"push": "", "commit": ""}

    def hear(about_push: str, about_commit: str) -> None:
        if about_push:
            last["push"] = about_push
        if about_commit or wording.is_plain_push_request(about_push):
            last["commit"] = about_commit

    def read(text: str) -> None:
        hear(wording.last_sentence_with("push", text), wording.last_sentence_with("commit", text))

    for instruction in situation.ledger.instructions:  # Those that a resume brought are in no turn.
        read(instruction)
    for turn in situation.digest.turns:
        if turn.commits:
            last["commit"] = ""
        hear(turn.reading.push_sentence, turn.reading.commit_sentence)
        replies: list[Ask | Denial] = [*turn.denials, *turn.asks]
        for event in sorted(replies, key=lambda event: event.at):
            if isinstance(event, Denial):
                hear(event.reading.push_sentence, event.reading.commit_sentence)
            else:
                read("\n".join(event.answers or ()))
    return last
