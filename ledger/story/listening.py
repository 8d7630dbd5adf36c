"""What the agent's side of an exchange adds: questions, plans, offers, promises and waits."""

from collections.abc import Sequence

from sess.agents.digest import Ask, Plan, Turn
from sess.agents.instructions import split_instructions
from sess.base.sentences import find, pattern, without_code
from sess.ledger.model import Decision, Item
from sess.ledger.story import decisions, outlook, plans, replies
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.exchanges import Exchange
from sess.ledger.story.orders import is_vague, subject_words
from sess.ledger.story.prose import coverage, keywords, phrase, sentences, title
from sess.ledger.story.work import Request
from sess.wording.endings import Ending

_PATIENCE = 3  # A loose end lapses once this many later requests have passed it by.
_QUESTION_LIMIT = 240
_OFFERS_A_CHOICE = (
    r"\b(?:which\w*|or|prefer\w*|options?|cho[oi]\w+|pick|approach|these|your call|proceed|"
    r"you (?:like|want))\b"
)
_POINTS_BACK = r"(?:is|would) (?:that|this) something|should I \w+ (?:it|that|this), or"
_PICK_QUESTION = r"\b(?:close|closeout|moves?|sess|park|rows?|plan|pick|commit|push)\b"


def _is_pick(ask: Ask, work: Turn) -> bool:
    ran_a_pick = {"close", "commit", "undo", "resume", "needs", "list"} & set(work.sess_calls)
    return bool(ran_a_pick) and any(find(_PICK_QUESTION, f"{q.header} {q.text}") for q in ask.questions)


def _record_ask(story: Conversation, ask: Ask) -> None:
    story.decide(decisions.from_picker(ask))
    for number, question in enumerate(ask.questions):
        key, text = f"ask:{ask.id}:{number}", title(question.text, _QUESTION_LIMIT)
        if ask.answers:
            story.add(key, "question", "done", text, folded=True).spoken_at = ask.at
            continue
        story.asked = story.add_loose_end(key, "question", "discussing", text)
        labels = [option.label for option in question.options]
        story.alternatives = [decisions.Alternative(str(n), label) for n, label in enumerate(labels, 1)]
        story.asked.detail = f"Options: {' · '.join(labels)}" if labels else None


def _record_plan(story: Conversation, plan: Plan) -> None:
    name, steps = plans.plan_title(plan.text), plans.plan_steps(plan.text)
    text = title(f"Carry out the plan: {name or ', '.join(steps)}")
    for earlier, _ in story.loose_ends:
        if earlier.key.startswith("plan:") and earlier.is_open:
            story.settle(earlier, "cancelled", "Reason: a later plan replaced it", fold=True)
    if plan.approved:
        story.add(f"plan:{plan.id}", "offer", "done", text, folded=True)
        story.decide([Decision(title(f"Approved the plan: {name}"))] if name else [])
    else:
        story.asked = story.add_loose_end(f"plan:{plan.id}", "offer", "proposed", text)
        if plan.feedback:
            story.decide([Decision(title(f"Asked of the plan: {plan.feedback}", 160))])
    if story.current:
        story.current.wants_change = True
        story.current.plan = tuple(steps) if plan.approved else ()


def record_dialogs(story: Conversation, work: Turn) -> None:
    """The pickers and plans that came up during the turn."""
    for ask in work.asks:
        if not _is_pick(ask, work):
            _record_ask(story, ask)
    for plan in work.plans:
        _record_plan(story, plan)


def _lapses(story: Conversation, item: Item, requests_then: int, ending: Ending) -> str | None:
    """Why a loose end is no longer worth listing."""
    if item.kind == "question" == ending.kind and story.current and item.parent == story.current.item.key:
        return "Reason: asked again"
    return "Reason: not taken up" if len(story.requests) - requests_then > _PATIENCE else None


