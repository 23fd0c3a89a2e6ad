"""The wording that all formats of a leaderboard share."""

from harness.analysis.leaderboard.parts import Board, BoardColumn

MARK = "†"
"""The mark that follows a value that has a note."""
RANK_NOTE = (
    "Intervals are 95%. A rank range holds every place that paired tests leave open, at the 5% level after Holm's "
    "correction for all pairs. A value in parentheses does not count."
)


def rank_text(rank: tuple[int, int] | None) -> str:
    return "-".join(map(str, dict.fromkeys(rank))) if rank else "-"


def column_title(column: BoardColumn) -> str:
    return f"{column.task} {column.score}" + ("" if column.higher_is_better else " (lower is better)")


def has_average(board: Board) -> bool:
    """Return whether to show the average. With one column, it would only repeat that column."""
    return len(board.columns) > 1


def formula_line(board: Board) -> str:
    start = "Average = " if has_average(board) else "Ranked by "
    return f"{start}{board.formula}. {'Higher' if board.higher_is_better else 'Lower'} is better."


def settings(board: Board) -> str:
    by_task = {column.task: column.setting for column in board.columns if column.setting}
    return "; ".join(f"{task} {words}" for task, words in by_task.items())


def notes(board: Board) -> list[str]:
    """Return the columns' settings, why any system is not ranked, and why any other cell does not count."""
    found = [f"Settings: {words}."] if (words := settings(board)) else []
    for row in board.rows:
        found += [f"Not ranked, {row.system}: {row.reason}."] if row.reason else []
        for column, cell in zip(board.columns, row.cells, strict=True):
            if cell and cell.reason and cell.reason not in (row.reason or ""):
                found.append(f"Not counted, {row.system} on {column.task}: {cell.reason}.")
            if cell and cell.note and cell.note != cell.reason:
                found.append(f"{MARK} {row.system} on {column.task}: {cell.note}.")
    if any(row.reason and row.coverage for row in board.rows):
        found.append("To rank on fewer tasks, name them with --task or --suite.")
    return found
