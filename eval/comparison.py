"""Several runs on the same clips: their results, and those in words and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .report.summary import Summary
from .report.tables import Table, change, percent
from .results import build_results, contrast, select
from .scoring import Record, Scorer, System

LEADS = {
    "better": "Its lead over {rival} is real",
    "unclear": "Its lead over {rival} may be chance",
    "worse": "But on the scored clips it is worse than {rival}",
}


@dataclass(frozen=True)
class Entry:
    model: str
    setting: str  # tells it from the model's other runs
    lr: float | None
    others: str  # the part of `setting` that is not the rate
    status: str  # finished, or why not
    validation: float | None  # its export's error rate
    yardstick: str | None  # equal where validation rates can be compared
    hypotheses: Mapping[str, Sequence[str]]  # of base and tuned

    @property
    def name(self) -> str:
        return f"{self.model}, {self.setting}"


def pretrained(model: str) -> str:
    return f"{model}, pretrained"


def build_comparison(scorer: Scorer, entries: Sequence[Entry], normalizer: str) -> Record:
    """The winner and the runner-up are chosen on validation. The scored clips then test the gap between them."""
    finished = [entry for entry in entries if entry.status == "finished"]
    heard = {pretrained(e.model): e.hypotheses["base"] for e in reversed(finished) if "base" in e.hypotheses}
    heard |= {entry.name: entry.hypotheses["tuned"] for entry in finished}
    systems = [System(name, "clean", texts, [False] * len(texts)) for name, texts in heard.items()]
    results = build_results(scorer, systems, normalizer, paired=False)
    alike = len({entry.yardstick for entry in finished}) == 1 and finished[0].yardstick
    ranked = sorted(finished, key=lambda entry: entry.validation or 0.0) if alike else []
    pair = {entry.name: heard[entry.name] for entry in reversed(ranked[:2])}
    keys = ("name", "model", "setting", "lr", "others", "status", "validation")
    return {key: results[key] for key in ("format", "synthetic", "headline", "corpus", "scores")} | {
        "runs": [{key: getattr(entry, key) for key in keys} for entry in entries],
        "best": ranked[0].name if ranked else None,
        "lead": {"over": ranked[1].name, **contrast(scorer, pair, normalizer)} if len(ranked) > 1 else None,
    }


class Comparison(Summary):
    """A view of a sweep's results.json."""

    def verdict(self) -> str:
        if (best := self.results["best"]) is None:
            return "No run is named the best, as they were not validated on the same clips."
        kind = " on synthetic speech" if self.results["synthetic"] else ""
        rate = percent(self.score(best)[self.metric])
        return f"The best run on validation is {best}. It scores {rate}% {self.metric.upper()}{kind}."

    def lead(self) -> str:
        if (lead := self.results["lead"]) is None:
            return ""
        return f"{LEADS[lead['verdict']].format(rival=lead['over'])}: the difference is {change(lead)} points."

    def warnings(self) -> list[str]:
        found = super().warnings()
        for best in select(self.results["runs"], name=self.results["best"]):
            base = pretrained(best["model"])
            if (
                base in self.distinct("model")
                and self.score(base)[self.metric] <= self.score(best["name"])[self.metric]
            ):
                found.append("The best run does not beat its pretrained model on the scored clips.")
        return found

    def runs(self) -> Table:
        name = self.metric.upper()
        rows = [
            [
                run["name"],
                percent(run["validation"]),
                self.rate(self.score(run["name"])) if run["status"] == "finished" else run["status"],
            ]
            for run in self.results["runs"]
        ]
        return Table(["Run", f"Validation {name} %", f"Scored {name} % (95% interval)"], rows)

    def by_model(self) -> dict[str, Table]:
        """The cockpit paper's Tables 10 to 15: normalizers down; the pretrained model and each run across."""
        tables, scored = {}, self.distinct("model")
        for model in self.distinct("model", "runs"):
            runs = select(self.results["runs"], model=model)
            columns = [(pretrained(model), "n/a"), *((run["name"], run["status"]) for run in runs)]
            rows = [
                [n, *(percent(self.score(name, n)[self.metric]) if name in scored else why for name, why in columns)]
                for n in self.distinct("normalizer")
            ]
            tables[model] = Table(["Normalizer", "pretrained", *(run["setting"] for run in runs)], rows)
        return tables