def lapse_loose_ends(
    story: Conversation, exchange: Exchange, ending: Ending, served: Sequence[Request]
) -> None:
    """Retire what this exchange dealt with, replaced or left too far behind."""
    has_worked = exchange.has_result and exchange.work.state == "ended"
    reported = keywords(" ".join(replies.claims_in(exchange.work.reply))) if has_worked else frozenset()
    is_all_done, kept = replies.claims_everything(exchange.work.reply), []
    for item, requests_then in story.loose_ends:
        if item.key in story.requests or not item.is_open or item.status == "deferred":
            continue
        is_reported = item.kind != "question" and coverage(subject_words(item.text), reported) > 0.7
        is_agents_leftover = has_worked and item.key.startswith("left:") and not item.owner
        if item.kind == "obstacle" or is_reported or (is_agents_leftover and is_all_done):
            item.status, item.folded = "done", True
        elif reason := _lapses(story, item, requests_then, ending):
            item.status, item.detail, item.folded = "cancelled", reason, True
        elif item.key.startswith("left:") and any(each.item.key.startswith("left:") for each in served):
            requests_then += 1  # Its turn has not come yet.
        elif is_agents_leftover:
            # Only the last reply's list is pending, but what an earlier one named must not vanish.
            item.status, item.detail = "proposed", "An earlier reply listed it as left to do"
        kept += [(item, requests_then)] if item.is_open else []
    story.loose_ends = kept


def _question_text(reply: str, ending: Ending) -> str:
    """A closing "Which one?" refers to an earlier question in the reply, which says what is at stake."""
    if pattern(_POINTS_BACK).match(ending.text) and (said := sentences(reply[-600:]))[-1:] == [ending.text]:
        return title(" ".join(said[-2:]), _QUESTION_LIMIT)
    if len(keywords(ending.text) - keywords("closest fits best way approach prefer option")) > 1:
        return title(ending.text, _QUESTION_LIMIT)
    asking = "\n".join(line for line in without_code(reply).split("\n") if "?" in line)
    earlier = [each for each in sentences(asking) if each.endswith("?") and len(keywords(each)) > 1]
    return title(
        pattern(r"^question [^:]{1,12}: ").sub("", earlier[0]) if earlier else ending.text, _QUESTION_LIMIT
    )


def _record_leftovers(story: Conversation, work: Turn) -> None:
    known = [each for each in story.recent_items() if each.parent or each.key.startswith("left:")]
    for number, left in enumerate(outlook.leftovers(work.reply, reports_work=bool(work.files))):
        same = story.best_match(left.text, known, least=1)
        if not (same and same.is_open):
            story.add_loose_end(
                f"left:{work.id}:{number}", "promise", left.status, left.text
            ).owner = left.owner
        elif same.kind == "promise" and same.status == "proposed":
            same.status, same.detail = left.status, None


def _record_ending(story: Conversation, work: Turn, ending: Ending) -> None:
    key, promised = f"ending:{work.id}", outlook.promise(work.reply)
    if promised and not work.calls and not split_instructions(work.prompt).rest:
        return  # To promise that it will follow a rule is no work to do.
    awaited = outlook.awaited(work.reply) or (ending.text if ending.awaits_outside else None)
    if ending.kind == "question" and outlook.is_open_invitation(ending.text):
        return
    if ending.kind == "question":
        story.asked = story.add_loose_end(key, "question", "discussing", _question_text(work.reply, ending))
        story.alternatives = decisions.alternatives_in(work.reply, ending.text)
        if decisions.are_questions(story.alternatives):
            story.asked.text = title(" ".join(each.label for each in story.alternatives), _QUESTION_LIMIT)
        elif story.alternatives and find(_OFFERS_A_CHOICE, f"{ending.text} {story.asked.text}"):
            story.asked.detail = "Options: " + " · ".join(
                phrase(each.label, 40) for each in story.alternatives
            )
    elif awaited:
        story.add_loose_end(
            key, "obstacle", "blocked", title("Wait for " + pattern("^(?:for|on) ").sub("", awaited))
        )
    elif text := promised or (
        title(ending.text) if ending.kind == "offer" else outlook.recommendation(work.reply)
    ):
        text = (is_vague(text) and outlook.proposal(work.reply)) or text
        if is_vague(text) and story.current:
            text += f" (on: {title(story.current.item.text, 70)})"
        listed = [item for item, _ in story.loose_ends if item.key.startswith(f"left:{work.id}")]
        story.asked = story.best_match(text, listed, least=0.6) or (
            story.add_loose_end(key, "promise", "pending", text)
            if promised
            else story.add_loose_end(key, "offer", "proposed", text)
        )


def record_reply(story: Conversation, work: Turn, ending: Ending) -> None:
    story.lessons += [each for each in replies.lessons_in(work.reply) if each not in story.lessons]
    story.decide(decisions.stated_in(work.reply))
    if story.asked is None:
        story.alternatives = decisions.alternatives_in(work.reply)
    story.last_list = story.alternatives or story.last_list
    if not (ending.kind == "question" and story.alternatives):  # There the list is what it asks about.
        _record_leftovers(story, work)
    _record_ending(story, work, ending)
