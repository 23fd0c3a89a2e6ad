"""Tables for a terminal."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.report.escapes import harmless
from harness.result import caveats
from harness.result.kinds import ShardResult
from harness.result.schema import Estimate, Result
from harness.result.setting import setting
from harness.result.suite import SuiteSummary
from harness.runtime.usage import money

_MOST_MEMBERS_NAMED = 10
_MOST_GROUPS_OF_A_SUITE = 60
_CAVEATS = ("missing", "unfinished_thinking")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> str:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        drawn.add_column(Text(harmless(name)), justify="right" if name in numeric else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(harmless(cell)) for cell in row))
    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 400)
    with console.capture() as captured:
        console.print(drawn)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e7 else f"{value:.3e}"


def interval(low: float | None, high: float | None) -> str:
    return f"[{number(low)}, {number(high)}]"


def brief(text: str, most: int = 80) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 3] + "..."


def _cells(name: str, score: Estimate, unfinished: int = 0) -> list[str]:
    direction = "" if score.higher_is_better else " (lower is better)"
    marks = _marks(score.missing, unfinished)
    return [name + direction, number(score.value), interval(score.low, score.high), f"{score.n}{marks}"]


def _marks(missing: int, unfinished: int) -> str:
    counts = [f"{count} {word}" for word, count in {"missing": missing, "unfinished": unfinished}.items() if count]
    return f" ({', '.join(counts)})" if counts else ""


def run_table(results: Sequence[Result]) -> str:
    """Return the table that follows a run, with each group's main score unless those would bury the tasks' own."""
    if len(results) == 1 or sum(len(each.groups) for each in results) <= _MOST_GROUPS_OF_A_SUITE:
        return scores_table(results, groups="main")
    return f"{scores_table(results)}\n\n`harness show` on a task's folder gives the scores of its groups."


def slices_table(column: str, slices: Mapping[str, Mapping[str, Estimate]]) -> str:
    rows = [[brief(name), *_cells(*score)] for name, scores in slices.items() for score in scores.items()]
    return table([column, "Score", "Value", "95% interval", "n"], rows, numeric=("Value", "n"))


def scores_table(results: Sequence[Result], *, groups: Literal["all", "main"] | None = None) -> str:
    several_models = len({(each.model.adapter, each.model.title) for each in results}) > 1
    of_tasks = any(each.task.spec is not None for each in results)
    has_model = of_tasks or several_models
    rows = []
    for result in results:
        model, words = [result.model.title] * has_model, [setting(result)] * of_tasks
        task = result.task.name + (f" (first {result.task.limit})" if result.task.limit else "")
        task += f" (shard {result.shard.index}/{result.shard.count})" if isinstance(result, ShardResult) else ""
        rows += [[*model, task, *words, *_cells(*score, caveats.unfinished(result))] for score in result.scores.items()]
        for group, scores in result.groups.items() if groups else ():
            shown = [score for score in scores.items() if groups == "all" or score[0] == result.main_score]
            rows += [[*[""] * has_model, f"  {group}", *[""] * of_tasks, *_cells(*score)] for score in shown]
    header = ["Model"] * has_model + ["Task", *["Setting"] * of_tasks, "Score", "Value", "95% interval", "n"]
    notes = [harmless(f"{each.task.name}: {note}.") for each in results if (note := caveats.unfinished_note(each))]
    return "\n\n".join(filter(None, [table(header, rows, numeric=("Value", "n")), "\n".join(notes)]))


def suite_line(suite: SuiteSummary, results: Sequence[Result] = ()) -> str:
    """``results`` are its tasks', for a summary that an earlier release stored without their marks."""
    if suite.value is None:
        return harmless(f"{suite.name}: no average ({suite.reason or 'it asks for none'})")
    marks = {
        member.task: _marks(caveats.missing(result, member.score), caveats.unfinished(result))
        for member, result in zip(suite.tasks, results, strict=False)
    }
    parts = ", ".join(
        f"{member.task} {member.score}"
        + (f" x{member.weight:g}" if member.weight != 1 else "")
        + (f" ({member.setting})" if member.setting else "")
        + marks.get(member.task, _marks(member.missing, member.unfinished_thinking))
        for member in suite.tasks
        if member.weight
    )
    if len(suite.tasks) > _MOST_MEMBERS_NAMED and len(scores := {member.score for member in suite.tasks}) == 1:
        missing, unfinished = (sum(getattr(each, key) for each in suite.tasks) for key in _CAVEATS)
        parts = f"{scores.pop()} in {len(suite.tasks)} tasks{_marks(missing, unfinished)}"
    span = f"{number(suite.value)} {interval(suite.low, suite.high)}"
    return harmless(f"{suite.name}: {span}, the {suite.average} average of {parts}")


def result_facts(result: Result) -> dict[str, str]:
    model, task = result.model, result.task
    return {
        "Task": f"{task.name}, version {task.version}, fingerprint {task.fingerprint[:16]}",
        "Model": f"{model.adapter}:{model.name}" + (f" at {model.revision[:12]}" if model.revision else ""),
        **({"Setting": words} if (words := setting(result)) else {}),
        **({"Tags": ", ".join(f"{key}={value}" for key, value in result.tags.items())} if result.tags else {}),
        "Counts": ", ".join(f"{count} {name}" for name, count in result.counts.items()),
        "Run": f"{result.time.started}, {result.time.seconds:g} s",
        **({"Tokens": "; ".join(_tokens(*each) for each in result.usage.items())} if result.usage else {}),
        **({"Cost": "; ".join(_cost(*each) for each in result.cost.items())} if result.cost else {}),
    }


def _cost(model: str, amounts: Mapping[str, float]) -> str:
    return f"{model} " + ", ".join(f"{money(amount)} {part}" for part, amount in amounts.items())


def _tokens(model: str, counts: Mapping[str, int]) -> str:
    return f"{model} " + ", ".join(
        f"{count} {key.removesuffix('_tokens').replace('_', ' ')}" for key, count in counts.items()
    )


def result_page(result: Result) -> str:
    """Return all that `show` says of one result."""
    lines = [f"{name + ':':9}{text}" for name, text in result_facts(result).items()]
    notes = [f"{name}: {score.signature}" for name, score in result.scores.items()]
    for metric in result.metrics:
        said = metric.details | metric.flags
        notes += [f"{metric.label}: " + ", ".join(f"{k}={_brief(v)}" for k, v in said.items())] if said else []
        notes += [metric.error] if metric.error else []
    parts = harmless("\n".join(lines)), scores_table([result], groups="all"), harmless("\n".join(notes))
    return "\n\n".join(parts)


def _brief(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
