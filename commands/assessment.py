"""The scoring that `train` and `evaluate` share: decode once, then score and write."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.files import write_json
from ..data_prep.clip import Clip
from ..data_prep.noise import Noise
from ..eval.breakdowns import check_columns
from ..eval.faults import read_vocabulary, share
from ..eval.private import write_errors, write_predictions
from ..eval.report import write_model_card, write_report
from ..eval.results import build_results, select
from ..eval.scoring import Record, Scorer, System
from ..normalizers import get_normalizer
from ..recipes.schema import Recipe
from .decoding import Decoder
from .run_folder import RunFolder

DEFAULT_SNRS = (10.0, 0.0)  # where a recipe names noise but no level


class Assessment:
    """Made before any slow work, so that a wrong file or column is refused then."""

    def __init__(self, recipe: Recipe, clips: Sequence[Clip]) -> None:
        self.settings = recipe.eval
        self.rules = recipe.normalize.rules()
        self.noise = Noise.load(recipe.eval.noise)
        self.terms = read_vocabulary(recipe.vocabulary)
        check_columns(clips, recipe.eval.by)
        get_normalizer("aviation", clips[0].language, self.rules)

    def run(self, clips: Sequence[Clip], models: Mapping[str, Path], folder: RunFolder, facts: Record) -> None:
        """Score the CTranslate2 folders, named base and tuned. results.json is written last, with `facts` in it."""
        settings = self.settings
        snrs = sorted(set(settings.snr or (DEFAULT_SNRS if settings.noise else ())), reverse=True)
        language = Counter(clip.language for clip in clips).most_common(1)[0][0]
        systems, on_noise = [], {}
        for name, model in models.items():
            decoder = Decoder(name, model, settings.beam_size, self.noise, cached=name == "base")
            for snr in (None, *snrs):
                heard = decoder.clips(clips, snr)
                condition = "clean" if snr is None else f"snr{snr:g}"
                systems.append(System(name, condition, [one.text for one in heard], [one.looped for one in heard]))
            on_noise[name] = [any(map(str.isalnum, one.text)) for one in decoder.noise_alone(language)]
        write_predictions(folder.private / "predictions.csv", clips, systems)

        scorer = Scorer(clips, self.rules)
        results = build_results(scorer, systems, settings.normalizer, settings.by, self.terms)
        for faults in select(results["faults"], condition="clean"):
            faults["text_on_noise"] = share(sum(on_noise[faults["model"]]), len(on_noise[faults["model"]]))
        decoding = {"beam_size": settings.beam_size, "noise": "recorded" if settings.noise else "generated"}
        results |= {"decoding": decoding, **facts}
        write_errors(folder.private / "errors.html", scorer, systems, settings.normalizer, self.terms)
        write_report(folder.report, results)
        if "train" in results:
            write_model_card(folder.path / "README.md", results)
        write_json(folder.results, results)
