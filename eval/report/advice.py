"""What the errors are made of, and what to try first."""

from ..schema import TUNED, Results
from .tables import Table, percent

WORTH_NAMING = 0.15  # the share of all errors that a cause must have in excess
MIN_ERRORS = 10  # fewer may fall on any part by chance
POOR = 0.5  # the error rate from which no single cause explains much

CAUSES = {
    "unseen": "{unit} that no training transcript has",
    "numbers": "numbers",
    "speakers": "the worst fifth of the speakers",
    "references": "clips whose reference may not match the audio",
}
REMEDIES = {
    "unseen": "Give the model the domain's text or terms, with corrector.text or vocabulary, or transcribe more.",
    "numbers": "If they differ only in how they are written, score with eval.normalizer=aviation. "
    "If not, add speech that has numbers: `whisper-adapt synth` makes it from sentences.",
    "speakers": "Listen to them in private/errors.html, and transcribe more speech of their kind.",
    "references": "Listen to them in private/errors.html. `whisper-adapt check` with model= lists such rows.",
}
MORE = (
    "Transcribe more speech, or take a larger model. `whisper-adapt sweep` with data.share=0.25,0.5,1 shows what more "
    "speech would gain, and `whisper-adapt draft` helps to transcribe it."
)


def cause_table(results: Results) -> Table | None:
    if not (causes := results.get("causes")):
        return None
    unit = _unit(results)
    rows = [
        [CAUSES[c["cause"]].format(unit=unit).capitalize(), percent(c["tokens"]), percent(c["errors"])] for c in causes
    ]
    return Table(["Part", f"Share of the {unit} %", "Share of the errors %"], rows)


def advice(results: Results, model: str, rate: float) -> list[str]:
    """Return the steps for the last model, which has this error rate, with the likeliest to help first."""
    if "causes" not in results or not rate:
        return []
    if results["synthetic"] or results["corpus"]["model_labelled"]:
        return ["Score real transcripts before you change anything. `whisper-adapt draft` helps to make them."]
    steps = [
        f"{100 * one['errors']:.0f}% of the errors are in {CAUSES[one['cause']].format(unit=_unit(results))}. "
        + REMEDIES[one["cause"]]
        for one in results["causes"]
        if one["excess"] >= WORTH_NAMING and one["count"] >= MIN_ERRORS
    ]
    general = MORE if model == TUNED else "Tune the model on such speech, with `whisper-adapt train`."
    return [general, *steps] if rate >= POOR else [*steps, general]


def _unit(results: Results) -> str:
    return "words" if results["headline"]["metric"] == "wer" else "characters"
