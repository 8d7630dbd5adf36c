"""`sess find`."""

from typing import Annotated

import typer

from sess.agents.clients import live_sessions
from sess.base.errors import UsageError
from sess.base.notices import warn
from sess.base.text import listing, one_line, plain
from sess.cli.options import Common
from sess.cli.output import show, show_json, tell
from sess.cli.past import show_session, time_ago, whereabouts_json
from sess.history.search import Hit, find_sessions
from sess.repo.checkout import locate


def command(
    common: Common,
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="Text that the session must hold.")],
    here: Annotated[bool, typer.Option("--here", help="Keep to this repository.")] = False,
    since: Annotated[
        str | None, typer.Option("--since", metavar="AGE", help="Keep to the last 12h, 3d, 2w or the like.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=1, help="Show at most N sessions.")] = 20,
) -> int:
    """Search what was said and changed in every session.

    Each word must occur in a prompt, a reply, the title, the branch or a changed path. Case does not matter,
    and a part of a word is enough.

    Example: sess find webhook retry
    """
    words = [plain(word).strip() for word in words if plain(word).strip()]
    if not words:
        raise UsageError("There is nothing to search for.", "Give a word, or see `sess list --recent`.")
    found = find_sessions(
        words,
        live_sessions(),
        within=locate(common.folder).root if here else None,
        since=time_ago(since) if since is not None else 0,
        limit=limit,
    )
    more = f"More sessions match than the {limit} shown. Add a word, or raise --limit."
    if common.json:
        if found.has_more:
            warn(more)
        show_json([_hit_json(hit) for hit in found.hits])
        return 0
    for hit in found.hits:
        show_session(hit.session, hit.title, hit.repository, "" if hit.snippet == hit.title else hit.snippet)
    if found.has_more:
        show(f"\n{more}")
    if found.hits:
        tell("\nRead one with `sess show --session ID`, or go on with it with `sess reopen ID`.")
    else:
        show(f"No session holds {listing([f'`{one_line(word, 40)}`' for word in words], 6)}.")
    return 0


def _hit_json(hit: Hit) -> dict[str, object]:
    identity = {"id": hit.session.id, "agent": hit.session.agent, "name": hit.title}
    return {**identity, **whereabouts_json(hit.session, hit.repository), "snippet": hit.snippet}
