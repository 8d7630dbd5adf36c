"""`sess lint`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from sess.base.errors import UsageError
from sess.base.text import count
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell
from sess.ledger.lint import formats
from sess.ledger.lint.linter import lint
from sess.ledger.lint.rules import Finding, Rule
from sess.ledger.lint.targets import find_targets, open_project

Format = Literal["text", "json", "github", "sarif"]


def _show_rules(as_json: bool) -> None:
    if as_json:
        show_json(
            [{"code": r.code, "rule": r.label, "severity": r.level, "purpose": r.purpose} for r in Rule]
        )
        return
    for rule in Rule:
        show(Styled(rule.code, "bold"), f" {rule.label:16} {rule.level:7} {rule.purpose}")


def _show_findings(findings: Sequence[Finding], style: Format) -> None:
    if style == "sarif":
        show(json.dumps(formats.sarif(findings), indent=2))
        return
    for finding in findings:
        if style == "github":
            show(formats.annotation(finding))
        else:
            is_error = finding.severity == "error"
            code = Styled(finding.rule.code, "red" if is_error else "yellow")
            suffix = Styled("" if is_error else " (warning)", "dim")
            show(Styled(formats.location(finding), "bold"), " ", code, f" {finding.message}", suffix)


def _tally(findings: Sequence[Finding], files: int) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    found = (
        f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}" if findings else "no findings"
    )
    return (
        f"Checked {count(files, 'file')}: {found}." if files else "No cards, carries or handovers to check."
    )


def command(
    common: Common,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Files or folders. By default, every ledger in the repository."
        ),
    ] = None,
    repair: Annotated[
        bool, typer.Option("--fix", help="Make the safe repairs. A card is never changed.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also report cards whose text was changed since REF.")
    ] = None,
    style: Annotated[Format, typer.Option("--format", help="How to print the findings.")] = "text",
    rules: Annotated[bool, typer.Option("--rules", help="List the rules and their default levels.")] = False,
) -> int:
    """Check cards, carries and handovers.

    Example: sess lint --strict --base origin/main
    """
    if common.json and style in ("github", "sarif"):
        raise UsageError(f"--json and --format {style} ask for different output.", "Pass one of them.")
    as_json = common.json or style == "json"
    if rules:
        _show_rules(as_json)
        return 0
    if common.session is not None:
        from sess.cli.selection import follow_named_session

        follow_named_session(common, writes=repair)
    project = open_project(common.folder)
    targets = find_targets(project, [common.folder / path for path in paths or ()])
    findings, fixed = lint(project, targets, base), []
    if repair:
        from sess.ledger.lint.fixes import fix

        if fixed := fix(project, findings):
            findings = lint(project, targets, base)
    if as_json:
        show_json({"findings": list(map(formats.as_json, findings)), "checked": len(targets), "fixed": fixed})
    else:
        _show_findings(findings, style)
        for path in fixed:
            tell(f"Fixed {path}")
        tell(_tally(findings, len(targets)))
    return int(any(strict or finding.severity == "error" for finding in findings))
