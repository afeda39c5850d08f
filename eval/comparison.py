"""The results of several runs on the same clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .results import build_results, contrast
from .schema import BASE, CLEAN, TUNED, Results
from .scoring import Scorer, System


@dataclass(frozen=True)
class Entry:
    model: str
    setting: str  # tells it from the model's other runs
    lr: float | None
    others: str  # the part of `setting` that is not the rate
    status: str  # finished, or why not
    validation: float | None  # its export's error rate
    validation_set: str | None  # its fingerprint: validation rates can be compared only where it is equal
    hypotheses: Mapping[str, Sequence[str]]  # of base and tuned

    @property
    def name(self) -> str:
        return f"{self.model}, {self.setting}"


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
    ranked = sorted(finished, key=lambda entry: entry.validation or 0.0) if alike else []
    pair = {entry.name: hypotheses[entry.name] for entry in reversed(ranked[:2])}
    keys = ("name", "model", "setting", "lr", "others", "status", "validation")
    del results["comparisons"], results["breakdowns"], results["faults"], results["terms"], results["tones"]
    results["runs"] = [{key: getattr(entry, key) for key in keys} for entry in entries]
    results["best"] = ranked[0].name if ranked else None
    results["lead"] = {"over": ranked[1].name, **contrast(scorer, pair, normalizer)} if len(ranked) > 1 else None
    return results
