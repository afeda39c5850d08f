"""The `whisper-adapt` command line. Each command imports its work only when it runs, to start quickly."""

import io
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ..core.errors import Interrupted, UserError
from ..core.files import disk_full, is_disk_full

EXAMPLES = {
    "train": "data.path=corpus data.language=de model=small",
    "sweep": "data.path=corpus train.lr=1e-5,1e-4,1e-3 model=tiny,base",
    "crossval": "recipe=interpreting data.path=talks crossval.folds=5",
    "distill": "distill.teacher=runs/large distill.audio=radio data.path=corpus model=tiny",
    "pretrain": "model=facebook/wav2vec2-xls-r-300m pretrain.audio=radio",
    "corrector": "model=runs/mine corrector.mode=term vocabulary=terms.txt",
    "evaluate": "model=runs/mine data.path=corpus eval.snr=10,0",
}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.info.help = "Adapt Whisper to a domain, score it, and export it for faster-whisper."

Name = Annotated[str, typer.Argument(help="multilingual, aviation, none, basic, number, english or proposed1 to 3.")]
Settings = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)]
Language = Annotated[str, typer.Option(help="The language of text that names none.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RecipeOption = Annotated[str | None, typer.Option("--recipe", help="A recipe whose `normalize` rules apply.")]
Model = Annotated[str, typer.Argument(help="A run, an export, a size or a checkpoint.")]
Languages = Annotated[str | None, typer.Option(help="Codes, or any. [default: those it was trained on]")]
Vocabulary = Annotated[Path | None, typer.Option(help="Terms, one a line, to steer decoding towards.")]
DomainText = Annotated[Path | None, typer.Option(help="Sentences, one a line, or a grammar, to do the same.")]
Corrector = Annotated[str, typer.Option(help="auto, none, fuzzy, spotter, gguf, ngram or text.")]
Denoise = Annotated[bool, typer.Option(help="Use the export's denoiser, if it has one.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]


def add_run_command(name: str, summary: str) -> None:
    """Add a command that takes a recipe's settings, and whose function returns a folder of results."""

    @app.command(name, help=f"{summary}\n\nFor example: whisper-adapt {name} {EXAMPLES[name]}")
    def command(settings: Settings = None) -> None:
        from .terminal import show_results

        show_results(getattr(import_module(f".{name}", __package__), name)(*settings or ()))


add_run_command("train", "Tune, export and score a model.")
add_run_command("sweep", "Train with each combination of the keys that are given lists, and keep the best run.")
add_run_command("crossval", "Train a model for each fold, score them out of fold, and average them into one.")
add_run_command("distill", "Train a small model on a teacher's pseudo-labels for untranscribed audio.")
add_run_command("pretrain", "Continue a wav2vec 2.0 model's pretraining on untranscribed audio.")
add_run_command("corrector", "Train and export only a corrector, for a run or an untuned model.")
add_run_command("evaluate", "Score a run or a model on a corpus, clean and in noise.")


@app.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(help="Runs that were scored on the same clips.")],
    out: Annotated[Path | None, typer.Option(help="[default: in runs/]")] = None,
) -> None:
    """Set finished runs side by side, as a sweep does."""
    from .compare import compare
    from .terminal import show_results

    show_results(compare(runs, out))


@app.command()
def transcribe(
    model: Model,
    audio: Annotated[list[str] | None, typer.Argument(help="Recordings, folders of them, or - for a pipe.")] = None,
    microphone: Annotated[bool, typer.Option("--microphone", help="Listen to it, in place of recordings.")] = False,
    language: Languages = None,
    beam_size: int = 5,
    format: Annotated[str, typer.Option(help="txt, jsonl, srt or vtt.")] = "txt",
    out: Annotated[Path | None, typer.Option(help="A folder, for a file for each recording.")] = None,
    vocabulary: Vocabulary = None,
    text: DomainText = None,
    word_times: Annotated[bool, typer.Option("--word-times", help="Time each word.")] = False,
    channels: Annotated[bool, typer.Option("--channels", help="Transcribe each apart, and label it.")] = False,
    partials: Annotated[bool, typer.Option("--partials", help="In live jsonl, also the text so far.")] = False,
    vad: Annotated[bool, typer.Option(help="Skip what the voice detector takes for noise.")] = True,
    corrector: Corrector = "auto",
    denoise: Denoise = True,
    device: Device = "auto",
) -> None:
    """Turn recordings or live audio into text or subtitles, offline."""
    options: Any = {"word_times": word_times, "vad": vad, "corrector": corrector, "denoise": denoise, "device": device}
    options |= {"beam_size": beam_size, "vocabulary": vocabulary, "text": text, "channels": channels}
    if not audio and not microphone:
        raise UserError("Name recordings after the model, or give - for a pipe, or --microphone.")
    if microphone or "-" in (audio or ()):
        from .listen import listen

        if len(audio or ()) + microphone > 1 or out:
            raise UserError("Live audio is transcribed alone, and to stdout. Give no other recording, and no --out.")
        return listen(model, language, format, microphone=microphone, partials=partials, **options)
    from .transcribe import transcribe

    if errors := transcribe(model, audio or (), language, format, out, **options):
        raise UserError(f"{len(errors)} file(s) could not be read.")


@app.command()
def serve(
    model: Model,
    host: Annotated[str, typer.Option(help="Any but loopback needs WHISPER_ADAPT_API_KEY.")] = "127.0.0.1",
    port: int = 8000,
    max_upload_mb: Annotated[float, typer.Option(help="A larger request is refused.")] = 100,
    max_requests: Annotated[int, typer.Option(help="At a time. One more is refused.")] = 64,
    language: Languages = None,
    beam_size: int = 5,
    vocabulary: Vocabulary = None,
    text: DomainText = None,
    corrector: Corrector = "auto",
    denoise: Denoise = True,
    device: Device = "auto",
) -> None:
    """Answer OpenAI's transcription API over HTTP."""
    from .serve import serve

    options: Any = {"vocabulary": vocabulary, "text": text, "corrector": corrector, "denoise": denoise}
    serve(model, host, port, language, max_upload_mb, max_requests, beam_size=beam_size, device=device, **options)


@app.command()
def export(
    source: Annotated[str, typer.Argument(help="A run, a peft adapter or a checkpoint.")],
    format: Annotated[str | None, typer.Option(help="ggml or sherpa-onnx. [default: our recognizer's]")] = None,
    quantization: Annotated[
        str | None, typer.Option(help="int8, float16, bfloat16 or float32; for ggml, q8_0, q5 or float16.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="[default: in the run, or else in runs/]")] = None,
    merged: Annotated[Path | None, typer.Option(help="A folder for a transformers model too.")] = None,
    base: Annotated[str | None, typer.Option(help="The adapter's model, if not the one it names.")] = None,
    language: Annotated[str | None, typer.Option(help="The languages that it was trained on.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="Terms, one a line, to record.")] = None,
    audio: Annotated[Path | None, typer.Option(help="Recordings to check it on. [default: validation]")] = None,
) -> None:
    """Merge, convert for our recognizer, whisper.cpp or sherpa-onnx, and check the result against the weights."""
    from .export import export

    print(export(source, quantization, out, merged, base, language, vocabulary, audio, format))


@app.command()
def fetch(settings: Settings = None) -> None:
    """Download all that a recipe needs, for use offline.

    For example: whisper-adapt fetch recipe=cockpit model=small
    """
    from .fetch import fetch

    print(*fetch(*settings or ()), sep="\n")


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
def draft(model: Model, arguments: Annotated[list[str], typer.Argument(metavar="AUDIO|KEY=VALUE")]) -> None:
    """Cut and transcribe recordings, for a person to correct and then train on.

    For example: whisper-adapt draft small recordings data.language=de out=round1
    """
    from .draft import draft
    from .terminal import show_drafts

    show_drafts(*draft(model, *arguments))


@app.command()
def synth(settings: Settings = None) -> None:
    """Write a corpus of synthetic speech, from terms, sentences or templates.

    For example: whisper-adapt synth vocabulary=terms.txt data.language=en out=corpus
    """
    from .synth import synth

    print(synth(*settings or ()))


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
def normalize(name: Name, language: Language = "en", recipe: RecipeOption = None) -> None:
    """Normalize the lines on stdin, to UTF-8 lines on stdout."""
    from .normalize import normalize_stream

    normalize_stream(sys.stdin.buffer, sys.stdout.buffer, name, language, recipe)


def main(arguments: Sequence[str] | None = None) -> None:
    with reported_errors():
        app(arguments, prog_name="whisper-adapt")


@contextmanager
def reported_errors() -> Iterator[None]:
    """Turn an expected failure into a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot hold every script
    try:
        yield
    except Interrupted as stop:
        _fail(str(stop), 1)
    except UserError as error:
        _fail(f"Error: {error}", 2)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and find_spec("torch") is None:
            _fail(f"Error: This needs {error.name}. The light install only transcribes with an export.", 2)
        if is_disk_full(error):
            _fail(f"Error: {disk_full()}", 2)
        raise


def _fail(message: str, status: int) -> NoReturn:
    # Blank lines set it apart from the traceback that `accelerate launch` adds.
    print(f"\n{message}\n", file=sys.stderr)
    sys.exit(status)
