"""A comparison of runs, in words and tables."""

from ..comparison import pretrained
from ..results import select
from .summary import Summary
from .tables import Table, change, percent

LEADS = {
    "better": "Its lead over {rival} is real",
    "unclear": "Its lead over {rival} may be chance",
    "worse": "But on the scored clips it is worse than {rival}",
}


class Comparison(Summary):
    """A view of a sweep's results.json."""

    def verdict(self) -> str:
        if (best := self.results["best"]) is None:
            return "No run is named the best, as they were not validated on the same clips."
        kind = " on synthetic speech" if self.results["synthetic"] else ""
        rate = percent(self.score(best)[self.metric])
        rates = {run["name"]: run["validation"] for run in select(self.results["runs"], status="finished")}
        is_lowest = rates[best] == min(rates.values())
        why = "" if is_lowest else " Another has fewer errors there, but it forgets more or its lead may be chance."
        return f"The best run on validation is {best}. It scores {rate}% {self.metric.upper()}{kind}.{why}"

    def lead(self) -> str:
        if (lead := self.results["lead"]) is None:
            return ""
        return f"{LEADS[lead['verdict']].format(rival=lead['over'])}: the difference is {change(lead)} points."

    def warnings(self) -> list[str]:
        found = super().warnings()
        for best in select(self.results["runs"], name=self.results["best"]):
            base = pretrained(best["model"])
            rates = {model: self.score(model)[self.metric] for model in self.distinct("model")}
            if base in rates and rates[base] <= rates[best["name"]]:
                found.append("The best run does not beat its pretrained model on the scored clips.")
        return found

    def runs(self) -> Table:
        name = self.metric.upper()
        rows = []
        for run in self.results["runs"]:
            scored = self.rate(self.score(run["name"])) if run["status"] == "finished" else run["status"]
            rows.append([run["name"], percent(run["validation"]), percent(run.get("ordinary")), scored])
        header = ["Run", f"Validation {name} %", "Synthetic ordinary speech, WER %", f"Scored {name} % (95% interval)"]
        return Table(header, rows)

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
