"""Findings in the forms that people, scripts and CI read."""

import os
from collections.abc import Sequence
from urllib.parse import quote

from sess import __version__
from sess.ledger.lint.rules import Finding, Rule

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def location(finding: Finding) -> str:
    path = finding.path if finding.path.isprintable() else ascii(finding.path)[1:-1]
    return f"{path}:{finding.line}:{finding.column}:"


def as_json(finding: Finding) -> dict[str, object]:
    return {**finding._asdict(), "code": finding.rule.code, "rule": finding.rule.label}


def annotation(finding: Finding) -> str:
    """A GitHub Actions workflow command."""
    place = f"file={finding.path.translate(_IN_PROPERTY)},line={finding.line},col={finding.column}"
    title = f"{finding.rule.code} {finding.rule.label}"
    return f"::{finding.severity} {place},title={title}::{finding.message.translate(_IN_MESSAGE)}"


def _sarif_result(finding: Finding) -> dict[str, object]:
    scheme = "file://" if os.path.isabs(finding.path) else ""
    place = {
        "artifactLocation": {"uri": scheme + quote(os.fsencode(finding.path))},
        "region": {"startLine": finding.line, "startColumn": finding.column},
    }
    return {
        "ruleId": finding.rule.code,
        "level": finding.severity,
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}],
    }


def sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = [
        {
            "id": rule.code,
            "name": rule.label,
            "shortDescription": {"text": rule.purpose},
            "defaultConfiguration": {"level": rule.level},
        }
        for rule in Rule
    ]
    run = {
        "tool": {"driver": {"name": "sess", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}
