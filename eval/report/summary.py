"""Results in words and tables, for the terminal, the report and the model card alike."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

from ..results import select
from ..schema import BASE, CLEAN, TUNED, Record, Results
from .advice import advice, cause_table
from .sections import losses, optional_tables, round_verdict, section_warnings, style_note
from .tables import Table, change, percent, with_interval

FAULTS = {
    "loops": "Clips with a loop",
    "text_on_silence": "Text on clips without speech",
    "text_on_noise": "Text on noise alone",
    "translation": "Clips that read as translated",
    "vocabulary_recall": "Vocabulary terms recognized",
}
VERDICTS = {
    "better": "{second} is better than {first}",
    "worse": "{second} is worse than {first}",
    "unclear": "it is unclear whether {second} beats {first}",
}
ROLES = {BASE: "the base model", TUNED: "the tuned model"}


@dataclass(frozen=True)
class Summary:
    """A view of results.json. Rates are shown in percent."""

    results: Results

    @property
    def normalizer(self) -> str:
        return str(self.results["headline"]["normalizer"])

    @property
    def metric(self) -> str:
        return str(self.results["headline"]["metric"])

    def distinct(self, key: str, section: Literal["scores", "breakdowns", "runs"] = "scores") -> list[str]:
        return list(dict.fromkeys(record[key] for record in self.results[section]))

    def score(self, model: str, normalizer: str = "", condition: str = CLEAN) -> Record:
        wanted = {"model": model, "condition": condition, "normalizer": normalizer or self.normalizer}
        return select(self.results["scores"], language="all", **wanted)[0]

    def comparison(self, normalizer: str = "", condition: str = CLEAN) -> Record | None:
        """Of the last system with the first. A record that names neither is of the tuned and the base model."""
        found = select(self.results["comparisons"], normalizer=normalizer or self.normalizer, condition=condition)
        first, last = self.distinct("model")[0], self.distinct("model")[-1]
        return next((one for one in found if (one.get("first", first), one.get("second", last)) == (first, last)), None)

    def comparisons(self) -> Table:
        """Every two systems, on clean audio."""
        found = select(self.results["comparisons"], normalizer=self.normalizer, condition=CLEAN)
        rows = [[one["first"], one["second"], change(one), one["verdict"]] for one in found]
        return Table(["From", "To", f"Change in {self.metric.upper()}", "Verdict"], rows)

    def rate(self, record: Record, metric: str = "") -> str:
        metric = metric or self.metric
        return with_interval(record[metric], record[f"{metric}_interval"])

    def verdict(self) -> str:
        name, kind = self.metric.upper(), " on synthetic speech" if self.results["synthetic"] else ""
        models = self.distinct("model")
        before, after = (percent(self.score(model)[self.metric]) for model in (models[0], models[-1]))
        if (comparison := self.comparison()) is None:
            return f"{name} is {after}%{kind}."
        first, second = (ROLES.get(model, f"the system {model}") for model in (models[0], models[-1]))
        finding = VERDICTS[comparison["verdict"]].format(first=first, second=second)
        own = f"{finding[0].upper()}{finding[1:]}{kind}: {name} goes from {before}% to {after}%."
        return " ".join([own, *round_verdict(self.results), *self.losses()])

    def losses(self) -> list[str]:
        return losses(self.results)

    def style(self) -> str:
        return style_note(self.results)

    def advice(self) -> list[str]:
        model = self.distinct("model")[-1]
        return advice(self.results, model, self.score(model)[self.metric])

    def causes(self) -> Table | None:
        return cause_table(self.results)

    def basis(self) -> str:
        """What was scored, and how."""
        corpus = self.results["corpus"]
        clips = " ".join(filter(None, [str(corpus["clips"]), self.results.get("split"), "clips"]))
        length = f" ({corpus['seconds'] / 60:.1f} min)" if corpus["seconds"] else ""
        languages = ", ".join(corpus["languages"])
        return f"Scored on {clips}{length} in {languages}, with the normalizer {self.normalizer}. {corpus['scope']}"

    def warnings(self) -> list[str]:
        results, found = self.results, []
        if results["synthetic"]:
            found.append("These scores are synthetic: they do not say how the model does on real speech.")
        if results["corpus"]["model_labelled"]:
            found.append(
                "The references are model-labelled, so these scores show agreement with that model, not accuracy. "
                "Give data.path a few transcribed clips."
            )
        if baseline := results.get("baseline"):
            found.append(f"The scores of the base model are those of {baseline['model']}, which was set in its place.")
            if baseline["seen_clips"]:
                found.append(f"That model learnt from {baseline['seen_clips']} of the scored clips, which flatters it.")
        validation = results.get("validation")
        if validation and not validation["beats_base"]:
            found.append(
                f"Training did not beat the untuned model on validation: {percent(validation['rate'])}%, "
                f"against {percent(validation['base'])}%. Try another train.lr, or more data."
            )
        if results.get("shared_speakers"):
            shared = results["shared_speakers"]
            found.append(f"{shared} scored speaker(s) were also trained on, so new ones may fare worse.")
        data = results.get("data", {})
        if data.get("long_words"):
            found.append(
                f"{percent(data['dropped_words'] / data['long_words'])}% of the words in long recordings could not be "
                "aligned, and were not trained on. Test recordings are scored whole."
            )
        if data.get("skipped_rows"):
            found.append(f"{data['skipped_rows']} broken row(s) were skipped; private/problems.csv lists them.")
        if data.get("leaks"):
            found.append(f"{data['leaks']} clip(s) stand in two splits, which may flatter the scores.")
        if any(fault.get("untranscribed", {}).get("count") for fault in results.get("faults", ())):
            found.append(
                "Some recordings hold speech that their transcripts leave out. What a model wrote for it is not "
                "scored; the column untranscribed of private/predictions.csv has it."
            )
        if results.get("left_out"):
            found.append(f"{results['left_out']} clips were left out, as the run trained or validated on them.")
        return found + section_warnings(results)

    def optional_tables(self) -> list[tuple[str, Table]]:
        return optional_tables(self.results)

    def gains(self) -> Table | None:
        """The gain from normalizing apart from the gain from tuning."""
        if (comparison := self.comparison()) is None:
            return None
        raw, base, tuned = (s[self.metric] for s in (self.score(BASE, "none"), self.score(BASE), self.score(TUNED)))
        rows = [
            ["Base model, verbatim", percent(raw), ""],
            [f"Normalizing ({self.normalizer})", percent(base), with_interval(base - raw, None, "+")],
            ["Tuning, under that normalizer", percent(tuned), change(comparison)],
        ]
        return Table(["Step", f"{self.metric.upper()} %", "Change, in points"], rows)

    def headline(self) -> Table:
        other = "cer" if self.metric == "wer" else "wer"
        header = ["Model", f"{self.metric.upper()} % (95% interval)", f"{other.upper()} %", "Verbatim WER %"]
        conditions = self.distinct("condition")
        rows = []
        for condition, model in product(conditions, self.distinct("model")):
            score, verbatim = self.score(model, condition=condition), self.score(model, "none", condition)
            label = model if len(conditions) == 1 else f"{model}, {condition}"
            rows.append([label, self.rate(score), percent(score[other]), percent(verbatim["wer"])])
        return Table(header, rows)

    def normalizers(self) -> Table:
        """The cockpit paper's table: normalizers down, systems across."""
        return self._across("Normalizer", [(name, name, CLEAN) for name in self.distinct("normalizer")])

    def under_headline(self) -> Table:
        """The one row of that table which applies."""
        return self._across("Normalizer", [(self.normalizer, self.normalizer, CLEAN)])

    def conditions(self) -> Table:
        return self._across("Condition", [(name, "", name) for name in self.distinct("condition")])

    def _across(self, title: str, lines: list[tuple[str, str, str]]) -> Table:
        models, rows = self.distinct("model"), []
        for label, normalizer, condition in lines:
            comparison = self.comparison(normalizer, condition)
            paired = [change(comparison), comparison["verdict"]] if comparison else []
            rows.append([label, *(self.rate(self.score(model, normalizer, condition)) for model in models), *paired])
        return Table([title, *models, *(["Change", "Verdict"] if self.comparison() else [])], rows)

    def details(self) -> Table:
        models = self.distinct("model")
        scores, verbatim = ([self.score(model, normalizer) for model in models] for normalizer in ("", "none"))
        rows = [[f"{metric.upper()} %", *(self.rate(s, metric) for s in scores)] for metric in ("wer", "cer")]
        for name in ("words", "substitutions", "deletions", "insertions"):
            rows.append([name.capitalize(), *(str(score[name]) for score in scores)])
        for label, records in (("WER", scores), ("Verbatim WER", verbatim)):
            spreads = (f"{percent(score['median_wer'])} ({percent(score['iqr_wer'])})" for score in records)
            rows.append([f"{label} % over files: median (IQR)", *spreads])
        return Table(["Measure", *models], rows)

    def faults(self) -> Table:
        records = select(self.results["faults"], condition=CLEAN)
        rows = [
            [label, *(f"{percent(r[key]['rate'])}% ({r[key]['count']} of {r[key]['of']})" for r in records)]
            for key, label in FAULTS.items()
            if records[0].get(key, {}).get("of")
        ]
        return Table(["Rate", *(record["model"] for record in records)], rows)

    def breakdowns(self) -> list[Table]:
        models, tables = self.distinct("model"), []
        for name in self.distinct("by", "breakdowns"):
            columns = [select(self.results["breakdowns"], by=name, condition=CLEAN, model=m) for m in models]
            lines = zip(*columns, strict=True)
            rows = [[parts[0]["value"], str(parts[0]["clips"]), *map(self.rate, parts)] for parts in lines]
            tables.append(Table([name.capitalize(), "Clips", *models], rows))
        return tables
