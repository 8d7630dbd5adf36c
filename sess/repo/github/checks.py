"""The state of a pull request's checks."""

from sess.base.text import one_line
from sess.repo.github.model import ChecksState
from sess.repo.github.query import Node, is_complete, nested, nodes

_OVERALL_STATES: dict[str, ChecksState] = {
    "SUCCESS": "passing",
    "PENDING": "pending",
    "EXPECTED": "pending",
    "FAILURE": "failing",
    "ERROR": "failing",
}
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "CANCELLED", "ACTION_REQUIRED", "STARTUP_FAILURE")
_PASSED = ("SUCCESS", "SKIPPED", "NEUTRAL")
_NOT_STARTED = "9999"  # Sorts after every timestamp.


def read_checks(pull: Node) -> tuple[ChecksState | None, tuple[str, ...]]:
    """Return the state of the checks on a PR's last commit, and the names of those that fail."""
    commits = nodes(pull, "commits")
    rollup = nested(commits[-1], "commit", "statusCheckRollup") if commits else None
    if not rollup:
        return None, ()
    runs = _newest_runs(nodes(rollup, "contexts"))
    failing = [one_line(run.get("name") or run["context"], 80) for run in runs if _outcome(run) in _FAILED]
    state = _OVERALL_STATES.get(rollup["state"])
    # GitHub's overall state also counts runs that a later one replaced, so it is only the fallback.
    if runs and is_complete(rollup, "contexts"):
        if failing:
            state = "failing"
        elif any(_outcome(run) not in _PASSED for run in runs):
            state = "pending"
        elif state == "failing":
            state = "passing"
    if state != "failing":
        return state, ()
    return state, tuple(dict.fromkeys(failing))


def _outcome(run: Node) -> str | None:
    """Return a check run's conclusion or a commit status's state."""
    return run.get("conclusion") or run.get("state")


def _newest_runs(runs: list[Node]) -> list[Node]:
    """Return the newest run of each check, told apart by name, workflow and event.

    `gh pr checks` does the same: https://github.com/cli/cli/blob/trunk/pkg/cmd/pr/checks/aggregate.go
    """
    newest: dict[tuple[str | None, ...], Node] = {}
    for run in runs:
        workflow_run = nested(run, "checkSuite", "workflowRun")
        workflow = nested(workflow_run, "workflow", "name")
        check = (run.get("context"), run.get("name"), workflow, nested(workflow_run, "event"))
        if check not in newest or _start_time(run) >= _start_time(newest[check]):
            newest[check] = run
    return list(newest.values())


def _start_time(run: Node) -> str:
    if run.get("startedAt"):
        return str(run["startedAt"])
    return "" if _outcome(run) else _NOT_STARTED
