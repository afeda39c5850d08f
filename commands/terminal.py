"""Printing results on stdout."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus
from ..data_prep.problems import Problem, describe_problems
from ..eval.report.comparison import Comparison
from ..eval.report.summary import Summary
from ..eval.report.tables import Table
from ..eval.schema import Record, Results
from ..experiment.run_folder import RunFolder
from ..pipeline.manifest import Manifest, is_ctc_export

LISTED_VALUES = 12


def show_results(path: Path | None) -> None:
    """Print a finished folder's scores, and where its files are. Only a launch's main process has a folder."""
    if path:
        results = RunFolder(path).read_results()
        show = _show_comparison if "runs" in results else _show_run if "scores" in results else _show_pretraining
        show(RunFolder(path), results)


def _show_run(run: RunFolder, results: Results) -> None:
    _show(summary := Summary(results), [summary.headline()])
    if results.get("train", {}).get("restyled_clips"):
        print(f"\n{summary.style()}")
    if steps := summary.advice():
        print(f"\nTo try first: {steps[0]}")
    print(f"\nReport  {run.report}")
    if run.model.is_dir():
        language = Manifest.read(run.model).whisper_language
        print(f"Model   {run.model}")
        print(f"Use     whisper-adapt transcribe {shlex.quote(str(run.path))} audio.wav")
        if not is_ctc_export(run.model):
            model = f"faster_whisper.WhisperModel({str(run.model)!r})"
            print(f"Or      {model}.transcribe('audio.wav', language={language!r})")


def _show_pretraining(run: RunFolder, results: Results) -> None:
    found = results["validation"]
    curves = enumerate(zip(found["epochs"], found["codebook_use"], strict=True), 1)
    rows = [[str(epoch), f"{loss:.3f}", f"{100 * used:.0f}"] for epoch, (loss, used) in curves]
    _draw([Table(["Epoch", "Validation loss", "Codebook use %"], rows)])
    print(f"\nEpoch {found['best_epoch']} was kept.")
    print(f"Use     whisper-adapt train {shlex.quote(f'model={run.path}')} data.path=corpus")


def _show_comparison(folder: RunFolder, results: Results) -> None:
    summary, path = Comparison(results), folder.path
    for model, table in summary.by_model().items():
        print(f"\n{model}: {summary.metric.upper()} %")
        _draw([table])
    _draw([summary.runs()])
    print("", *filter(None, [summary.verdict(), summary.lead(), summary.basis(), *summary.warnings()]), sep="\n")
    print(f"\nReport  {path / 'report.html'}\nTables  {path / 'tables.csv'} and tables.md")
    if (path / "best").is_dir():
        print(f"Best    {path / 'best'}")


def show_scores(results: Record) -> None:
    summary = Summary(cast(Results, results))
    pairs = [summary.comparisons()] if results["comparisons"] else []
    _show(summary, [summary.headline(), *pairs, summary.details(), summary.faults(), *summary.breakdowns()])


def show_check(report: Record) -> None:
    print(f"{report['clips']} usable clip(s), {report['seconds'] / 3600:.2f} hours.")
    if report["long_recordings"]:
        print(f"{report['long_recordings']} of them last over 30 s, and are cut before training.")
    for name, hours in report["hours"].items():
        rows = [[value, f"{total:.2f}"] for value, total in hours.items()]
        if rest := list(hours.values())[LISTED_VALUES:]:
            rows[LISTED_VALUES:] = [[f"{len(rest)} more", f"{sum(rest):.2f}"]]
        _draw([Table([name.capitalize(), "Hours"], rows)])
    for removed in report["removed"]:
        print(f"\nRemoved from labels: {removed['kind']}, {removed['count']} time(s)")
        for example in removed["examples"]:
            print(f"  {example['text']!r}, {example['count']} time(s), first at {_place(example)}")
    print(f"\n{len(report['problems']) or 'No'} problem(s).")
    problems = [Problem(_place(p), p["kind"], f"{p['severity']}: {p['message']}") for p in report["problems"]]
    for line in describe_problems(problems):
        print(line)
    if report.get("suspects"):
        print("\nRows that fit their audio least, with the share of characters that differ:")
        for row in report["suspects"][:LISTED_VALUES]:
            print(f"{row['distance']:4.0%} {_place(row)}: {row['message']}")


def show_prepared(folder: Path, corpus: Corpus) -> None:
    print(f"{len(corpus.clips)} clips, {sum(clip.seconds for clip in corpus.clips) / 3600:.2f} hours.")
    if corpus.long_words:
        print(f"{corpus.dropped_words / corpus.long_words:.1%} of the words in long recordings could not be aligned.")
    print(f"Corpus    {folder / 'metadata.csv'}\nProblems  {folder / 'problems.csv'} ({len(corpus.problems)})")
    print(f"Removed   {folder / 'removed.csv'} ({len(corpus.removals)})")


def show_drafts(folder: Path, clips: Sequence[Clip], offered: int) -> None:
    minutes = [sum(clip.seconds for clip in part) / 60 for part in (clips, clips[:offered])]
    print(f"{len(clips)} drafts, {minutes[0]:.1f} min. The page has the {offered} least sure, {minutes[1]:.1f} min.")
    print(f"Correct  {folder / 'correct.html'}, in a browser, and save corrected.csv")
    print("Then     whisper-adapt train data.path=corrected.csv")
    print(f"Or edit  drafts.csv, elan/ or label-studio/, in {folder}")


def _place(record: Record) -> str:
    return f"{record['file']}:{record['row']}" if record["row"] else str(record["file"])


def _show(summary: Summary, tables: list[Table]) -> None:
    print("", summary.verdict(), summary.basis(), *summary.warnings(), sep="\n")
    _draw(tables)
    for title, table in summary.optional_tables():
        print(f"\n{title}:")
        _draw([table])


def _draw(tables: list[Table]) -> None:
    for table in tables:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place, title in enumerate(table.header):
            drawn.add_column(Text(title), justify="right" if place else "left", overflow="fold")
        for row in table.rows:
            drawn.add_row(*map(Text, row))  # as Text, a user's [brackets] are not markup
        print()
        # A file or a pipe has no width, and a cut figure is worse than a long line.
        Console(width=None if sys.stdout.isatty() else 200).print(drawn)
