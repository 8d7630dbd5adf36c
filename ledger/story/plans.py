"""The title and steps of a plan that an agent wrote."""

from sess.base.sentences import pattern, split_sentences, without_code
from sess.ledger.story.prose import bare, list_after, title


def plan_title(plan: str) -> str:
    first = next((bare(line) for line in plan.split("\n") if line.strip()), "")
    return pattern(r"^(?:implementation )?plan\b\s*[:—-]?\s*").sub("", first)


def plan_steps(plan: str) -> list[str]:
    """Its numbered headings; else the numbered list under a heading about the work; else its first list."""
    lines = without_code(plan).split("\n")
    numbered = pattern(r"#{2,4} +\**(?:(?:step|phase|task) )?\d{1,2}\b[.):—\s-]*(.+)")
    steps = [bare(match[1]) for line in lines if (match := numbered.match(line))]
    if not steps:
        starts = [
            n
            for n, line in enumerate(lines)
            if pattern(r"#+ .*(?:steps|changes|implementation|tasks)").match(line)
        ]
        lists = [n for n, line in enumerate(lines) if pattern(r"1[.)] ").match(line)]
        lists += [n for n, line in enumerate(lines) if pattern(r"[-*] ").match(line)]
        start = next((n for n in lists if starts and n > starts[-1]), lists[0] if lists else len(lines))
        steps = list_after(lines[start:])
    return [title(split_sentences(step)[0]) for step in steps if step]
