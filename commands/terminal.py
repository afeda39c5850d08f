"""Results on stdout."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from ..eval.scoring import Record
from ..eval.summary import Summary, Table


def show_run(path: Path) -> None:
    """A finished folder's scores, where its files are, and the line that uses its model."""
    from .run_folder import RunFolder

    run = RunFolder(path)
    summary = Summary(run.read_results())
    _show(summary, [summary.headline()])
    print(f"\nReport  {run.report}")
    if run.model.is_dir():
        language = summary.results["train"]["languages"][0]
        print(f"Model   {run.model}")
        print(f"Use     faster_whisper.WhisperModel({str(run.model)!r}).transcribe('audio.wav', language={language!r})")


def show_scores(results: Record) -> None:
    summary = Summary(results)
    _show(summary, [summary.headline(), summary.details(), summary.faults(), *summary.breakdowns()])


def _show(summary: Summary, tables: list[Table]) -> None:
    print("", summary.verdict(), summary.basis(), *summary.warnings(), sep="\n")
    for table in tables:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place, title in enumerate(table.header):
            drawn.add_column(Text(title), justify="right" if place else "left")
        for row in table.rows:
            drawn.add_row(*map(Text, row))  # as Text, a user's [brackets] are not markup
        print()
        Console().print(drawn)
