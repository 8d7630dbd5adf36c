"""The panel of `sess needs`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sess.agents.events import Question
from sess.agents.terminal import Prompt
from sess.base.text import clip, one_line
from sess.cli.wrapping import cells
from sess.fleet.needs import Kind, Need, asked, idle_minutes, reply_ending
from sess.fleet.state import WAIT_MARKER

_CARDS = 10
_BANNER_WIDTH = 36
_WIDTH = 80
_INDENT = "    "
_PLAN_LINES = 5
_LIGHTS: dict[Kind, str] = {"ERR": "🔴", "ASK": "🟡", "IDLE": "⚪", "WAIT": "🟢"}
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"


def labels_of(needs: Sequence[Need]) -> dict[str, str]:
    """What to call each need's session, by key. Names repeat; one that does is followed by the id."""
    uses = Counter(need.state.name.casefold() for need in needs)
    return {
        need.key: clip(need.state.name, 40)
        + f" [{need.state.short_id}]" * (uses[need.state.name.casefold()] > 1)
        for need in needs
    }


def panel(needs: Sequence[Need], suggestions: Mapping[str, str]) -> Iterator[str]:
    labels = labels_of(needs)
    yield from _banner(needs, labels)
    for need in needs[:_CARDS]:
        yield ""
        yield from card(need, labels[need.key], suggestions.get(need.key))
    if len(needs) > _CARDS:
        yield from ("", f"+ {len(needs) - _CARDS} more")


def _banner(needs: Sequence[Need], labels: Mapping[str, str]) -> Iterator[str]:
    kinds = Counter(need.kind for need in needs)
    counted = [kind for kind in _LIGHTS if kind != "WAIT" or kinds[kind]]
    rows = [
        f"⚡ FLEET STATUS · {len(needs)} NEED YOU ⚡",
        "  ".join(f"{_LIGHTS[kind]} {kinds[kind]} {kind.lower()}" for kind in counted),
        *(f"highest priority: {labels[need.key]} ({need.kind})" for need in needs[:1]),
    ]
    width = max(_BANNER_WIDTH, *(cells(row) + 4 for row in rows))
    yield f"╔{'═' * width}╗"
    yield from (f"║  {row}{' ' * (width - 2 - cells(row))}║" for row in rows)
    yield f"╚{'═' * width}╝"


def card(need: Need, label: str, suggestion: str | None) -> Iterator[str]:
    state, start = need.state, f"▸ {_LIGHTS[need.kind]} {label} ─ "
    if prompt := state.verdict.prompt:
        yield from _prompt_lines(start, prompt)
    elif error := state.verdict.error:
        yield f"{start}{one_line(error[0])} ({one_line(error[1], 160)})"
    elif need.kind == "WAIT":
        yield f"{start}{WAIT_MARKER} {one_line(state.waiting or '', 300)}"
    else:
        yield f"{start}idle {idle_minutes(state)}m"
        if ending := one_line(reply_ending(state, _WIDTH - len(_INDENT) - 2)):
            yield f"{_INDENT}'{ending}'"
    if suggestion:
        yield f"{_INDENT}↳ suggested: {one_line(suggestion, 300)}"


def _prompt_lines(start: str, prompt: Prompt) -> Iterator[str]:
    if prompt.questions:
        first, *others = prompt.questions
        yield from _question_lines(start, first)
        for question in others:
            yield from _question_lines("  ─ ", question)
        return
    # A command keeps its line breaks, which matter to a shell. The bar keeps a line from posing as a card.
    headline, *rest = asked(prompt).split("\n")
    yield start + headline
    yield from (f"{_INDENT}│ {line}" for line in rest)
    if prompt.kind == "plan":
        steps = [one_line(line, _WIDTH - 6) for line in prompt.about.splitlines() if line.strip()]
        yield from (f"{_INDENT}│ {line}" for line in steps[:_PLAN_LINES])
        if len(steps) > _PLAN_LINES:
            yield f"{_INDENT}│ … ({len(steps) - _PLAN_LINES} more lines)"


def _question_lines(start: str, question: Question) -> Iterator[str]:
    yield start + one_line(question.text, 300) + " (choose any)" * question.multi_select
    for number, option in zip(_CIRCLED, question.options, strict=False):
        yield f"{_INDENT}{number} {one_line(option.label, 200)}"
