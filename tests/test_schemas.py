"""The schemas themselves. `Sandbox.sess` holds every JSON output of the suite to them."""

import json

import pytest
from jsonschema import Draft202012Validator

from sess.cli.app import COMMANDS
from sess.ledger.model import STATUSES
from tests.support.sandbox import Result
from tests.support.schemas import FOLDER, SHARED, check_output

SCHEMAS = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
DOCTOR = {"schema": 1, "ok": True, "checks": [], "warnings": []}
CHECK = {"name": "git", "status": "ok", "detail": "2.39", "fix": None}


def test_every_command_that_prints_json_has_a_valid_schema():
    assert set(SCHEMAS) == {*COMMANDS, "common", "failure"} - {"hook", "ui", *SHARED}
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)


def test_the_vocabularies_are_whole():
    assert SCHEMAS["status"]["properties"]["items"]["items"]["properties"]["status"]["enum"] == list(STATUSES)


@pytest.mark.parametrize(
    ("output", "complaint"),
    [
        ({**DOCTOR, "new": 1}, "'new' was unexpected"),
        ({**DOCTOR, "checks": [{**CHECK, "new": 1}]}, "'new' was unexpected"),
        ({**DOCTOR, "checks": [{**CHECK, "status": "fine"}]}, "'fine' is not one of"),
        ({"ok": True, "checks": [], "warnings": []}, "'schema' is a required property"),
        ({"schema": 1, "error": "It failed.", "warnings": []}, "'ok' is a required property"),
    ],
)
def test_an_output_that_drifts_is_caught(output, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_output(["doctor", "--json"], Result(0, json.dumps(output), ""))


def test_the_outputs_that_no_other_test_asks_for_fit_too(repo):
    card = repo.sess("card", "log", "GAP", "No export", "--json").json["id"]
    assert repo.sess("card", "append", card, "plan", "1. Export", "--json").json["appended"] == "plan"
    assert repo.sess("lint", "--rules", "--json").json[0]["code"].startswith("S")
    assert repo.sess("needs", "--count", "--json").json == 0
