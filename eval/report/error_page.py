"""errors.html, the private page that quotes and plays the worst clips."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jiwer

from ...core.audio import to_mp3
from ...core.files import write_text
from ...pipeline.vocabulary import Term
from ..counts import leading_metric
from ..faults import count_terms
from ..schema import CLEAN, Metric
from ..scoring import Aligned, Scorer, System
from .environment import TEMPLATES, data_uri

WORST_CLIPS = 30
CONFUSIONS = 25
PLAYED_SECONDS = 60  # of each clip, at most

DiffSpan = tuple[bool, str, str]  # whether a stretch is right; its reference; its hypothesis


def write_errors(path: Path, scorer: Scorer, systems: Sequence[System], normalizer: str, terms: Sequence[Term]) -> None:
    """The last model's repeated confusions, missed terms and worst clips, on clean audio."""
    metric = leading_metric([clip.text for clip in scorer.clips])
    clean = [system for system in systems if system.condition == CLEAN and system.is_alone]
    aligned = {system.model: scorer.align(system.hypotheses, normalizer, [metric]) for system in clean}
    model, last = list(aligned.items())[-1]
    errors, lengths = last.counts[metric].errors, last.counts[metric].lengths
    wrong = sorted(errors.nonzero()[0].tolist(), key=lambda row: (-errors[row], lengths[row]))
    spans = (span for row in wrong for span in _differences(last, row, metric))
    confusions = Counter((said, written) for right, said, written in spans if not right)
    worst = []
    for row in wrong[:WORST_CLIPS]:
        clip, differences = scorer.clips[row], {name: _differences(one, row, metric) for name, one in aligned.items()}
        counts = {"errors": errors[row], "length": lengths[row]}
        audio = data_uri("audio/mpeg", to_mp3(clip.read(PLAYED_SECONDS)))
        worst.append({"clip": clip, "audio": audio, "differences": differences, **counts})
    said, found = count_terms(scorer, last, normalizer, terms)
    page = TEMPLATES.get_template("errors.html").render(
        model=model,
        normalizer=normalizer,
        unit="words" if metric == "wer" else "characters",
        confusions=[(pair, times) for pair, times in confusions.most_common(CONFUSIONS) if times > 1],
        missed=[(term, missed, said[term]) for term, missed in (said - found).most_common()],
        worst=worst,
    )
    write_text(path, page)


def _differences(aligned: Aligned, row: int, metric: Metric) -> list[DiffSpan]:
    """Stretches that are right and wrong in turn. Edits that touch are one confusion: "slats low", "sled slow"."""
    process, space = (jiwer.process_words, " ") if metric == "wer" else (jiwer.process_characters, "")
    output = process(aligned.references[row], aligned.hypotheses[row])
    stretches: list[tuple[bool, list[str], list[str]]] = []
    for edit in output.alignments[0]:
        if not stretches or stretches[-1][0] != (edit.type == "equal"):
            stretches.append((edit.type == "equal", [], []))
        stretches[-1][1].extend(output.references[0][edit.ref_start_idx : edit.ref_end_idx])
        stretches[-1][2].extend(output.hypotheses[0][edit.hyp_start_idx : edit.hyp_end_idx])
    return [(right, space.join(said), space.join(written)) for right, said, written in stretches]
