"""Ownership from the records of Codex's patches."""

import json
import time
import uuid
from datetime import UTC, datetime

import pytest

from sess.agents.codex.client import CLIENT
from sess.agents.reading import read_digest
from sess.ledger.ownership.classify import own_files
from sess.ledger.select_session import subject_of
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.workspace import open_workspace


def owners_after(repo, *records):
    stamp = datetime.fromtimestamp(time.time(), UTC).isoformat()
    meta = "session_meta", {"id": str(uuid.uuid4()), "cwd": str(repo.path), "source": "cli"}
    prompt = "event_msg", {"type": "user_message", "message": "Work"}
    lines = [
        {"timestamp": stamp, "type": kind, "payload": payload} for kind, payload in (meta, prompt, *records)
    ]
    rollout = repo.write("../rollout.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    session, workspace = CLIENT.from_transcript(rollout), open_workspace(repo.path)
    digest, checkout = read_digest(session), workspace.checkout()
    files = own_files(workspace, subject_of(session), digest, checkout, [], Inheritance())
    return {file.path: file.owner for file in files}


@pytest.mark.parametrize(("by_hand", "owner"), [("", "mine"), ("by hand\n", "shared")])
def test_a_patch_that_moves_and_edits_a_file_is_replayed_on_its_old_content(repo, by_hand, owner):
    (repo / "README.md").unlink()
    repo.write("intro.md", f"# App\n{by_hand}")
    diff = "@@ -1 +1 @@\n-# app\n+# App\n\n\nMoved to: intro.md"
    changes = {str(repo / "README.md"): {"type": "update", "move_path": "intro.md", "unified_diff": diff}}
    applied = "event_msg", {"type": "patch_apply_end", "success": True, "changes": changes}
    assert owners_after(repo, applied) == {"README.md": owner, "intro.md": owner}


@pytest.mark.parametrize(("by_hand", "owner"), [("", "mine"), ("by hand\n", "shared")])
def test_a_file_that_is_deleted_and_added_again_keeps_the_authors_of_its_lines(repo, by_hand, owner):
    path = repo.write("README.md", f"# App\n{by_hand}")
    records = []
    for kind, title in (("delete", "app"), ("add", "App")):
        changes = {str(path): {"type": kind, "content": f"# {title}\n{by_hand}"}}
        records.append(("event_msg", {"type": "patch_apply_end", "success": True, "changes": changes}))
    assert owners_after(repo, *records) == {"README.md": owner}


def test_what_codex_deleted_counts_for_more_than_an_output_that_showed_other_files_too(repo):
    path = repo.write("README.md", "# app\nShared line\n")
    arguments = json.dumps({"cmd": "cat README.md other.md"})
    call = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": arguments}
    shown = "Process exited with code 0\nOutput:\n# app\nShared line\n"
    output = {"type": "function_call_output", "call_id": "1", "output": shown}
    records = [("response_item", call), ("response_item", output)]
    for kind, content in (("delete", "# app\n"), ("add", repo.read("README.md"))):
        changes = {str(path): {"type": kind, "content": content}}
        records.append(("event_msg", {"type": "patch_apply_end", "success": True, "changes": changes}))
    assert owners_after(repo, *records) == {"README.md": "mine"}


def test_where_only_the_models_patch_is_recorded_that_is_replayed(repo):
    repo.write("README.md", "# App\n")
    repo.write("new.py", "A = 1\n")
    patch = "*** Update File: README.md\n@@\n-# app\n+# App\n*** Add File: new.py\n+A = 1"
    call = {
        "type": "custom_tool_call",
        "name": "apply_patch",
        "call_id": "1",
        "input": f"{patch}\n*** End Patch",
    }
    summary = "Success. Updated the following files:\nM README.md\nA new.py\n"
    output = {"type": "custom_tool_call_output", "call_id": "1", "output": summary}
    found = owners_after(repo, ("response_item", call), ("response_item", output))
    assert found == {"README.md": "mine", "new.py": "mine"}
