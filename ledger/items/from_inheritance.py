"""The items that a resume brought. Each keeps its status until something in this session settles it."""

import re

from sess.agents.digest import Check
from sess.ledger.items.checks import checks_in, command_of
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_prompts import standing_of
from sess.ledger.items.requests import Request, answers_a_carried_question
from sess.ledger.items.turns import Conversation, is_resume
from sess.ledger.model import CHECK_FAILED, Item, OpenItem


def _runs_at_least(check: Check, command: str) -> bool:
    """Return whether a check ran what `command` does. A wider run has fewer words in its name."""
    if command_of(check) == command:
        return True
    return set(re.findall(r"\w+", check.name)) <= set(re.findall(r"\w+", command))


def _pass_of(carried: OpenItem, evidence: Evidence) -> Check | None:
    """Return the passing run of the check that alone held a carried item open, if there has been one."""
    detail = carried.detail or ""
    if not detail.startswith(CHECK_FAILED):
        return None
    command = re.search(r"`[^`]+`", detail)
    for check in reversed(checks_in(evidence.digest.turns)):
        if command and check.at >= evidence.inheritance.at and _runs_at_least(check, command[0]):
            return check if check.passed else None
    return None


def inherited_item(
    request: Request, carried: OpenItem, evidence: Evidence, conversation: Conversation
) -> Item:
    """Return the item for inherited work. The turn that resumes settles nothing by ending."""
    item = Item(
        request.key,
        "question" if carried.status == "discussing" else "request",
        carried.status,
        carried.text,
        detail=carried.detail,
        words=carried.words,
        owner=carried.owner,
        card=carried.card,
        turns=tuple(turn.id for turn in request.turns),
    )
    if carried.status == "discussing":
        for turn in conversation.turns:
            if answers_a_carried_question(turn, evidence.inheritance):
                answer = f'Answered: "{turn.reading.opening}"'
                return item._replace(status="done", detail=answer, turns=(turn.id,), spoken_at=turn.started)
        return item
    own_turns = [turn for turn in request.turns if not is_resume(turn)]
    if own_turns:
        item = item._replace(spoken_at=own_turns[-1].started)
    passed = _pass_of(carried, evidence)
    if request.verdict or any(turn.calls for turn in own_turns):
        status, detail = standing_of(request, evidence, conversation)
        still_fails = (
            (carried.detail or "").startswith(CHECK_FAILED) and not passed and not request.has_result
        )
        if request.is_cut_short and status == "cancelled" and not request.verdict:
            return item
        if not (status == "done" and still_fails):
            return item._replace(status=status, detail=detail)
    if passed:
        return item._replace(status="done", detail=f"{command_of(passed)} passed")
    return item
