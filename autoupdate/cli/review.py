"""`review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from autoupdate.base.escape import code, inert_json
from autoupdate.cli.shared import json_option, write_job_summary

if TYPE_CHECKING:
    from autoupdate.commands.review import Review


@click.command()
@click.option(
    "--base",
    metavar="REF",
    help="The branch that HEAD is to be merged into. In Actions, the pull request's by default.",
)
@click.option("--accept", is_flag=True, help="Let holds pass, as the label autoupdate:accept does in Actions.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a report with charts.")
@json_option
def review(base: str | None, accept: bool, html: Path | None, as_json: bool) -> None:
    """Check the data that the current branch changes.

    For each .dvc file that differs from the base, it confirms that the new data is really stored, compares it with
    the base's data, and runs the checks. The exit status is 1 if data is missing, if a check fails, or if a hold
    was not accepted.

    \b
    Example:
      autoupdate review --base origin/main --html report.html
    """
    from autoupdate.commands import review as command
    from autoupdate.report import html as page
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        result = command.review(checkout, base, accept=accept)
    write_job_summary(lambda: _summary(result))
    if html and (files := page.of_members(result.members)):
        page.write(html, "Changes in the data", files)
    if as_json:
        _print_json(result)
    else:
        _print(result)
    sys.exit(0 if result.is_green else 1)


def _summary(result: Review) -> str:
    from autoupdate.report import markdown

    text = markdown.review(result.members, result.errors, result.acceptance.given)
    return f"❌ {code(result.acceptance.why_not)}\n\n{text}" if result.acceptance.why_not else text


def _print_json(result: Review) -> None:
    from autoupdate.report import console, json

    findings = [
        f"{member.snapshot.file}: {finding.text(False)}"
        for member in result.members
        for finding in member.findings
        if finding.verdict != "note"
    ]
    answer = {
        "verdict": result.verdict,
        "not_checked": result.not_checked,
        "accepted": result.acceptance.given,
        "reasons": [reason for reason in (*result.errors, *findings, result.acceptance.why_not) if reason],
        "snapshots": [json.of_member(member, console.shows_all_values()) for member in result.members],
    }
    click.echo(inert_json(answer))


def _print(result: Review) -> None:
    from autoupdate.report import console, terminal

    if not result.members and not result.errors:
        closing = "No pointer changed."
    elif result.acceptance.given:
        closing = "Verdict: hold, accepted."
    elif result.verdict == "pass" and result.not_checked:
        closing = "Verdict: Not checked. Nothing holds it, but some content could be compared only by bytes or lines."
    else:
        closing = f"Verdict: {result.verdict}. {result.acceptance.why_not}"
    errors = [console.line(error, "red") for error in result.errors]
    console.show(*terminal.diffs(result.members), *errors, console.line(closing))
