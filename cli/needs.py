"""`sess needs`, as a panel and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

from sess.agents.events import Question
from sess.agents.texts import prompt_of
from sess.base.config import Settings
from sess.base.errors import UsageError
from sess.base.text import one_line, safe
from sess.cli.options import Common, flag, option
from sess.cli.output import show, show_json, tell
from sess.cli.selection import caller_key, distinct_names, identity_json
from sess.cli.watching import watch
from sess.fleet.needs import Need, NeedKind, SeenNeeds, find_needs, load_suggestions
from sess.fleet.prompts import Prompt, describe
from sess.fleet.sending import route_of
from sess.fleet.state import SessionState, read_states
from sess.wording.next_steps import WAIT_MARKER

_WATCH_SECONDS = 1
_MOST_SHOWN = 10
_PLAN_LINES = 5
_DETAIL_WIDTH = 74  # What is left of 80 columns inside an entry.
_TEXT_LIMIT, _SNIPPET_LIMIT = 1000, 200
_LIGHTS: dict[NeedKind, str] = {"ERR": "🔴", "ASK": "🟡", "IDLE": "⚪", "WAIT": "🟢"}
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
_IDLE_MIN = option("--idle-min", "N", "Minutes before a finished turn counts as idle. 5 unless set.", min=0)


def command(
    common: Common,
    idle_min: Annotated[float | None, _IDLE_MIN] = None,
    no_enrich: Annotated[bool, flag("--no-enrich", "In JSON, set no `need_enrich`.")] = False,
    answer: Annotated[bool, flag("--answer", "Go through the needs and answer each.")] = False,
    count: Annotated[bool, flag("--count", "Print only how many there are.")] = False,
    keep_open: Annotated[bool, flag("--watch", "Stay open, and ring once for each new need.")] = False,
) -> int:
    """Show every session that waits on you.

    That is a question or a permission prompt, an error, an idle turn or a WAITING: marker.

    Example: sess needs --answer
    """
    if answer and (count or keep_open):
        raise UsageError("--answer cannot be combined with --count or --watch.", "Run them separately.")
    settings = common.settings()
    if idle_min is not None:
        settings = settings._replace(idle_min=idle_min)
    if no_enrich:
        settings = settings._replace(enrich=False)
    # A tmux status line may have inherited some session's id, so only the flag hides a need.
    caller = None if common.session is None else caller_key(common)

    def report() -> list[Need]:
        states = [state for state in read_states(settings) if state.session.key != caller]
        needs = find_needs(states, settings)
        if count:
            show(str(len(needs)))
        elif common.json:
            _show_json(needs, settings)
        else:
            _show_panel(needs)
        return needs

    if keep_open:
        seen = SeenNeeds()
        return watch(common, lambda: seen.count_new(report()), _WATCH_SECONDS)
    needs = report()
    if answer and needs:
        from sess.cli.answer import answer_each

        return answer_each(common, needs, settings)
    return 0


def _show_panel(needs: Sequence[Need]) -> None:
    from rich.cells import cell_len, set_cell_size

    names = distinct_names([need.state.session for need in needs], limit=40)
    kinds = Counter(need.kind for need in needs)
    counts = [f"{light} {kinds[kind]} {kind.lower()}" for kind, light in _LIGHTS.items()]
    if not kinds["WAIT"]:
        counts.pop()
    rows = [f"⚡ FLEET STATUS · {len(needs)} NEED YOU ⚡", "  ".join(counts)]
    if needs:
        rows.append(f"highest priority: {names[needs[0].state.session.key]} ({needs[0].kind})")
    width = max(32, *map(cell_len, rows))
    show(f"╔══{'═' * width}══╗")
    for row in rows:
        show(f"║  {set_cell_size(row, width)}  ║")
    show(f"╚══{'═' * width}══╝")
    suggestions = load_suggestions()
    for need in needs[:_MOST_SHOWN]:
        headline, *details = _entry(need)
        details = [f"    {line}" for line in details]
        if need.key in suggestions:
            details.append(f"    ↳ suggested: {one_line(suggestions[need.key], 300)}")
        entry = [f"\n▸ {_LIGHTS[need.kind]} {names[need.state.session.key]} ─ {headline}", *details]
        show("\n".join(entry), indent=5)
    if len(needs) > _MOST_SHOWN:
        show(f"\n+ {len(needs) - _MOST_SHOWN} more")


def _entry(need: Need) -> Iterator[str]:
    """Yield what follows the session's name, and then the lines below it."""
    activity = need.state.activity
    if activity.prompt:
        yield from prompt_lines(activity.prompt)
    elif activity.error:
        kind, message = activity.error
        yield f"{one_line(kind)} ({one_line(message, 160)})"
    elif need.kind == "WAIT":
        yield f"{WAIT_MARKER} {one_line(need.state.stated_wait or '', 300)}"
    else:
        yield f"idle {need.minutes}m"
        ending = one_line(need.end_of_reply(_DETAIL_WIDTH))
        if ending:
            yield f"'{ending}'"


