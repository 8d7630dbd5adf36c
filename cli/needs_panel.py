"""The panel of `sess needs`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len

from sess.agents.events import Question
from sess.base.text import clip, one_line
from sess.fleet.needs import Need, NeedKind
from sess.fleet.prompts import Prompt, describe
from sess.wording.next_steps import WAIT_MARKER

_MOST_SHOWN = 10
_BANNER_WIDTH = 36
_WIDTH = 80
_INDENT = "    "
_PLAN_LINES = 5
_LIGHTS: dict[NeedKind, str] = {"ERR": "🔴", "ASK": "🟡", "IDLE": "⚪", "WAIT": "🟢"}
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"


def labels_of(needs: Sequence[Need]) -> dict[str, str]:
    """Return, by key, each need's session name, followed by its id if another has the same name."""
    uses = Counter(need.state.name.casefold() for need in needs)
    labels = {}
    for need in needs:
        labels[need.key] = clip(need.state.name, 40)
        if uses[need.state.name.casefold()] > 1:
            labels[need.key] += f" [{need.state.short_id}]"
    return labels


def panel(needs: Sequence[Need], suggestions: Mapping[str, str]) -> Iterator[str]:
    labels = labels_of(needs)
    yield from _banner(needs, labels)
    for need in needs[:_MOST_SHOWN]:
        yield ""
        yield from _entry(need, labels[need.key], suggestions.get(need.key))
    if len(needs) > _MOST_SHOWN:
        yield from ("", f"+ {len(needs) - _MOST_SHOWN} more")


def _banner(needs: Sequence[Need], labels: Mapping[str, str]) -> Iterator[str]:
    kinds = Counter(need.kind for need in needs)
    counted = [kind for kind in _LIGHTS if kind != "WAIT" or kinds[kind]]
    rows = [
        f"⚡ FLEET STATUS · {len(needs)} NEED YOU ⚡",
        "  ".join(f"{_LIGHTS[kind]} {kinds[kind]} {kind.lower()}" for kind in counted),
    ]
    if needs:
        rows.append(f"highest priority: {labels[needs[0].key]} ({needs[0].kind})")
    width = max(_BANNER_WIDTH, *(cell_len(row) + 4 for row in rows))
    yield f"╔{'═' * width}╗"
    yield from (f"║  {row}{' ' * (width - 2 - cell_len(row))}║" for row in rows)
    yield f"╚{'═' * width}╝"


def _entry(need: Need, label: str, suggestion: str | None) -> Iterator[str]:
    activity = need.state.activity
    start = f"▸ {_LIGHTS[need.kind]} {label} ─ "
    if activity.prompt:
        yield from _prompt_lines(start, activity.prompt)
    elif activity.error:
        kind, message = activity.error
        yield f"{start}{one_line(kind)} ({one_line(message, 160)})"
    elif need.kind == "WAIT":
        yield f"{start}{WAIT_MARKER} {one_line(need.state.stated_wait or '', 300)}"
    else:
        yield f"{start}idle {need.minutes}m"
        ending = one_line(need.end_of_reply(_WIDTH - len(_INDENT) - 2))
        if ending:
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
    # A command keeps its line breaks, which matter to a shell. The bar keeps a line from posing as a need.
    headline, *rest = describe(prompt).split("\n")
    yield start + headline
    yield from (f"{_INDENT}│ {line}" for line in rest)
    if prompt.kind == "plan":
        steps = [one_line(line, _WIDTH - 6) for line in prompt.about.splitlines() if line.strip()]
        yield from (f"{_INDENT}│ {line}" for line in steps[:_PLAN_LINES])
        if len(steps) > _PLAN_LINES:
            yield f"{_INDENT}│ … ({len(steps) - _PLAN_LINES} more lines)"


def _question_lines(start: str, question: Question) -> Iterator[str]:
    text = one_line(question.text, 300)
    yield f"{start}{text} (choose any)" if question.multi_select else start + text
    for number, option in zip(_CIRCLED, question.options, strict=False):
        yield f"{_INDENT}{number} {one_line(option.label, 200)}"
