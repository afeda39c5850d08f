"""Tables for the parts of results.json that only some commands write: stages, tones, other speech, folds."""

from collections.abc import Sequence

from ..schema import Record, Results
from .language_tables import meaning_tables, teacher_tables, tone_tables
from .stage_tables import stage_overview
from .tables import Table, change, percent, with_interval

HARM = 0.03  # a rise in the error rate on other speech that is worth a warning, even if it is not certain


def optional_tables(results: Results) -> list[tuple[str, Table]]:
    """Each table with its title."""
    found = [*stage_overview(results), *tone_tables(results), *meaning_tables(results), *teacher_tables(results)]
    if records := results.get("retain"):
        labels = [f"{record['corpus']} ({', '.join(record['languages'])})" for record in records]
        found.append(("Other speech, which should not get worse", _contrasts("Corpus", labels, records)))
    if records := results.get("stock"):
        labels = [record["model"] for record in records]
        found.append(("Our recognizer beside stock faster-whisper", _contrasts("Model", labels, records)))
    if crossval := results.get("crossval"):
        folds, pooled = crossval["folds"], crossval["out_of_fold"]
        labels = [f"{number} (lr {fold['lr']:g})" for number, fold in enumerate(folds, 1)]
        own = _contrasts("Fold", [*labels, "all"], [*(fold["out_of_fold"] for fold in folds), pooled], spread=True)
        found.append(("Each fold's model on the fold that it did not train on", own))
        test = _contrasts("Fold", labels, [fold["held_out"] for fold in folds])
        found.append(("Each fold's model beside the merged one, on clips that no fold trained on", test))
    return found


def section_warnings(results: Results) -> list[str]:
    shared = any(fold["shared_speakers"] for fold in results.get("crossval", {}).get("folds", ()))
    folds = "Folds share speakers, so the out-of-fold scores may flatter. crossval.group=speaker keeps them apart."
    return ([folds] if shared else []) + [
        f"Other speech ({', '.join(record['languages'])}) got worse: {record['metric'].upper()} rose by "
        f"{percent(record['difference'])} points. Give train.replay more such audio, or raise train.replay_share."
        for record in results.get("retain", ())
        if record.get("verdict") == "worse" or record.get("difference", 0) > HARM
    ]


def _contrasts(title: str, labels: Sequence[str], records: Sequence[Record], *, spread: bool = False) -> Table:
    paired, systems = "verdict" in records[0], list(records[0]["systems"])
    rows = []
    for label, record in zip(labels, records, strict=True):
        scores = record["systems"].values()
        row = [f"{label}, {record['metric'].upper()} %", str(record["clips"])]
        row += [with_interval(score["rate"], None if spread else score["interval"]) for score in scores]
        row += [f"{percent(score['median'])} ({percent(score['iqr'])})" for score in scores if spread]
        rows.append(row + ([change(record), record["verdict"]] if paired else []))
    spreads = [f"{name}: median (IQR)" for name in systems if spread]
    return Table([title, "Clips", *systems, *spreads, *(["Change", "Verdict"] if paired else [])], rows)
