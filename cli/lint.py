"""`sess lint`: check cards, carries and handovers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from sess.base.errors import UsageError
from sess.cli.options import Common, argument, flag, option
from sess.cli.output import Styled, show, show_json, tell
from sess.ledger.lint import formats
from sess.ledger.lint.files import Project
from sess.ledger.lint.linter import fix, lint
from sess.ledger.lint.rules import RULES, Finding

Format = Literal["text", "json", "github", "sarif"]


def _show_rules(as_json: bool) -> None:
    rows = []
    for rule in RULES:
        rows.append({"code": rule.code, "rule": rule.name, "severity": rule.level, "purpose": rule.purpose})
        if not as_json:
            show(Styled(rule.code, "bold"), f" {rule.name:16} {rule.level:7} {rule.purpose}")
    if as_json:
        show_json(rows)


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


def command(
    common: Common,
    paths: Annotated[
        list[Path] | None,
        argument("[PATH]...", "Files or folders. By default, every ledger in the repository."),
    ] = None,
    repair: Annotated[bool, flag("--fix", "Make the safe repairs. A card is never changed.")] = False,
    strict: Annotated[bool, flag("--strict", "Fail on warnings too.")] = False,
    base: Annotated[
        str | None,
        option("--base", "REF", "Also report cards rewritten since REF, and IDs that REF has taken."),
    ] = None,
    no_carries: Annotated[
        bool, flag("--no-carries", "Fail on any carry, to keep them off the default branch.")
    ] = False,
    style: Annotated[Format, flag("--format", "How to print the findings.")] = "text",
    rules: Annotated[bool, flag("--rules", "List the rules and their default levels.")] = False,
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
    paths = [common.folder / path for path in paths or ()]
    project = Project(common.folder, paths, base)
    findings = lint(project, no_carries=no_carries)
    fixed = fix(project, findings) if repair else []
    if fixed:
        findings = lint(Project(common.folder, paths, base), no_carries=no_carries)
    checked = len(project.targets)
    if style == "github":
        formats.write_step_summary(findings, checked)
    if as_json:
        rows = [found._asdict() | {"code": found.rule.code, "rule": found.rule.name} for found in findings]
        show_json({"findings": rows, "checked": checked, "fixed": fixed})
    else:
        _show_findings(findings, style)
        for path in fixed:
            tell(f"Fixed {path}")
        tell(formats.tally(findings, checked))
    failing_levels = ("error", "warning") if strict else ("error",)
    return int(any(finding.severity in failing_levels for finding in findings))
