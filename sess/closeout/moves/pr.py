"""The `pr` move, which opens a pull request for a feature branch on GitHub."""

import re
from collections.abc import Sequence
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, inside, read_text
from sess.base.notices import warn
from sess.base.text import clip, markdown, one_line, safe, scrub
from sess.closeout.actions.publish import OpenPullRequest
from sess.closeout.moves import Move
from sess.closeout.moves.compose import PARKED_TRAILER, expected_commits
from sess.closeout.plan import Facts, Plan
from sess.ledger.gather import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import is_long_lived
from sess.repo.github.creation import Comparison, find_base_repository
from sess.repo.github.remotes import Remotes
from sess.repo.history import commits_if_any
from sess.repo.push import Destination, find_base, find_destination
from sess.wording.commits import description_heading_end

_TITLE_LIMIT = 256  # GitHub's limits, in characters.
_BODY_LIMIT = 65_536
_TEMPLATE_FOLDERS = (".github", ".", "docs")
_TEMPLATE_NAMES = ("pull_request_template.md", "pull_request_template.txt")
_CODE_OR_MENTION = re.compile(r"(`[^`\n]+`)|(?<![\w`])(@[\w/-]+)")


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """Record the branch's links in the plan, and offer a pull request where it has work and none is open."""
    situation, default, branch = facts.situation, facts.default_branch, plan.branch
    workspace, lookup = situation.workspace, situation.pr
    if lookup.outcome == "not-applicable" or plan.head is None:
        return []
    if default is None or branch is None:
        return []
    if lookup.pr and lookup.pr.state == "OPEN":
        plan.pr_url = lookup.pr.url
        return []
    if is_long_lived(branch, default.name, workspace.settings.long_lived):
        return []
    destination = find_destination(workspace.git, branch, default.name)
    remotes = Remotes(workspace.git, workspace.settings.github_hosts)
    if destination is None or destination.remote not in remotes.by_name:
        return []
    comparison, base_ref = _comparison(workspace, remotes, destination, default.name)
    plan.compare_url = comparison.url

    closes = facts.closes_here(plan)
    coming = [commit.message for close in closes for commit in expected_commits(close.plan)]
    made = commits_if_any(workspace.git, "--reverse", "--no-merges", f"{base_ref}..HEAD")
    messages = [commit.message.strip() for commit in made if commit.message.strip()] + coming
    has_landed = lookup.pr is not None and lookup.pr.state == "MERGED" and not coming
    if not messages or has_landed:
        return []
    title = one_line(scrub(messages[0].partition("\n")[0]), _TITLE_LIMIT)  # What the branch was begun for.
    body = _body(messages, [close.situation for close in closes])
    is_draft = plan.wishes.draft or any(close.plan.parks for close in closes)
    target = f"{comparison.base} of {comparison.base_repository}"
    move = Move(
        "pr",
        f"Open a {'draft ' if is_draft else ''}pull request from {comparison.head} into {target}",
        OpenPullRequest(comparison, title, body, is_draft),
        default=False,
        evidence=f"it may only give a link: {lookup.reason}" if lookup.outcome == "unknown" else None,
        blast="notifies whoever watches the repository; not closed by `sess undo`",
        draft=f"{title}\n\n{body}".strip(),
        requires=() if destination.tip else ("push",),
    )
    return [move]


def _comparison(
    workspace: Workspace, remotes: Remotes, destination: Destination, default: str
) -> tuple[Comparison, str]:
    """Return the two branches of the pull request, and the base's ref in this clone."""
    git, settings = workspace.git, workspace.settings
    head = remotes.by_name[destination.remote]
    base = find_base_repository(git, remotes, head, destination.branch, settings)
    base_remote = next((name for name, repository in remotes.by_name.items() if repository == base), None)
    # A fork's own branches cannot be the base of a pull request in its parent.
    base_branch, base_ref = find_base(git, destination, default, base_remote, settings.long_lived)
    comparison = Comparison(
        head.host, f"{base.owner}/{base.name}", base_branch, f"{head.owner}/{head.name}", destination.branch
    )
    return comparison, base_ref


def _body(messages: Sequence[str], situations: Sequence[Situation]) -> str:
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
        return re.sub(r"(?m)^(- |)(.+)", lambda line: line[1] + _as_text(line[2]), body).strip()
    return _bullets([message.partition("\n")[0] for message in messages])


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_as_text(line)}" for line in dict.fromkeys(lines))


def _as_text(line: str) -> str:
    """Return a line that GitHub shows as it is. An `@name` becomes code, so that it notifies nobody."""
    return _CODE_OR_MENTION.sub(lambda match: match[1] or f"`{match[2]}`", markdown(scrub(line)))


def _read_template(root: Path) -> str:
    paths = [path for folder in _TEMPLATE_FOLDERS for path in sorted((root / folder).glob("[pP]*"))]
    found = next((path for path in paths if path.name.lower() in _TEMPLATE_NAMES), None)
    try:
        file = found and read_text(inside(root, found.relative_to(root)), SMALL_LIMIT)
    except SessError as error:
        warn(f"The pull request template is not used: {error.message}")
        return ""
    return file.text if file else ""
