"""What the uncommitted changes were made for, in words fit for a commit message."""

from bisect import bisect
from collections.abc import Collection

from sess.agents.digest import Turn
from sess.base.sentences import pattern
from sess.ledger.ownership.provenance import run_at
from sess.ledger.ownership.renames import folders_above
from sess.ledger.ownership.versions import details_of
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import load_marks
from sess.ledger.story import replies
from sess.ledger.story.intent import Intent, is_adjustment, is_rejection, read_intent
from sess.ledger.story.orders import as_order, is_imperative, names_nothing

_BY_NUMBER = r"\w+ \d(?:$|,| and \d)"
_NOT_A_CHANGE = (
    r"(?:check|commit|push|look|read|run|test|verif|tri|review|search|inspect|investigat|reproduc|trac)"
)


def purposes(situation: Situation, paths: Collection[str]) -> list[str]:
    """What was asked for in the turns that changed these files, since the session last committed them."""
    digest, inherited = situation.digest, situation.inheritance.summary.topic
    marks = load_marks(situation.workspace.store, situation.subject.agent, situation.subject.id)
    wanted, request, closed = set(paths), inherited, marks.last("closed", "parked")
    asked: dict[str, list[tuple[int, str]]] = {}
    committed: set[str] = set()
    changed: Collection[str] = ()
    changed_in = _changes_by_turn(situation, wanted)
    for number, turn in enumerate(digest.turns):
        if "resume" in turn.sess_calls:  # Its prompt only says to go on with what was left open.
            request = next((item.text for item in situation.inheritance.summary.open_items), inherited)
        else:
            request = _purpose_of(turn, request, changed, digest.title)
        changed = turn.files or changed
        for path in changed_in[number]:
            asked[path] = [*([] if path in committed else asked.get(path, [])), (number, request)]
            committed.discard(path)
        if turn.commits or "commit" in turn.sess_calls or turn.started < closed:
            committed = set(asked)
    requests = [
        request for _, request in sorted({each for found in asked.values() for each in found}) if request
    ]
    noted = [note.text for note in situation.notes if note.kind in ("goal", "done")]
    from_before = [path for path in wanted - set(asked) if not situation.workspace.is_ledger(path)]
    return [inherited] * bool(inherited and from_before) + (requests or noted)


def _changes_by_turn(situation: Situation, paths: set[str]) -> list[set[str]]:
    """A file that no record explains goes with the command that was running, such as a codemod."""
    workspace, digest = situation.workspace, situation.digest
    unknown = [file for file in situation.files if file.owner == "unknown" and file.path in paths]
    within = _by_place(paths - {file.path for file in unknown})
    changes = [
        {path for name in turn.files for path in within.get(workspace.relative(name) or "", ())}
        for turn in digest.turns
    ]
    starts = [turn.started for turn in digest.turns]
    for file in unknown:
        details = details_of(workspace.root, file.dirty)
        run = details and run_at(digest.runs, details.st_mtime)
        if run and (begun := bisect(starts, run.started)):
            changes[begun - 1].add(file.path)
    return changes


def _by_place(paths: Collection[str]) -> dict[str, list[str]]:
    """Each path under its own name and those of its folders, which a command may name instead."""
    within: dict[str, list[str]] = {}
    for path in paths:
        for place in (path, *folders_above(path)):
            within.setdefault(place, []).append(path)
    return within


def _purpose_of(turn: Turn, earlier: str, changed: Collection[str], title: str | None) -> str:
    """Where the prompt does not say what to change, the reply may say what was changed."""
    if earlier and (is_rejection(turn.prompt) or is_adjustment(turn.prompt, changed, turn.files)):
        return earlier
    intent = _last_part(read_intent(turn.prompt))
    if intent.kind == "request":
        order = intent.text.removeprefix("Implement the plan: ")
        is_telling = not names_nothing(order.partition(": ")[0]) and not pattern(_BY_NUMBER).match(order)
        return order if is_telling else _reported(turn) or earlier or order
    if intent.kind == "remark":
        # A report such as "login crashes" is a poor subject, and the client's title usually restates it.
        return _reported(turn) or (title if title and is_imperative(title) else intent.text)
    return earlier or _reported(turn)


def _last_part(intent: Intent) -> Intent:
    return _last_part(intent.rest) if intent.rest else intent


def _reported(turn: Turn) -> str:
    """For "I fixed the offset", "Fix the offset"."""
    claims = replies.claims_in(turn.reply) if turn.files and turn.state == "ended" else []
    pasts = (pattern(r"(?:i(?:['’]ve| have)? )?(\w+ed [^\n]+)").match(each) for each in claims)
    orders = (as_order(match[1]) for match in pasts if match and not pattern(_NOT_A_CHANGE).match(match[1]))
    return next((each for each in orders if each and not names_nothing(each)), "")