def prompt_lines(prompt: Prompt, *, whole: bool = False) -> list[str]:
    """Return an open prompt's questions with their options, or else what it asks leave for.

    A plan or a long question is cut short, unless `whole`.
    """
    lines: list[str] = []
    limit = None if whole else 300
    for question in prompt.questions:
        mark = "─ " if lines else ""
        remark = " (choose any)" if question.multi_select else ""
        lines.append(mark + one_line(question.text, limit) + remark)
        for number, offered in zip(_CIRCLED, question.options, strict=False):
            lines.append(f"{number} {one_line(offered.label, limit)}")
    if lines:
        return lines
    # A command keeps its line breaks, which matter to a shell. The bar keeps a line from posing as a need.
    headline, *rest = describe(prompt).split("\n")
    if prompt.kind == "plan" and whole:
        rest += safe(prompt.about).splitlines()
    elif prompt.kind == "plan":
        steps = [one_line(line, _DETAIL_WIDTH) for line in prompt.about.splitlines() if line.strip()]
        rest += steps[:_PLAN_LINES]
        if len(steps) > _PLAN_LINES:
            rest.append(f"… ({len(steps) - _PLAN_LINES} more lines)")
    return [headline, *(f"│ {line}" for line in rest)]


def _show_json(needs: Sequence[Need], settings: Settings) -> None:
    suggestions = load_suggestions()
    rows = [need_json(need, suggestions.get(need.key), settings) for need in needs]
    show_json(rows)
    lacking = sum(bool(row["need_enrich"]) for row in rows)
    if lacking > settings.enrich_inline_max:
        tell(f"{lacking} needs have no suggestion: draft them in one batch, not one by one.")


def need_json(need: Need, suggestion: str | None, settings: Settings) -> dict[str, object]:
    return {
        "session": _session_json(need.state),
        "kind": need.kind,
        "context": _context_json(need),
        "route_hint": route_of(need.state, settings),
        "source": need.state.activity.source,
        "enrich_key": need.key,
        "enriched": suggestion,
        "need_enrich": suggestion is None and settings.enrich,
    }


def _summary(state: SessionState) -> str:
    if state.peer and state.peer.summary:
        return state.peer.summary
    if state.digest.title:
        return state.digest.title
    return prompt_of(state.digest.turns[-1]) if state.digest.turns else ""


def _session_json(state: SessionState) -> dict[str, object]:
    folder, pane, peer = state.session.cwd, state.pane, state.peer
    sources = {"agent": True, "hook": state.hook, "tmux": pane, "peers": peer}
    return {
        **identity_json(state.session),
        "cwd": str(folder) if folder else None,
        "tmux_session": pane.session if pane else None,
        "tmux_pane": pane.id if pane else None,
        "workspace_name": folder.name if folder else None,
        "peer_id": peer.id if peer else None,
        "sources": [name for name, present in sources.items() if present],
        "summary": one_line(_summary(state), _SNIPPET_LIMIT),
        "last_seen_ms": int(max(state.activity.since, state.digest.updated) * 1000),
    }


def _context_json(need: Need) -> dict[str, object]:
    prompt, error = need.state.activity.prompt, need.state.activity.error
    if prompt:
        questions = [_question_json(question) for question in prompt.questions]
        first = questions[0] if questions else _question_json(Question(describe(prompt), prompt.kind.title()))
        is_permission = prompt.kind in ("permission", "plan")
        context = {**first, "questions": questions, "permission": is_permission, "prompt": prompt.kind}
        if prompt.kind == "permission":
            context |= {"tool": safe(prompt.tool), "input": safe(prompt.about)}
        elif prompt.kind == "plan":
            context["plan"] = safe(prompt.about)
        return context
    if error:
        return {"pattern": one_line(error[0]), "snippet": one_line(error[1], _SNIPPET_LIMIT)}
    if need.kind == "WAIT":
        return {"marker": WAIT_MARKER, "text": one_line(need.state.stated_wait or "", _TEXT_LIMIT)}
    return {"idle_minutes": need.minutes, "last_assistant_text": need.end_of_reply(_TEXT_LIMIT)}


def _question_json(question: Question) -> dict[str, object]:
    options = [{"label": safe(row.label), "description": safe(row.description)} for row in question.options]
    return {
        "question": safe(question.text),
        "header": safe(question.header),
        "options": options,
        "multi_select": question.multi_select,
    }
