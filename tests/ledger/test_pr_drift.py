import pytest

from sess.ledger.resume.drift import pr_drift
from sess.repo.github.model import Lookup, PullRequest

URL = "https://github.com/acme/app/pull/7"


def found(**changes):
    return Lookup(
        "found", PullRequest(URL, 7, "Retry", "OPEN", "retry", "0" * 40, "main", "")._replace(**changes)
    )


@pytest.mark.parametrize(
    ("noted", "lookup", "expected"),
    [
        (URL, found(), []),
        ("#7", found(), []),
        (None, Lookup("unknown"), []),
        (URL, Lookup("unknown"), [f"Its pull request {URL} is in an unknown state."]),
        (URL, Lookup("none"), [f"Its pull request {URL} is no longer found for its branch."]),
        (URL, found(state="MERGED"), [f"Pull request #7 is merged: {URL}"]),
        (URL, found(checks="failing"), [f"Pull request #7 has failing checks: {URL}"]),
        (None, found(), [f"Pull request #7 is open, which it does not mention: {URL}"]),
    ],
)
def test_what_became_of_the_pull_request(noted, lookup, expected):
    assert [each.text for each in pr_drift(noted, lookup)] == expected
