"""Scores for systems' hypotheses on a set of clips."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..data_prep.clip import Clip
from ..normalizers import Rules
from .counts import METRICS, Counts, count_edits, normalize_all
from .schema import Metric, Record
from .statistics import Groups, interval, spread


@dataclass(frozen=True)
class System:
    """One model's hypotheses for the clips, in one noise condition and with one corrector and denoiser."""

    model: str  # base or tuned
    condition: str  # clean, snr5, ...
    hypotheses: Sequence[str]
    looped: Sequence[bool]  # where the recognizer cut a loop
    corrector: str = "none"
    denoiser: str = "none"
    terms: Sequence[str | None] | None = None  # in term mode, its answers
    meanings: Sequence[bool | None] = ()  # whether a reader found the meaning kept, where one judged it
    untranscribed: Sequence[str] = ()  # what it wrote for speech that the reference leaves out, which is not scored

    @property
    def is_alone(self) -> bool:
        return self.corrector == self.denoiser == "none"

    @property
    def who(self) -> Record:
        return {key: getattr(self, key) for key in ("model", "corrector", "denoiser", "condition")}


def system_name(model: str, corrector: str, denoiser: str) -> str:
    """Name a system by its stages, in the order that audio passes through them."""
    return " + ".join(stage for stage in (denoiser, model, corrector) if stage and stage != "none")


def name_in(record: Record) -> str:
    """Name the system that a record is about."""
    return system_name(record["model"], record["corrector"], record["denoiser"])


@dataclass(frozen=True)
class Aligned:
    """References and one system's hypotheses under the same normalizer, with their counts."""

    references: list[str]
    hypotheses: list[str]
    counts: dict[Metric, Counts]


class Scorer:
    """Scores any hypotheses for these clips. References are normalized once for each normalizer."""

    def __init__(self, clips: Sequence[Clip], rules: Rules) -> None:
        self.clips, self.rules = clips, rules
        self.languages = [clip.language for clip in clips]
        self._references: dict[str, list[str]] = {}

    def references(self, normalizer: str) -> list[str]:
        if normalizer not in self._references:
            texts = [clip.text for clip in self.clips]
            self._references[normalizer] = normalize_all(texts, self.languages, normalizer, self.rules)
        return self._references[normalizer]

    def align(self, hypotheses: Sequence[str], normalizer: str, metrics: Sequence[Metric] = METRICS) -> Aligned:
        references = self.references(normalizer)
        hypotheses = normalize_all(hypotheses, self.languages, normalizer, self.rules)
        return Aligned(references, hypotheses, {m: count_edits(references, hypotheses, m) for m in metrics})

    def groups(self, rows: Sequence[int]) -> Groups:
        return Groups.of([self.clips[row].speaker for row in rows], [self.clips[row].recording for row in rows])

    def by_language(self) -> dict[str, Sequence[int]]:
        """Return the row numbers of each language, and of `all`."""
        rows: dict[str, list[int]] = {language: [] for language in sorted(set(self.languages))}
        for row, language in enumerate(self.languages):
            rows[language].append(row)
        return {"all": range(len(self.clips)), **rows}

    def summarize(self, aligned: Aligned, rows: Sequence[int]) -> Record:
        """Return WER and CER on some rows, with their intervals, edit counts, and spread over files."""
        words, characters, groups = (aligned.counts["wer"][rows], aligned.counts["cer"][rows], self.groups(rows))
        median, iqr = spread(words, [self.clips[row].recording for row in rows]) or (None, None)
        return {
            "wer": words.rate,
            "cer": characters.rate,
            "wer_interval": interval(words.errors, words.lengths, groups),
            "cer_interval": interval(characters.errors, characters.lengths, groups),
            "median_wer": median,
            "iqr_wer": iqr,
            "clips": len(rows),
            "words": int(words.lengths.sum()),
            **words.totals(),
            "characters": int(characters.lengths.sum()),
            **{f"character_{name}": count for name, count in characters.totals().items()},
        }
