"""`sess lint`: check cards, carries and handovers."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from sess.base.errors import UsageError
from sess.base.notices import warn
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell
from sess.ledger.lint import formats
from sess.ledger.lint.linter import lint
from sess.ledger.lint.rules import RULES, Finding
from sess.ledger.lint.targets import find_targets, open_project

Format = Literal["text", "json", "github", "sarif"]


def _show_rules(as_json: bool) -> None:
    if as_json:
        show_json(
            [
                {"code": rule.code, "rule": rule.name, "severity": rule.level, "purpose": rule.purpose}
                for rule in RULES
            ]
        )
        return
    for rule in RULES:
        show(Styled(rule.code, "bold"), f" {rule.name:16} {rule.level:7} {rule.purpose}")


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


def _write_step_summary(summary: str) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(summary)
    except OSError as error:
        warn(f"The step summary was not written to {path}: {error.strerror}.")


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
        str | None,
        typer.Option(
            metavar="REF", help="Also report cards rewritten since REF, and IDs that REF has taken."
        ),
    ] = None,
    no_carries: Annotated[
        bool, typer.Option("--no-carries", help="Fail on any carry, to keep them off the default branch.")
    ] = False,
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
    findings = lint(project, targets, base, no_carries=no_carries)
    fixed = []
    if repair:
        from sess.ledger.lint.fixes import fix

        fixed = fix(project, findings)
    if fixed:
        findings = lint(project, targets, base, no_carries=no_carries)
    if style == "github":
        _write_step_summary(formats.step_summary(findings, len(targets)))
    if as_json:
        show_json({"findings": list(map(formats.as_json, findings)), "checked": len(targets), "fixed": fixed})
    else:
        _show_findings(findings, style)
        for path in fixed:
            tell(f"Fixed {path}")
        tell(formats.tally(findings, len(targets)))
    failures = findings if strict else [finding for finding in findings if finding.severity == "error"]
    return 1 if failures else 0
