"""Opening the plans and journals of the first release.

It stored a move's inputs as pairs of text, and a step's progress as an untyped dictionary. Both are now the
fields of an action. A plan of today has no `settles`, and passes through unchanged.
"""

import json
from collections.abc import Callable

from sess.base.files import fingerprint
from sess.base.state import Document


def upgrade_plan(plan: Document) -> Document:
    if "settles" not in plan:
        return plan
    return plan | {"moves": [_upgrade_move(move, plan) for move in plan["moves"]]}


def upgrade_journal(journal: Document, load_merge_record: Callable[[], Document]) -> Document:
    """The first release kept the tips of a merge that was under way in a document of their own."""
    plan = journal["plan"]
    if "settles" not in plan:
        return journal
    moves = {move["id"]: move for move in plan["moves"]}
    steps = []
    for step in journal["steps"]:
        move = moves[step["moves"][0]]
        action = _action(move) | _progress(move, step, load_merge_record)
        settles = plan["settles"].get(move["id"], ())
        if move["kind"] == "commit":
            settles = step["facts"].get("notes", ())
        steps.append(step | {"action": action, "settles": settles})
    replaced = upgrade_journal(journal["replaced"], load_merge_record) if journal.get("replaced") else None
    upgraded = upgrade_plan(plan) | {"hash": fingerprint(json.dumps(plan))[:8]}
    return journal | {"plan": upgraded, "steps": steps, "replaced": replaced}


def _upgrade_move(move: Document, plan: Document) -> Document:
    is_about_refs = move["kind"] in ("merge", "prune", "push")
    return move | {
        "action": _action(move),
        "refs": list(plan["refs"]) if is_about_refs else [],
        "settles": plan["settles"].get(move["id"], ()),
        "reason": dict(move["arguments"]).get("reason", ""),
    }


def _action(move: Document) -> Document:
    given = dict(move["arguments"])
    match move["kind"]:
        case "stop":
            job = given | {"id": given["job"], "standing": True, "roots": json.loads(given["roots"])}
            return {"action": "stop", "job": job}
        case "commit":
            return {"action": "commit", "message": move["draft"] or "", "paths": move["paths"]}
        case "merge":
            return given | {"action": "merge"}
        case "prune" if "worktree" in given:
            return given | {"action": "remove-worktree", "folder": given["worktree"]}
        case "prune":
            return given | {"action": "delete-branch", "config": json.loads(given["config"])}
        case "push":
            action = {"action": "push", "default_branch": given["main"] or None}
            action["target"] = _target(given["branch"], given["remote"], given["before"])
            if "main_remote" in given:
                action["after_merge"] = _target(given["main"], given["main_remote"], given["main_before"])
            return action
    return {"action": "files", "edits": move["edits"]}


def _target(branch: str, remote: str, before: str) -> Document:
    return {"branch": branch, "remote": remote, "before": before or None}


def _progress(move: Document, step: Document, load_merge_record: Callable[[], Document]) -> Document:
    facts: Document = step["facts"]
    if move["edits"]:
        return {"backups": facts}
    if move["kind"] == "push":
        return {"went_out": step["state"] == "done"}
    if move["kind"] == "merge" and not facts:
        record = load_merge_record()
        if record.get("from") == dict(move["arguments"])["from"]:
            return dict(record["undo"])
    return facts
