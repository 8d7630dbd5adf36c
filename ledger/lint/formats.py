"""Findings in the forms that people, scripts and CI read."""

import os
from collections.abc import Sequence
from urllib.parse import quote

from sess import __version__
from sess.base.notices import warn
from sess.base.text import count, markdown
from sess.ledger.lint.rules import RULES, Finding

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}
# GitHub drops a step summary of over 1 MiB:
# https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-commands
_SUMMARY_BYTES = 900_000


def tally(findings: Sequence[Finding], files: int) -> str:
    """Return one sentence that counts the files, the errors and the warnings."""
    if not files:
        return "No cards, carries or handovers to check."
    if not findings:
        return f"Checked {count(files, 'file')}: no findings."
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    return f"Checked {count(files, 'file')}: {count(errors, 'error')}, {count(warnings, 'warning')}."


def location(finding: Finding) -> str:
    """Return `path:line:column:`, with any control character in the path spelled out."""
    path = finding.path if finding.path.isprintable() else ascii(finding.path)[1:-1]
    return f"{path}:{finding.line}:{finding.column}:"


def annotation(finding: Finding) -> str:
    """Return the workflow command that makes GitHub Actions show a finding beside its line."""
    place = f"file={finding.path.translate(_IN_PROPERTY)},line={finding.line},col={finding.column}"
    title = f"{finding.rule.code} {finding.rule.name}"
    return f"::{finding.severity} {place},title={title}::{finding.message.translate(_IN_MESSAGE)}"


def write_step_summary(findings: Sequence[Finding], files: int) -> None:
    """List the findings in the summary of a GitHub job, errors first. It shows ten annotations of a kind."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    lines = ["## sess lint", "", tally(findings, files), ""]
    if findings:
        lines += ["| Place | Level | Rule | Finding |", "| --- | --- | --- | --- |"]
    size = 0
    for shown, finding in enumerate(sorted(findings, key=lambda finding: finding.severity != "error")):
        rule = f"{finding.rule.code} {finding.rule.name}"
        cells = [location(finding).rstrip(":"), finding.severity, rule, finding.message]
        row = " | ".join(markdown(cell).replace("|", "\\|") for cell in cells)
        size += len(f"| {row} |\n".encode())
        if size > _SUMMARY_BYTES:
            lines += ["", f"{len(findings) - shown:,} more are in the step's log."]
            break
        lines.append(f"| {row} |")
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except OSError as error:
        warn(f"The step summary was not written to {path}: {error.strerror}.")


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
    """Return a SARIF 2.1.0 log, with the rule descriptions that GitHub's code scanning requires."""
    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.purpose},
            "fullDescription": {"text": f"{rule.purpose}. {rule.remedy}"},
            "help": {"text": rule.remedy},
            "defaultConfiguration": {"enabled": False} if rule.level == "off" else {"level": rule.level},
        }
        for rule in RULES
    ]
    run = {
        "tool": {"driver": {"name": "sess", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}
