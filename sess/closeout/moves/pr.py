"""The `pr` move, which opens a pull request for a feature branch on GitHub."""

from sess.closeout.actions.pull_request import OpenPullRequest
from sess.closeout.facts import Facts
from sess.closeout.moves import Move
from sess.closeout.moves.compose import expected_commits
from sess.closeout.moves.pr_text import draft_body, draft_title
from sess.closeout.plan import Plan
from sess.repo.branches import is_long_lived
from sess.repo.github.creation import Comparison, find_base_repository
from sess.repo.github.remotes import Remotes
from sess.repo.push import Destination, find_base, find_destination, messages_since


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """Record the branch's links in the plan, and offer a pull request where it has work and none is open."""
    situation, default, branch = facts.situation, facts.default_branch, plan.branch
    workspace, lookup = situation.workspace, situation.pr
    if lookup.outcome == "not-applicable" or not (default and branch and plan.head):
        return []
    if lookup.pr and lookup.pr.state == "OPEN":
        plan.pr_url = lookup.pr.url
        return []
    if is_long_lived(branch, default.name, workspace.settings.long_lived):
        return []
    destination = find_destination(workspace.git, branch, default.name)
    found = _comparison(facts, destination, default.name) if destination else None
    if destination is None or found is None:
        return []
    comparison, base_ref = found
    plan.compare_url = comparison.url

    closes = facts.closes_here(plan)
    coming = [commit.message for _, other in closes for commit in expected_commits(other)]
    messages = messages_since(workspace.git, base_ref) + coming
    has_landed = lookup.pr is not None and lookup.pr.state == "MERGED" and not coming
    if not messages or has_landed:
        return []
    title, body = draft_title(messages), draft_body(messages, [close.situation for close in closes])
    is_draft = plan.wishes.draft or any(other.shape == "park" for _, other in closes)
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


def _comparison(facts: Facts, destination: Destination, default: str) -> tuple[Comparison, str] | None:
    """Return the two branches and the base's ref in this clone, or None where the remote is not GitHub."""
    git, settings = facts.situation.workspace.git, facts.situation.workspace.settings
    remotes = Remotes(git, settings.github_hosts)
    head = remotes.by_name.get(destination.remote)
    if head is None:
        return None
    base = find_base_repository(git, remotes, head, destination.branch, settings)
    base_remote = next((name for name, repository in remotes.by_name.items() if repository == base), None)
    # A fork's own branches cannot be the base of a pull request in its parent.
    base_branch, base_ref = find_base(git, destination, default, base_remote, settings.long_lived)
    comparison = Comparison(
        head.host, f"{base.owner}/{base.name}", base_branch, f"{head.owner}/{head.name}", destination.branch
    )
    return comparison, base_ref
