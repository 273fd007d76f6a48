"""`review`."""

import sys
from pathlib import Path

import click

from autoupdate.base.escape import inert_json
from autoupdate.cli.shared import json_option, write_job_summary


@click.command()
@click.option("--base", required=True, metavar="REF", help="What HEAD is to be merged into.")
@click.option("--accept", is_flag=True, help="Let holds pass, as the label autoupdate:accept does in Actions.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a report with charts.")
@json_option
def review(base: str, accept: bool, html: Path | None, as_json: bool) -> None:
    """Check the data behind the .dvc files that HEAD changes.

    Each new object must be in the store with the right hash and size. The exit status is 1 if one is not, if a
    check fails, or if a hold was not accepted.

    \b
    Example:
      autoupdate review --base origin/main --html report.html
    """
    from autoupdate.base.redact import redact, redact_values
    from autoupdate.commands.review import Review, is_accepted
    from autoupdate.report import console, json, markdown, terminal
    from autoupdate.report import html as page
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        reviewer = Review(checkout, base)
        members, errors = reviewer.members(), reviewer.errors
    verdicts = {finding.verdict for member in members for finding in member.findings} | ({"fail"} if errors else set())
    verdict = next((verdict for verdict in ("fail", "hold") if verdict in verdicts), "pass")
    accepted = verdict == "hold" and (accept or is_accepted())
    write_job_summary(lambda: markdown.review(members, errors, accepted))
    if html and (files := [(m.snapshot.path, m.comparison, m.show_values) for m in members if m.comparison]):
        html.write_text(redact(page.render("Changes in the data", files)), "utf-8")
    if as_json:
        findings = [f"{m.snapshot.file}: {f.text(False)}" for m in members for f in m.findings if f.verdict != "note"]
        snapshots = [json.of_member(member, console.shows_all_values()) for member in members]
        reasons = redact_values([*errors, *findings])
        click.echo(inert_json({"verdict": verdict, "accepted": accepted, "reasons": reasons, "snapshots": snapshots}))
    else:
        closing = f"Verdict: {verdict}{', accepted' * accepted}." if members or errors else "No pointer changed."
        console.show(*terminal.diffs(members), *(console.line(error, "red") for error in errors), console.line(closing))
    sys.exit(verdict != "pass" and not accepted)
