"""A run's results in the terminal."""

from collections.abc import Iterable, Sequence

from rich.console import RenderableType

from autoupdate.model.options import Options
from autoupdate.model.results import Member, Outcome, Result
from autoupdate.report import words
from autoupdate.report.console import line, show, shows_all_values, table


def diffs(members: Iterable[Member]) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for member in members:
        if comparison := words.with_all_findings(member):
            from autoupdate.report.diff_terminal import render

            parts.append(render(comparison, member.snapshot.path, member.show_values or shows_all_values()))
        else:
            parts += [line(f"{f.verdict}: {member.snapshot.file}: {f.text(False)}", "yellow") for f in member.findings]
        if member.show_values or shows_all_values():
            parts += [line(f"  | {text}", "dim") for f in member.findings for text in f.output.splitlines()]
        parts += [line(f"Read by {', '.join(member.dependents)}")] if member.dependents else []
        parts += [line("")] if member.comparison else []
    return parts


def run(results: Sequence[Result], options: Options) -> None:
    if not results:
        return show(line(f"No updates. {_why_none(options)}"))
    proposed = [member for result in results if result.outcome is Outcome.PROPOSED for member in result.changed]
    parts = diffs(proposed) if options.dry_run else []
    parts.append(table(("Update", "Outcome", "Change", "Where"), map(_row, results)))
    notes = []
    for result in results:
        style = "red" if result.outcome is Outcome.FAILED else ""
        if result.outcome is not Outcome.SKIPPED:  # Its row has the reasons.
            notes += [line(f"{result.update.name}: {reason}", style) for reason in words.reasons(result)]
        if result.private and (result.show_private or shows_all_values()):
            notes += [line(f"  | {text}", "dim") for text in result.private.splitlines()]
        elif result.private:
            notes.append(
                line("  Its output is hidden, since it may be private. A terminal or `show_values: true` shows it.")
            )
    if options.dry_run:
        notes.append(line("Dry run: nothing was written.", "dim"))
    elif proposed and not options.push:
        notes.append(line("The new data is only in this clone's cache. `autoupdate run --push` stores and shares it."))
    return show(*parts, *([line(""), *notes] if notes else []))


def _why_none(options: Options) -> str:
    if options.filter or options.shard[1] > 1:
        return "Nothing matches."
    if options.dry_run:
        return "Opt a snapshot in with `autoupdate add`."
    steps = ", commit it and push" if options.push else " and commit it"
    return f"Opt a snapshot in with `autoupdate add`{steps}."


def _row(result: Result) -> list[str]:
    changes = [f"{member.snapshot.name}: {words.change(member)}" for member in result.changed]
    if result.outcome is Outcome.SKIPPED:
        changes = words.reasons(result)
    shown = [] if result.outcome in (Outcome.FAILED, Outcome.DECLINED) else changes[:5]
    more = [f"and {len(changes) - 5} more"] if shown and len(changes) > 5 else []
    where = result.pull_request_url or (result.update.branch if result.waiting else "")
    return [result.update.name, words.outcome(result), "\n".join(shown + more), where]
