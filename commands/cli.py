"""The `whisper-adapt` command line. Each command imports its work only when it runs, to start quickly."""

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import UserError

app = typer.Typer(
    help="Adapt Whisper to a domain, score it, and export it for faster-whisper.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Settings = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)]
Language = Annotated[str, typer.Option(help="The language of text that names none.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RecipeOption = Annotated[str | None, typer.Option("--recipe", help="A recipe whose `normalize` rules apply.")]


@app.command()
def train(settings: Settings = None) -> None:
    """Tune, export and score a model.

    For example: whisper-adapt train data.path=corpus data.language=de model=small
    """
    from .terminal import show_run
    from .train import train

    if folder := train(*settings or ()):
        show_run(folder)


@app.command()
def evaluate(settings: Settings = None) -> None:
    """Score a run or a model on a corpus, clean and in noise.

    For example: whisper-adapt evaluate model=runs/mine data.path=corpus eval.snr=10,0
    """
    from .evaluate import evaluate
    from .terminal import show_run

    show_run(evaluate(*settings or ()))


@app.command()
def check(settings: Settings = None, as_json: Json = False) -> None:
    """Say what a corpus holds, and what is wrong with it.

    For example: whisper-adapt check data.path=corpus. With model=tiny, it also ranks the rows whose text may not
    match their audio. It exits with 2 if any row cannot be used.
    """
    from .check import check
    from .terminal import show_check

    report = check(*settings or ())
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show_check(report)
    if broken := sum(problem["severity"] == "error" for problem in report["problems"]):
        raise UserError(f"{broken} problem(s) would stop training. Fix them, or train with data.skip_broken=true.")


@app.command()
def prepare(settings: Settings = None) -> None:
    """Write a corpus as training would see it, with long recordings cut.

    For example: whisper-adapt prepare data.path=recordings out=corpus
    """
    from .prepare import prepare
    from .terminal import show_prepared

    show_prepared(*prepare(*settings or ()))


@app.command()
def cache(delete: Annotated[bool, typer.Option("--delete", help="Empty it.")] = False) -> None:
    """Show where the cache is and what it holds."""
    from ..core.cache import KINDS
    from .cache import cache

    for folder, size in cache(delete=delete).items():
        print(f"{size / 1e6:8.1f} MB  {folder}  ({KINDS[folder.name]})")


@app.command()
def score(
    file: Annotated[Path, typer.Argument(help="A table with the columns reference and hypothesis.")],
    normalizer: Annotated[str | None, typer.Option(help="[default: the recipe's, else multilingual]")] = None,
    language: Language = "en",
    recipe: RecipeOption = None,
    by: Annotated[list[str] | None, typer.Option(help="A column to break the scores down by.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="Terms, one a line, whose recall to report.")] = None,
    as_json: Json = False,
) -> None:
    """Score a table of references and hypotheses from any system."""
    from .score import score
    from .terminal import show_scores

    results = score(file, normalizer, language, recipe=recipe, by=by or (), vocabulary=vocabulary)
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        show_scores(results)


@app.command()
def normalize(
    name: Annotated[
        str, typer.Argument(help="multilingual, aviation, none, basic, number, english or proposed1 to 3.")
    ],
    language: Language = "en",
    recipe: RecipeOption = None,
) -> None:
    """Normalize the lines on stdin, to UTF-8 lines on stdout."""
    from .normalize import normalize_stream

    normalize_stream(sys.stdin.buffer, sys.stdout.buffer, name, language, recipe)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot hold every script
    try:
        app(arguments, prog_name="whisper-adapt")
    except UserError as error:
        # Blank lines set it apart from the traceback that `accelerate launch` adds.
        print(f"\nError: {error}\n", file=sys.stderr)
        sys.exit(2)
