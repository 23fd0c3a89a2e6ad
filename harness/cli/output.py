"""Results on standard output."""

import contextlib
import dataclasses
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from harness.analysis.ranking import rank_samples
from harness.api.errors import RunError
from harness.report import agreement, samples, stress, terminal
from harness.result.kinds import ArenaResult, MetaResult, StressResult
from harness.result.read import load_result, load_run, load_suite
from harness.result.schema import Result
from harness.result.suite import SuiteSummary
from harness.result.write import Kind, json_text
from harness.runner.outcome import PartialRunError

_ROWS_SHOWN = 20


def json_line(result: Result) -> str:
    return json_text(result.model_dump() | {"path": str(result.path)})


def report(work: Callable[[], Sequence[Kind]], as_json: bool) -> Sequence[Kind]:
    """Print the results of some work, including those that it stored before a part of it failed."""
    try:
        # A user's metric may print, which would spoil the JSON.
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            results = work()
    except PartialRunError as error:
        _print(error.results, as_json)
        raise
    _print(results, as_json)
    return results


def _conclusion(result: Result) -> str | None:
    if isinstance(result, MetaResult):
        return agreement.meta_text(result)
    if isinstance(result, StressResult):
        return stress.stress_text(result)
    return agreement.arena_text(result) if isinstance(result, ArenaResult) else None


def _print(results: Sequence[Result], as_json: bool) -> None:
    if as_json:
        for result in results:
            click.echo(json_line(result))
    elif results:
        conclusions = "\n\n".join(filter(None, map(_conclusion, results)))
        click.echo((conclusions or terminal.run_table(results)) + "\n")
    for suite in getattr(results, "suites", ()):
        click.echo(terminal.suite_line(SuiteSummary.model_validate(suite)) + "\n", err=as_json)
    if not as_json:
        if any(each.cache.get("reused") for each in results) and not any(e.cache.get("computed") for e in results):
            click.echo("Every answer came from the cache. --no-cache computes them anew.")
        for path in [*(each.path for each in results), *(suite["path"] for suite in getattr(results, "suites", ()))]:
            click.echo(f"Saved {path}")


def show(path: Path, as_json: bool) -> None:
    if suite := load_suite(path):
        summary, results = suite
        click.echo(
            json_text(summary.model_dump(exclude_unset=True))
            if as_json
            else f"{terminal.scores_table(results)}\n\n{terminal.suite_line(summary, results)}"
        )
    else:
        result = load_result(path)
        click.echo(json_line(result) if as_json else _conclusion(result) or terminal.result_page(result))


def show_blend(path: Path, as_json: bool) -> None:
    from harness.report.blend import blend_text
    from harness.result.blend import read_blend

    blend = read_blend(path)
    text = f"\n{blend_text(blend)}\n\nSaved {path}. Use it as --metric blend:file={shlex.quote(str(path))}"
    click.echo(json_text(blend.model_dump() | {"path": str(path)}) if as_json else text)


def show_slices(path: Path, column: str, as_json: bool) -> None:
    from harness.analysis.slices import slices

    found = slices(load_run(path, "show --by"), column)
    if as_json:
        plain = {name: {score: each.model_dump() for score, each in scores.items()} for name, scores in found.items()}
        click.echo(json_text({"column": column, "groups": plain}))
    else:
        click.echo(terminal.slices_table(column, found))


def show_forecast(settings: dict[str, Any], as_json: bool) -> None:
    from harness.commands.dry_run import dry_run
    from harness.report.forecast import forecast_text

    forecasts = dry_run(**settings)
    if whole := [each for each in forecasts if not each.error]:
        click.echo(
            "\n".join(json_text(dataclasses.asdict(each)) for each in whole) if as_json else forecast_text(whole)
        )
    if failures := [f"{each.task}: {each.error}" for each in forecasts if each.error]:
        raise RunError("\n".join(failures))


def show_card(folders: Sequence[Path], format: str, *, intervals: bool, all_scores: bool, as_json: bool) -> None:
    from harness.analysis.card import card
    from harness.report.card import card_text

    found = card(folders, all_scores=all_scores)
    click.echo(
        json_text(dataclasses.asdict(found)) + "\n" if as_json else card_text(found, format, intervals=intervals),
        nl=False,
    )


def show_samples(
    result: Result, score: str | None, selection: dict[str, Any], export: Path | None, as_json: bool
) -> None:
    records = rank_samples(result, score, **selection) if score else list(result.samples())
    if export:
        samples.export(result, records, export)
    elif as_json:
        for record in records:
            click.echo(json_text(record))
    elif score:
        shown = records[: selection["top"] or _ROWS_SHOWN]
        click.echo(samples.samples_table(shown, score))
        click.echo(f"\n{len(shown)} of {result.counts['samples']} samples", err=True)
