"""The part of the fold that reads what the person says, once, so that the text can stay in the transcript."""

from sess.agents import events as e
from sess.agents.digest import Denial, Digest, Turn
from sess.agents.masking import learn_secrets, masked, may_teach, without_known_secrets
from sess.agents.positions import Position
from sess.wording.prompts import read_prompt


def _mask_message(digest: Digest, text: str, text_at: Position) -> str:
    """Return a person's message masked, and note where it is if it gives away a secret."""
    message = masked(text)
    if may_teach(message) and learn_secrets(text):
        digest.secrets_at.append(text_at)
        return masked(text)
    return message


def new_turn(digest: Digest, event: e.Prompted, position: Position, previous_reply: str) -> Turn:
    """Return the turn that a prompt begins. `read_prompt` masks what it takes from the previous reply."""
    prompt_at = position.of("prompt", event.id)
    prompt = _mask_message(digest, event.text, prompt_at)
    typed = None if event.typed is None else masked(event.typed)
    reading = read_prompt(prompt, without_known_secrets(previous_reply), typed)
    return Turn(
        id=event.id,
        kind=event.kind,
        started=event.at,
        mid_turn=event.mid_turn and bool(digest.turns),
        reading=reading,
        pasted=event.typed == "",
        prompt_at=prompt_at,
    )


def summary_turn(event: e.Compacted, summary_at: Position | None) -> Turn:
    """Return a turn for work whose request survives only in a compaction summary, which gives no orders."""
    reading = read_prompt(masked(event.summary), typed="")
    reading.kind, reading.card_ids = "request", ()
    return Turn(id="summary", kind="summary", started=event.at, reading=reading, prompt_at=summary_at)


def add_denial(digest: Digest, event: e.CallEnded | e.PlanSettled, position: Position) -> None:
    """Record what the person said when they denied a call or rejected a plan, if they said anything."""
    if not event.feedback or not digest.turns:
        return
    text_at = position.of("feedback", event.id)
    reading = read_prompt(_mask_message(digest, event.feedback, text_at))
    plan_id = event.id if isinstance(event, e.PlanSettled) else None
    digest.turns[-1].denials += (Denial(event.at, text_at, reading, plan_id),)
