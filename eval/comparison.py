"""The results of several runs on the same clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .results import build_results, contrast
from .schema import BASE, CLEAN, TUNED, Record, Results
from .scoring import Scorer, System
from .selection import Candidate, rank_runs


@dataclass(frozen=True)
class Entry:
    model: str
    setting: str  # tells it from the model's other runs
    lr: float | None
    share: float  # of the training clips
    others: str  # the part of `setting` that is not the rate
    status: str  # finished, or why not
    validation: Candidate | None
    validation_set: str | None  # its fingerprint: validation rates can be compared only where it is equal
    hypotheses: Mapping[str, Sequence[str]]  # of base and tuned

    @property
    def name(self) -> str:
        return f"{self.model}, {self.setting}"

    def record(self) -> Record:
        described = {key: getattr(self, key) for key in ("name", "model", "setting", "lr", "share", "others", "status")}
        validated = self.validation
        return described | {"validation": validated and validated.rate, "ordinary": validated and validated.ordinary}


def pretrained(model: str) -> str:
    return f"{model}, pretrained"


def build_comparison(scorer: Scorer, entries: Sequence[Entry], normalizer: str) -> Results:
    """Rank the runs on validation, and test the winner's lead over the runner-up on the scored clips."""
    finished = [entry for entry in entries if entry.status == "finished"]
    hypotheses = {pretrained(e.model): e.hypotheses[BASE] for e in reversed(finished) if BASE in e.hypotheses}
    hypotheses |= {entry.name: entry.hypotheses[TUNED] for entry in finished}
    systems = [System(name, CLEAN, texts, [False] * len(texts)) for name, texts in hypotheses.items()]
    results = build_results(scorer, systems, normalizer, paired=False)
    alike = len({entry.validation_set for entry in finished}) == 1 and finished[0].validation_set
    candidates = [entry.validation for entry in finished if entry.validation]
    ranked = [finished[index] for index in rank_runs(candidates)] if alike else []
    pair = {entry.name: hypotheses[entry.name] for entry in reversed(ranked[:2])}
    del results["comparisons"], results["breakdowns"], results["faults"], results["terms"], results["tones"]
    results["runs"] = [entry.record() for entry in entries]
    results["best"] = ranked[0].name if ranked else None
    results["lead"] = {"over": ranked[1].name, **contrast(scorer, pair, normalizer)} if len(ranked) > 1 else None
    return results
