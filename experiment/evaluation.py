"""The scoring that `train`, `evaluate` and `corrector` share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ..core.progress import note
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.synth.ordinary import ordinary_speech
from ..eval.breakdowns import check_columns
from ..eval.causes import find_causes
from ..eval.decoding import DEFAULT_SNRS, CorpusDecoder
from ..eval.faults import share
from ..eval.leakage import LeakageFilter
from ..eval.predictions import write_predictions
from ..eval.report.error_page import write_errors
from ..eval.results import build_results, contrast, select
from ..eval.schema import BASE, CLEAN, TUNED, Record, Results
from ..eval.scoring import Scorer
from ..eval.stock import transcribe_stock
from ..eval.untranscribed import scored_texts
from ..normalizers import get_normalizer
from ..pipeline.manifest import Manifest, is_ctc_export
from ..pipeline.vocabulary import read_terms
from ..recipes.schema import Recipe
from .corpus import CorpusLoader
from .replay import read_retained
from .run_folder import RunFolder
from .systems import Stages

Models = dict[str, Path]  # exports by their role, the base model first


def load_decoders(models: Models, beam_size: int, noise: Noise | None = None) -> list[CorpusDecoder]:
    """Only the base model's hypotheses are cached, as later runs need them again."""
    return [CorpusDecoder.load(role, path, beam_size, noise, cached=role == BASE) for role, path in models.items()]


@dataclass
class Scored:
    results: Results
    scorer: Scorer
    clean: dict[str, Sequence[str]]  # each model's hypotheses on clean audio, without a corrector or a denoiser


class Evaluation:
    """A recipe's scoring. It is made before any slow work, so that a wrong file or column is refused early."""

    def __init__(self, recipe: Recipe, clips: Sequence[Clip], loader: CorpusLoader) -> None:
        self.recipe, self.settings, self.rules = recipe, recipe.eval, recipe.normalize.rules()
        self.noise, self.terms = Noise.load(recipe.eval.noise), read_terms(recipe.vocabulary)
        check_columns(clips, recipe.eval.by)
        get_normalizer("aviation", clips[0].language, self.rules)  # refuses rules that cannot be applied
        self.retained = read_retained(recipe, loader.sources, loader.model.count_tokens)
        self.retained_clips = [clip for corpus in self.retained for clip in corpus]

    def score(self, clips: Sequence[Clip], models: Models, folder: RunFolder, leakage: LeakageFilter) -> Scored:
        """Decode the clips with each system in each condition, and score them. The private files are written here."""
        settings, scorer = self.settings, Scorer(clips, self.rules)
        snrs = sorted(set(settings.snr or (DEFAULT_SNRS if settings.noise else ())), reverse=True)
        stages = Stages(self.recipe, self.terms, models.get(TUNED) or models[BASE])
        decoders = load_decoders(models, settings.beam_size, self.noise)
        systems = [one for pair in product(decoders, [None, *snrs]) for one in stages.systems(clips, *pair)]
        clean = {system.model: system.hypotheses for system in systems if system.condition == CLEAN and system.is_alone}
        said = stages.reference_terms(clips)
        write_predictions(folder.predictions, clips, systems, said)
        write_errors(folder.private / "errors.html", scorer, systems, settings.normalizer, self.terms)

        results = build_results(scorer, systems, settings.normalizer, settings.by, self.terms, said=said)
        language, metric = Counter(scorer.languages).most_common(1)[0][0], results["headline"]["metric"]
        for decoder, faults in zip(decoders, select(results["faults"], condition=CLEAN), strict=True):
            has_text = [any(map(str.isalnum, transcript.text)) for transcript in decoder.decode_noise(language)]
            faults["text_on_noise"] = share(sum(has_text), len(has_text))
        results |= {
            "decoding": {"beam_size": settings.beam_size, "noise": "recorded" if settings.noise else "generated"},
            "export": Manifest.read(models[TUNED]).check if TUNED in models else None,
            "family": "ctc" if is_ctc_export(decoders[-1].recognizer.folder) else "whisper",
            "shared_speakers": leakage.shared_speakers(clips),
            "causes": find_causes(scorer, clean[decoders[-1].name], settings.normalizer, metric, leakage.trained),
            "retain": list(self._forgetting(decoders, leakage)),
            "stock": [self._beside_stock(scorer, role, models[role], clean[role]) for role in models if settings.stock],
        }
        return Scored(results | stages.describe(decoders, clips, min(snrs, default=None)), scorer, clean)

    def _forgetting(self, decoders: Sequence[CorpusDecoder], leakage: LeakageFilter) -> Iterator[Record]:
        """Score each `eval.retain` corpus, or else synthetic speech. The domain's normalizer need not suit them."""
        could_forget = len(decoders) > 1 and not any(is_ctc_export(one.recognizer.folder) for one in decoders)
        corpora = self.retained or ([ordinary_speech("test")] if could_forget else [])
        for number, clips in enumerate(map(leakage.unseen, corpora), 1):
            if not clips:
                note(f"eval.retain: corpus {number} is not scored, as the run trained on all of it.")
                continue
            hypotheses = {one.name: scored_texts(clips, one.decode(clips, title="ordinary speech")) for one in decoders}
            scores = contrast(Scorer(clips, self.rules), hypotheses, "multilingual")
            about = {"corpus": number, "languages": sorted({clip.language for clip in clips})}
            about |= {"synthetic": any(clip.is_synthetic for clip in clips)}
            yield {**about, "shared_speakers": leakage.shared_speakers(clips), **scores}

    def _beside_stock(self, scorer: Scorer, role: str, model: Path, ours: Sequence[str]) -> Record:
        """Stock faster-whisper runs at temperature 0, as its fallback samples and the scores would vary."""
        stock = transcribe_stock(model, scorer.clips, beam_size=self.settings.beam_size, temperature=0)
        return {"model": role, **contrast(scorer, {"stock": stock, "ours": ours}, self.settings.normalizer)}
