"""Where the work stands, in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sess.agents.client import Live
from sess.agents.digest import Digest
from sess.base.sentences import pattern
from sess.base.text import code, count, listing, one_line
from sess.cards.model import Card
from sess.ledger.model import PERSON, STATUSES, UNDER_WAY, Item
from sess.ledger.story import replies
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.failing import command_of
from sess.ledger.story.prose import as_sentence, lowered, sentences, title
from sess.ledger.story.work import EXCUSE


def open_prompt(digest: Digest, live: Live | None, items: Sequence[Item]) -> list[Item]:
    """A permission prompt on screen. The transcript alone cannot tell it from a call that is running."""
    if live is None or live.waiting_for != "permission prompt":
        return []
    if any(item.key.startswith("plan:") and item.is_open for item in items[-20:]):
        return []
    call = next((each for each in digest.open_calls.values() if not each.permitted), None)
    about = f" for {call.tool} {code(one_line(call.command or call.about, 80))}" if call else ""
    key = f"permission:{call.id if call else len(digest.turns)}"
    return [Item(key, "obstacle", "blocked", f"Answer the permission prompt{about}", owner=PERSON)]


def outcome(items: Sequence[Item], story: Conversation, digest: Digest) -> str:
    work = [item for item in items if item.kind != "repository"]
    tally = Counter(item.status for item in work)
    if not work:
        asked = len(story.requests)
        return (
            f"No work is recorded: {count(asked, 'prompt')} only got an answer."
            if asked
            else "No work is recorded yet."
        )
    counts = listing(
        [f"{tally[status]} {status.replace('-', ' ')}" for status in STATUSES if tally[status]], 8
    )
    if digest.dropped_turns:
        counts += f", besides {count(digest.dropped_turns, 'early turn')} no longer listed"
    latest = next(
        (item for item in reversed(work) if item.status == "done" and item.kind != "question"), None
    )
    return as_sentence(f"{counts}; last finished: {lowered(latest.text)}" if latest else counts)


def _focus(items: Sequence[Item], story: Conversation) -> Iterator[str]:
    current = story.current.item if story.current else None
    if current is None or current.status not in UNDER_WAY:
        current = next((item for item in reversed(items) if item.status == "in-progress"), None)
    if current:
        detail = (current.detail or "").partition("Last check failed")[0].rstrip()  # It has its own line.
        yield f"Working on: {as_sentence(current.text)} {as_sentence(detail)}".rstrip()
    elif any(item.kind != "repository" for item in items):
        yield "No request is in progress."


def recap_goal(digest: Digest) -> str | None:
    """A recap opens with what the session is about."""
    goal = pattern(
        r"(?:we['’]re|we are|you['’]re|goal:) ([^;:]{12,}?(?::[^ ][^;]*?)?)(?:[;:] |\. |\.$)"
    ).match(digest.recap or "")
    return title(goal[1]) if goal else None


def _last_words(story: Conversation, digest: Digest) -> Iterator[str]:
    last = story.last_work
    if digest.recap and digest.recap_at >= story.changed_at:
        is_latest = last is None or digest.recap_at >= last.started
        recap = one_line(digest.recap if is_latest else digest.recap.partition(" Next:")[0], 420)
        yield f"The client's {'recap' if is_latest else 'earlier recap'}: {recap}"
    elif (
        last
        and last.state == "ended"
        and (story.asked or (last.calls and not (story.current and story.current.item.folded)))
        and (said := replies.result_of(last.reply))
    ):
        closing = said if story.asked else title(sentences(last.reply)[-1], 200)  # A question is an item.
        yield f"The last reply: {as_sentence(said)}" + (
            f" … {as_sentence(closing)}" if closing != said else ""
        )


def _card_state(card: Card) -> str:
    progress = card.latest("progress")
    said = title(" ".join(map(as_sentence, sentences(progress.body))), 300) if progress else ""
    latest = (
        f" Latest Progress ({progress.date or 'undated'}): {as_sentence(said)}" if progress and said else ""
    )
    return f"Card {card.id} ({code(card.path)}): {as_sentence(title(card.summary))}{latest}"


def current_state(
    items: Sequence[Item], story: Conversation, digest: Digest, cards: Sequence[Card], last_edit: str | None
) -> list[str]:
    state = [*_focus(items, story), *([f"Last edit: {last_edit}."] if last_edit else [])]
    state += [
        f"Last failing check: {command_of(check)}{f', {EXCUSE}' * story.is_excused(check)}."
        for check in story.failing[-2:]
    ]
    checks = story.last_work.checks if story.last_work and not story.failing else ()
    if passed := [command_of(check) for check in checks if check.passed]:
        state.append(f"Last passing: {listing(passed[-3:])}.")
    if jobs := [
        code(one_line(job.command or job.what, 60)) for job in digest.jobs.values() if job.outcome is None
    ]:
        state.append(f"Started in the background, with no report yet: {listing(jobs)}.")
    return [*state, *_last_words(story, digest), *map(_card_state, cards[:3])]


def park_reason(unfinished: Sequence[Item], story: Conversation, items: Sequence[Item]) -> str | None:
    if unfinished:
        first = unfinished[0]
        state = "was stopped by an API error" if first.is_stalled else f"is {first.status.replace('-', ' ')}"
        more = f", with {len(unfinished) - 1} more open" if len(unfinished) > 1 else ""
        return f'"{title(first.text, 60)}" {state}{more}'
    if story.asked and story.asked.status == "discussing":
        return f"the last reply asks: {story.asked.text}"
    noted = [item for item in items if item.noted]
    if undecided := next((item for item in noted if item.status == "discussing"), None):
        return f'"{title(undecided.text, 60)}" is undecided'
    last = story.last_work
    if last and last.state != "ended" and story.aside is None and not noted:
        return {"failed": "the last turn ended in an API error"}.get(
            last.state, "the last turn did not finish"
        )
    return None
