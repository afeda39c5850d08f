"""Computing the score tables of results.json for a set of systems."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from ..normalizers import NAMES
from ..pipeline.matching import Matchers
from ..pipeline.vocabulary import Term, slot_names
from .breakdowns import breakdowns
from .commands import score_commands
from .counts import leading_metric
from .faults import find_faults
from .meaning import score_meaning
from .schema import FORMAT, Contrast, Difference, Record, Results
from .scoring import Scorer, System
from .statistics import compare, interval, spread
from .terms import Terms, score_terms
from .tones import score_tones

PAIRED_SYSTEMS = 8  # of more, each is compared with the first alone


def build_results(
    scorer: Scorer,
    systems: Sequence[System],
    headline: str,
    by: Sequence[str] = (),
    terms: Sequence[Term] = (),
    normalizers: Sequence[str] = NAMES,
    said: Terms = (),
    *,
    paired: bool = True,
) -> Results:
    """Scores under each normalizer; comparisons, breakdowns and faults lead with the headline one.

    A model with a corrector or a denoiser follows the model alone, and has scores under the headline one only.
    `said` is each clip's term, for systems that name one. With `paired`, every two models alone are compared.
    """
    clips, languages = scorer.clips, scorer.by_language()
    metric = leading_metric([clip.text for clip in clips])
    groups = scorer.groups(languages["all"])
    synthetic = any(clip.is_synthetic for clip in clips)
    cuts = breakdowns(clips, by, scorer.rules).items()
    parts = [(name, label, rows, scorer.groups(rows)) for name, cut in cuts for label, rows in cut.items()]
    results: Results = {
        "format": FORMAT,
        "synthetic": synthetic,
        "headline": {"normalizer": headline, "metric": metric},
        "corpus": {
            "clips": len(clips),
            "seconds": sum(clip.seconds for clip in clips),
            "model_labelled": sum(clip.is_model_labelled for clip in clips),
            "speakers": groups.speakers,
            "languages": sorted(set(scorer.languages)),
            "resampled": groups.unit,
            "scope": groups.scope,
        },
    }
    results |= {"scores": [], "comparisons": [], "breakdowns": [], "faults": [], "terms": [], "tones": []}
    f1, matchers = {}, Matchers(terms)
    for number, system in enumerate(systems):
        answers = system.terms or ()
        if system.is_alone or not answers:
            results["tones"] += [system.who | record for record in score_tones(scorer, system.hypotheses)]
        if any(verdict is not None for verdict in system.meanings):
            results.setdefault("meaning", []).append(system.who | score_meaning(scorer, system.meanings))
        if slot_names(terms):
            results.setdefault("commands", []).append(system.who | score_commands(scorer, system.hypotheses, matchers))
        for language, rows in languages.items() if answers else ():
            found = score_terms([said[row] for row in rows], [answers[row] for row in rows], scorer.groups(rows))
            results["terms"].append({**system.who, "language": language, **found})
            f1[number, language] = found["f1"]
    for normalizer in normalizers:
        counts = {}
        for number, system in enumerate(systems):
            if normalizer != headline and not system.is_alone:
                continue
            aligned, who = scorer.align(system.hypotheses, normalizer), system.who
            overall = scorer.summarize(aligned, languages["all"])
            for language, rows in languages.items():
                scores = overall if len(rows) == len(clips) else scorer.summarize(aligned, rows)
                where = {"normalizer": normalizer, "language": language}
                marks = {"term_f1": f1.get((number, language)), "synthetic": synthetic}
                results["scores"].append({**who, **where, **scores, **marks})
            if system.is_alone:
                counts[system.model, system.condition] = leading = aligned.counts[metric]
            if normalizer != headline or not system.is_alone:
                continue
            results["faults"].append({**who, **find_faults(scorer, system, aligned, normalizer, terms)})
            for name, label, rows, within in parts:
                part = leading[rows]
                rate = {metric: part.rate, f"{metric}_interval": interval(part.errors, part.lengths, within)}
                results["breakdowns"].append({**who, "by": name, "value": label, "clips": len(rows), **rate})
        for first, second in _pairs(systems) if paired else ():
            condition, names = first.condition, {"first": first.model, "second": second.model}
            difference = compare(counts[first.model, condition], counts[second.model, condition], groups)
            where = {"condition": condition, "normalizer": normalizer, "metric": metric}
            results["comparisons"].append({**names, **where, **difference})
    return results


def _pairs(systems: Sequence[System]) -> Iterator[tuple[System, System]]:
    for condition in dict.fromkeys(system.condition for system in systems):
        alone = [system for system in systems if system.is_alone and system.condition == condition]
        yield from combinations(alone, 2) if len(alone) <= PAIRED_SYSTEMS else ((alone[0], one) for one in alone[1:])


def contrast(scorer: Scorer, hypotheses: Mapping[str, Sequence[str]], normalizer: str) -> Contrast:
    """Return the error rates of some systems, and for several, the last one's minus that of the one before."""
    metric, groups = leading_metric([clip.text for clip in scorer.clips]), scorer.groups(range(len(scorer.clips)))
    counts = {name: scorer.align(texts, normalizer, [metric]).counts[metric] for name, texts in hypotheses.items()}
    systems: dict[str, Record] = {}
    for name, own in counts.items():
        median, iqr = spread(own, [clip.recording for clip in scorer.clips]) or (None, None)
        bounds = interval(own.errors, own.lengths, groups)
        systems[name] = {"rate": own.rate, "interval": bounds, "median": median, "iqr": iqr}
    *others, last = counts.values()
    paired = compare(others[-1], last, groups) if others else Difference()
    return {**paired, "clips": len(scorer.clips), "normalizer": normalizer, "metric": metric, "systems": systems}


def select(records: Sequence[Record], **wanted: object) -> list[Record]:
    """Return the records that have all these values."""
    return [record for record in records if all(record[key] == value for key, value in wanted.items())]
