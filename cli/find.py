"""`sess find`."""

from typing import Annotated

from sess.agents.clients import live_sessions
from sess.base.errors import UsageError
from sess.base.notices import warn
from sess.base.text import listing, one_line, plain
from sess.cli.options import Common, argument, flag, option
from sess.cli.output import show, show_json, tell
from sess.cli.past import session_json, show_session, time_ago
from sess.history.search import find_sessions
from sess.repo.checkout import locate


def command(
    common: Common,
    words: Annotated[list[str], argument("WORDS...", "Text that the session must hold.")],
    here: Annotated[bool, flag("--here", "Keep to this repository.")] = False,
    since: Annotated[
        str | None, option("--since", "AGE", "Keep to the last 12h, 3d, 2w or the like.")
    ] = None,
    limit: Annotated[int, option("--limit", "N", "Show at most N sessions.", min=1)] = 20,
) -> int:
    """Search what was said and changed in every session.

    Each word must occur in a prompt, a reply, the title, the branch or a changed path. Case does not matter,
    and a part of a word is enough.

    Example: sess find webhook retry
    """
    words = [plain(word).strip() for word in words if plain(word).strip()]
    if not words:
        raise UsageError("There is nothing to search for.", "Give a word, or see `sess list --recent`.")
    within = locate(common.folder).root if here else None
    earliest = 0 if since is None else time_ago(since)
    hits, has_more = find_sessions(words, live_sessions(), limit, within=within, since=earliest)
    more = f"More sessions match than the {limit} shown. Add a word, or raise --limit."
    if common.json:
        if has_more:
            warn(more)
        show_json([{**session_json(hit.session, hit.worktree), "snippet": hit.snippet} for hit in hits])
        return 0
    for session, worktree, snippet in hits:
        show_session(session, worktree, "" if snippet == session.name else snippet)
    if has_more:
        show(f"\n{more}")
    if hits:
        tell("\nRead one with `sess show --session ID`, or go on with it with `sess reopen ID`.")
    else:
        which = "such session" if here or since else "session"
        show(f"No {which} holds {listing([f'`{one_line(word, 40)}`' for word in words], 6)}.")
    return 0
