"""Tables for tones, for judged meaning, and for a student beside its teacher."""

from collections import Counter
from collections.abc import Iterator

from ..results import select
from ..schema import CLEAN, Results
from ..scoring import name_in
from .tables import Table, percent, with_interval


def tone_tables(results: Results) -> Iterator[tuple[str, Table]]:
    """On clean audio, each with its title. The confusions are the last system's."""
    clean = select(results.get("tones", []), condition=CLEAN)
    for language in dict.fromkeys(record["language"] for record in clean):
        own = select(clean, language=language)
        header = ["System", "WER %", "without tones", "CER %", "without tones", "Tone accuracy %", "Aligned syllables"]
        rows = [
            [
                name_in(record),
                *(percent(record[key]) for key in ("wer", "toneless_wer", "cer", "toneless_cer")),
                with_interval(record["accuracy"], record["accuracy_interval"]),
                f"{record['aligned_syllables']} of {record['syllables']}",
            ]
            for record in own
        ]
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
