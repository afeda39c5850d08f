"""Tables for the sections that only some results have: correctors, tones, teachers, forgetting and folds."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...data_prep.languages import WHISPER_LANGUAGES
from ..results import select
from ..schema import BASE, CLEAN, PREVIOUS, TUNED, Record, Results
from ..scoring import name_in
from .stage_tables import command_tables, stage_overview
from .tables import Table, change, percent, with_interval

HARM = 0.03  # a rise in the error rate on ordinary speech that is named, even if it is not significant
ROUND_CLIPS = {"same": "That round's clips", "all": "All clips"}
ROUND_VERDICTS = {
    "better": "It is better than",
    "worse": "It is worse than",
    "unclear": "It is unclear whether it beats",
}


def optional_tables(results: Results) -> list[tuple[str, Table]]:
    """Return each table with its title."""
    kinds = command_tables, stage_overview, tone_tables, meaning_tables, teacher_tables
    found = [table for tables in kinds for table in tables(results)]
    if records := results.get("rounds"):
        labels = [ROUND_CLIPS[record["on"]] for record in records]
        found.insert(0, ("The change since the previous round", _contrasts("On", labels, records)))
    if records := results.get("retain"):
        labels = [f"{record['corpus']} ({_kind_of_speech(record)})" for record in records]
        records = [_without_synthetic_gain(record) for record in records]
        found.append(("Ordinary speech, which should not get worse", _contrasts("Corpus", labels, records)))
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


def round_verdict(results: Results) -> list[str]:
    """Return a sentence on the previous round, if there was one, by the most clips that both can be scored on."""
    if not (records := results.get("rounds")):
        return []
    record = records[-1]
    before, after = (percent(record["systems"][role]["rate"]) for role in (PREVIOUS, TUNED))
    rates = f"on {record['clips']} clips, {record['metric'].upper()} goes from {before}% to {after}%"
    return [f"{ROUND_VERDICTS[record['verdict']]} the previous round: {rates}."]


def losses(results: Results) -> list[str]:
    """Return a sentence for each kind of ordinary speech on which the tuned model is worse."""
    return [
        f"On ordinary speech ({_kind_of_speech(record)}) it {'is' if record['verdict'] == 'worse' else 'may be'} "
        f"worse: {record['metric'].upper()} goes from {percent(record['systems'][BASE]['rate'])}% to "
        f"{percent(record['systems'][TUNED]['rate'])}%."
        for record in results.get("retain", ())
        if record.get("verdict") == "worse" or record.get("difference", 0) > HARM
    ]


def section_warnings(results: Results) -> list[str]:
    found = []
    if any(fold["shared_speakers"] for fold in results.get("crossval", {}).get("folds", ())):
        found.append(
            "Folds share speakers, so the out-of-fold scores may flatter. crossval.group=speaker keeps them apart."
        )
    if unscored := _unscored_languages(results):
        found.append(
            f"No ordinary speech in {', '.join(unscored)} was scored, so the model may have got worse at it. "
            "Give eval.retain some transcribed recordings from outside the domain."
        )
    if losses(results):
        found.append("To forget less, lower train.lr, raise train.replay_share, or give train.replay such speech.")
    return found


def style_note(results: Results) -> str:
    """Say whose capitals and punctuation the model was trained to write."""
    if results.get("family") == "ctc":
        return "The model writes lower case, without punctuation."
    if count := results.get("train", {}).get("restyled_clips"):
        return (
            f"The base model supplied the capitals or punctuation that {count} training transcripts lack, so the "
            "tuned model writes them. train.style=corpus keeps the corpus's own style."
        )
    return "The transcripts were trained on with their own capitals and punctuation." if "train" in results else ""


def _unscored_languages(results: Results) -> list[str]:
    """Return the corpus's languages that Whisper had something to forget in, and no ordinary speech was scored in."""
    scored = {language for record in results.get("retain", ()) for language in record["languages"]}
    known = [language for language in results["corpus"]["languages"] if language in WHISPER_LANGUAGES]
    return [language for language in known if language not in scored] if scored else []


def _without_synthetic_gain(record: Record) -> Record:
    """A model that was replayed synthetic speech gains on it for that reason alone."""
    return record | {"verdict": "no loss"} if record.get("synthetic") and record.get("verdict") == "better" else record


def _kind_of_speech(record: Record) -> str:
    return ", ".join([*record["languages"], *(["synthetic"] if record.get("synthetic") else [])])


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


def tone_tables(results: Results) -> Iterator[tuple[str, Table]]:
    """Yield the tone scores on clean audio, and the last system's confusions, each with its title."""
    clean = select(results.get("tones", []), condition=CLEAN)
    for language in dict.fromkeys(record["language"] for record in clean):
        own = select(clean, language=language)
        header = ["System", "WER %", "without tones", "CER %", "without tones", "Tone accuracy %", "Aligned syllables"]
        rows = []
        for record in own:
            rates = [percent(record[key]) for key in ("wer", "toneless_wer", "cer", "toneless_cer")]
            accuracy = with_interval(record["accuracy"], record["accuracy_interval"])
            rows.append([name_in(record), *rates, accuracy, "{aligned_syllables} of {syllables}".format(**record)])
        yield f"Tones in {language}", Table(header, rows)
        counts = Counter({(cell["said"], cell["written"]): cell["syllables"] for cell in own[-1]["confusion"]})
        if tones := sorted({tone for pair in counts for tone in pair}):
            rows = [[said, *(str(counts[said, written]) for written in tones)] for said in tones]
            yield f"Tones in {language} as {name_in(own[-1])} wrote them", Table(["In the reference", *tones], rows)


def meaning_tables(results: Results) -> Iterator[tuple[str, Table]]:
    if records := results.get("meaning"):
        rows = [
            [f"{r['model']}, {r['condition']}", with_interval(r["rate"], r["interval"]), f"{r['count']} of {r['of']}"]
            for r in records
        ]
        yield "Meaning kept, as judged in the table", Table(["System", "Semantic accuracy %", "Judged clips"], rows)


def teacher_tables(results: Results) -> Iterator[tuple[str, Table]]:
    if not (distill := results.get("distill")):
        return
    rows = [
        [name, with_interval(own["rate"], own["interval"]), f"{own['megabytes']:.0f}", f"{1000 * own['seconds']:.0f}"]
        for name, own in distill["systems"].items()
    ]
    header = ["Model", f"{distill['metric'].upper()} % on {distill['clips']} clips", "MB", "Milliseconds a clip"]
    yield f"The student beside its teacher, {distill['teacher']}", Table(header, rows)
    labels = distill["labels"]
    rows = [["Kept", str(labels["kept"])], *([f"Dropped: {why}", str(n)] for why, n in labels["dropped"].items())]
    yield "The teacher's labels", Table(["Model-labelled", "Clips"], rows)
