"""The title and the body of a pull request, from its commits and the ledger."""

import re
from collections.abc import Sequence
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, inside, read_text
from sess.base.notices import warn
from sess.base.text import clip, markdown, one_line, safe, scrub
from sess.closeout.moves.compose import PARKED_TRAILER
from sess.ledger.situation import Situation
from sess.wording.pushes import description_heading_end

_TITLE_LIMIT = 256  # GitHub's limits, in characters.
_BODY_LIMIT = 65_536
_LISTED_COMMITS = 50
_TEMPLATE_FOLDERS = (".github", ".", "docs")
_CODE_OR_MENTION = re.compile(r"(`[^`\n]+`)|(?<![\w`])(@[\w/-]+)")


def draft_title(messages: Sequence[str]) -> str:
    """Return the first commit's subject, which says what the branch was begun for."""
    return one_line(scrub(messages[0].partition("\n")[0]), _TITLE_LIMIT)


def draft_body(messages: Sequence[str], situations: Sequence[Situation]) -> str:
    """Return the description, set into the repository's template where it has one."""
    sections = [_describe_commits(messages)]
    decisions, open_items = [], []
    for situation in situations:
        for decision in situation.ledger.decisions:
            decisions.append(f"{decision.text} ({decision.why})" if decision.why else decision.text)
        if situation.workspace.settings.carries != "private":  # An open item quotes what the person typed.
            open_items += [item.text for item in situation.ledger.unfinished]
    for heading, lines in (("Decisions", decisions), ("Still open", open_items)):
        if lines:
            sections.append(f"**{heading}**\n\n{_bullets(lines)}")
    description = "\n\n".join(section for section in sections if section)
    template = _read_template(situations[-1].workspace.root)
    start = description_heading_end(template)
    parts = [template[:start].strip(), description, template[start:].strip()]
    return clip(safe("\n\n".join(part for part in parts if part)), _BODY_LIMIT)


def _describe_commits(messages: Sequence[str]) -> str:
    """Return the body of a single commit, or else a list of the subjects."""
    if len(messages) == 1:
        body = messages[0].partition("\n")[2].replace(PARKED_TRAILER, "")
        lines = [
            f"- {_as_text(line[2:])}" if line.startswith("- ") else _as_text(line)
            for line in body.split("\n")
        ]
        return "\n".join(lines).strip()
    subjects = [message.partition("\n")[0] for message in messages[:_LISTED_COMMITS]]
    if len(messages) > _LISTED_COMMITS:
        subjects.append(f"and {len(messages) - _LISTED_COMMITS:,} more commits")
    return _bullets(subjects)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_as_text(line)}" for line in dict.fromkeys(lines))


def _as_text(line: str) -> str:
    """Return a line that GitHub shows as it is. An `@name` becomes code, so that it notifies nobody."""
    return _CODE_OR_MENTION.sub(lambda match: match[1] or f"`{match[2]}`", markdown(scrub(line)))


def _read_template(root: Path) -> str:
    for folder in _TEMPLATE_FOLDERS:
        for path in sorted((root / folder).glob("[pP]*")):
            if path.name.lower() not in ("pull_request_template.md", "pull_request_template.txt"):
                continue
            try:
                file = read_text(inside(root, path.relative_to(root)), SMALL_LIMIT)
            except SessError as error:
                warn(f"The pull request template is not used: {error.message}")
                return ""
            return file.text if file else ""
    return ""
