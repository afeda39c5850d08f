"""The scoring that `train` and `evaluate` share: decode once, then score and write."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..core.files import write_json
from ..core.progress import note
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..eval.breakdowns import check_columns
from ..eval.decoding import DEFAULT_SNRS, CorpusDecoder
from ..eval.faults import share
from ..eval.leakage import LeakageFilter
from ..eval.report.error_page import write_errors, write_predictions
from ..eval.report.pages import write_model_card, write_report
from ..eval.results import build_results, contrast, select
from ..eval.scoring import Record, Scorer
from ..eval.stock import transcribe_stock
from ..eval.untranscribed import scored_texts
from ..normalizers import get_normalizer
from ..pipeline.manifest import Manifest
from ..pipeline.vocabulary import read_terms
from ..recipes.schema import Recipe
from .corpus import CorpusLoader
from .replay import read_retained
from .run_folder import RunFolder
from .systems import Stages

Extra = Callable[[Scorer, Mapping[str, Sequence[str]]], Record]  # more results, from each model's clean hypotheses


class Evaluation:
    """Made before any slow work, so that a wrong file or column is refused then."""

    def __init__(self, recipe: Recipe, clips: Sequence[Clip], loader: CorpusLoader) -> None:
        self.recipe, self.settings = recipe, recipe.eval
        self.rules = recipe.normalize.rules()
        self.noise = Noise.load(recipe.eval.noise)
        self.terms = read_terms(recipe.vocabulary)
        check_columns(clips, recipe.eval.by)
        get_normalizer("aviation", clips[0].language, self.rules)
        self.retained = read_retained(recipe, loader)

    @property
    def retained_clips(self) -> list[Clip]:
        return [clip for corpus in self.retained for clip in corpus]

    def run(
        self,
        clips: Sequence[Clip],
        models: Mapping[str, Path],
        folder: RunFolder,
        facts: Record,
        seen: LeakageFilter,
        extras: Sequence[Extra] = (),
    ) -> None:
        """Score the CTranslate2 folders, named base and tuned. results.json is written last, with `facts` in it."""
        settings = self.settings
        snrs = sorted(set(settings.snr or (DEFAULT_SNRS if settings.noise else ())), reverse=True)
        language = Counter(clip.language for clip in clips).most_common(1)[0][0]
        retained = [seen.fresh(corpus) for corpus in self.retained]
        systems, on_noise = [], {}
        clean: dict[str, Sequence[str]] = {}
        elsewhere: list[dict[str, Sequence[str]]] = [{} for _ in retained]
        stages, terms = Stages(self.recipe, self.terms, list(models.values())[-1]), self.terms
        decoders = {
            name: CorpusDecoder(name, model, settings.beam_size, self.noise, cached=name == "base")
            for name, model in models.items()
        }
        for name, decoder in decoders.items():
            for snr in (None, *snrs):
                systems += (found := stages.systems(decoder, clips, snr))
                clean.setdefault(name, found[0].hypotheses)
            on_noise[name] = [any(map(str.isalnum, one.text)) for one in decoder.noise_alone(language)]
            for corpus, hypotheses in zip(retained, elsewhere, strict=True):
                hypotheses[name] = scored_texts(corpus, decoder.clips(corpus, title="other speech"))
        said = stages.said(clips) if stages.term_mode else []
        write_predictions(folder.predictions, clips, systems, said)

        scorer = Scorer(clips, self.rules)
        results = build_results(scorer, systems, settings.normalizer, settings.by, terms, said=said)
        for faults in select(results["faults"], condition="clean"):
            faults["text_on_noise"] = share(sum(on_noise[faults["model"]]), len(on_noise[faults["model"]]))
        results |= {
            "decoding": {"beam_size": settings.beam_size, "noise": "recorded" if settings.noise else "generated"},
            "export": Manifest.read(models["tuned"]).check if "tuned" in models else None,
            "shared_speakers": seen.shared_speakers(clips),
            "retain": self._retention(retained, elsewhere, seen),
            "stock": self._stock(scorer, models, clean) if settings.stock else [],
            **stages.describe(decoders, clips, min(snrs, default=None)),
            **facts,
        }
        for extra in extras:
            results |= extra(scorer, clean)
        write_errors(folder.private / "errors.html", scorer, systems, settings.normalizer, terms)
        write_report(folder.report, results)
        if "train" in results:
            write_model_card(folder.path / "README.md", results)
        write_json(folder.results, results)

    def _retention(
        self, corpora: Sequence[Sequence[Clip]], hypotheses: Sequence[Mapping[str, Sequence[str]]], seen: LeakageFilter
    ) -> list[Record]:
        """Under `multilingual`, as the domain's normalizer need not suit other speech."""
        records = []
        for number, (clips, heard) in enumerate(zip(corpora, hypotheses, strict=True), 1):
            if not clips:
                note(f"eval.retain: corpus {number} is not scored, as the run trained on all of it.")
                continue
            about = {"corpus": number, "languages": sorted({clip.language for clip in clips})}
            scores = contrast(Scorer(clips, self.rules), heard, "multilingual")
            records.append({**about, "shared_speakers": seen.shared_speakers(clips), **scores})
        return records

    def _stock(self, scorer: Scorer, models: Mapping[str, Path], ours: Mapping[str, Sequence[str]]) -> list[Record]:
        options = {"beam_size": self.settings.beam_size, "temperature": 0}  # its fallback samples, so scores would vary
        heard = {name: transcribe_stock(model, scorer.clips, **options) for name, model in models.items()}
        return [
            {"model": name, **contrast(scorer, {"stock": heard[name], "ours": ours[name]}, self.settings.normalizer)}
            for name in models
        ]
