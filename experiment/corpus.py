"""Loading a recipe's corpus: reading or synthesizing it, checking it, and cutting it."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..convert.exports import find_export
from ..core.errors import UserError, refuse
from ..core.progress import note
from ..core.tokens import Tokens
from ..data_prep.align.aligner import Aligner
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus, add_drafts, assigned_clips, cut_corpus, inspect_corpus
from ..data_prep.earlier_splits import EarlierSplits
from ..data_prep.languages import AUTO
from ..data_prep.problems import describe_problems, note_problems
from ..data_prep.sources import Sources
from ..data_prep.synth.corpus import synthesize_corpus
from ..data_prep.synth.script import write_script
from ..data_prep.synth.word_pool import tokenizer_words
from ..data_prep.unchecked import Certainty, sure_drafts
from ..normalizers import ALL_LANGUAGES
from ..pipeline.manifest import Manifest, export_in
from ..recipes.schema import Recipe
from .ctc_settings import is_ctc_model, uses_ctc
from .distillation import Distillation, label_with_teacher
from .model_size import choose_model, default_model
from .run_folder import RunFolder
from .stand_ins import give_stand_ins

ALIGNER = "facebook/wav2vec2-base-960h"  # for languages that Whisper lacks


class RecipeModel:
    """The recipe's model. A corpus may need its tokenizer or its export, and each is fetched only if so."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    @cached_property
    def name(self) -> str:
        return default_model() if self._recipe.model == "auto" else self._recipe.model

    @cached_property
    def export(self) -> Path:
        return find_export(self.name, self._recipe.export.quantization)

    @cached_property
    def whisper(self) -> RecipeModel:
        """This model, or in place of a CTC model the Whisper that aligns its corpus and is scored beside it."""
        return RecipeModel(self._recipe.model_copy(update={"model": "auto"})) if is_ctc_model(self.name) else self

    @cached_property
    def tokens(self) -> Tokens:
        name = self.whisper.name
        folder = Path(name).is_absolute() and export_in(Path(name))
        return Tokens(folder / "tokenizer.json" if folder else find_checkpoint(name).tokenizer_file)

    def count_tokens(self, text: str) -> int:
        return len(self.tokens.encode(text))

    def words(self) -> list[str]:
        return tokenizer_words(self.tokens)

    def stand_ins(self) -> dict[str, str]:
        """Return the stand-in tokens that earlier training gave it."""
        if run := self._recipe.train.start_from:
            return Manifest.read(RunFolder(run).weights).stand_ins
        return Manifest.read(export_in(path) or path).stand_ins if (path := Path(self.name)).is_absolute() else {}


class CorpusLoader:
    """`load` and `load_and_cut` keep their results, so the runs of a sweep that share a loader prepare the data once.

    With `inherited_exclusions`, the excluded speakers come from a run's recipe, and need not be in the corpus.
    """

    def __init__(self, recipe: Recipe, *, inherited_exclusions: bool = False) -> None:
        self.is_ctc = uses_ctc(recipe)
        if self.is_ctc:  # it takes any language, and only the Whisper beside it needs a stand-in
            recipe = recipe.changed("data", stand_in={ALL_LANGUAGES: AUTO} | recipe.data.stand_in)
        self.recipe, self.model = recipe, RecipeModel(recipe)
        self.sources = Sources(recipe, strict=not inherited_exclusions)
        self.loaded: Corpus | None = None
        self.distillation: Distillation | None = None  # set by `load`, if the recipe has a teacher
        self._cut: Corpus | None = None

    def synthesize(self) -> Path:
        """Return the folder of the recipe's synthetic corpus."""
        if not self.recipe.has_text:
            advice = "Give data.path=PATH, or vocabulary=FILE or synth.sentences=FILE to synthesize one"
            raise UserError(f"There is no corpus. {advice}, or try recipe=cockpit.")
        return synthesize_corpus(write_script(self.recipe, self.model.words), self.recipe.synth)

    def inspect(self) -> Corpus:
        """Read and check the transcribed corpus, and return it with all its problems."""
        parts = [self.sources.read("data.path", path) for path in self.recipe.data.path or [str(self.synthesize())]]
        return self._with_stand_ins(inspect_corpus(parts, self.recipe.data, self._count_tokens))

    def held_out(self) -> list[Clip]:
        """Return the validation and test clips of `data.path`, if that is given."""
        clips = assigned_clips(self.usable(), self.recipe.data) if self.recipe.data.path else []
        return [clip for clip in clips if clip.split != "train"]

    def usable(self) -> Corpus:
        """Like `inspect`, but refuse broken rows, unless the recipe says to skip them."""
        corpus = self.inspect()
        if not self.recipe.data.skip_broken or not corpus.clips:
            advice = "Fix them, or give data.skip_broken=true. `whisper-adapt check` lists them all."
            problems = describe_problems(corpus.broken)
            refuse(f"{len(corpus.broken)} problem(s) stop this corpus from being used. {advice}", problems)
        if not corpus.clips and any(problem.kind == "unchecked" for problem in corpus.problems):
            raise UserError("Every row has checked=no. Correct some drafts first: only those can validate and score.")
        if not corpus.clips:
            raise UserError("The corpus has no row that can be used.")
        note_problems(corpus.problems)
        return corpus

    def with_drafts(self) -> Corpus:
        """Like `usable`, and with the unchecked drafts that pass the filters for pseudo-labels."""
        corpus, data, settings = self.usable(), self.recipe.data, self.recipe.distill
        drafts = [
            replace(clip, weight=clip.weight * weight)
            for path, weight in zip(data.path, data.weights or [1.0] * len(data.path), strict=True)
            for clip in self.sources.unchecked("data.path", path)
        ]
        if sure := sure_drafts(drafts, Certainty(settings.confidence, settings.agreement)):
            return self._with_stand_ins(add_drafts(corpus, sure, data, self._count_tokens))
        return corpus

    def cut(self, corpus: Corpus) -> Corpus:
        """Assign the splits, and align long recordings and cut them into segments."""
        data, model = self.recipe.data, self.model
        find_ctc = partial(find_export, data.aligner or ALIGNER, "int8")
        aligner = Aligner(lambda: model.whisper.export, find_ctc, model.count_tokens, prefers_ctc=bool(data.aligner))
        cut = cut_corpus(corpus, data, aligner)
        if cut.long_words:
            note(f"Aligned long recordings: {cut.dropped_words} of {cut.long_words} words could not be placed.")
        return cut

    def load(self) -> Corpus:
        """Return what training uses: the transcribed corpus, its drafts, and any teacher's pseudo-labels."""
        if self.loaded is None and self.recipe.distill.teacher:
            own = self.with_drafts() if self.recipe.data.path else Corpus()
            self.distillation = label_with_teacher(self.recipe, own, self.sources)
            labelled = self.distillation.clips
            joined = replace(own, clips=own.clips + labelled, sizes=[*own.sizes, len(labelled)])
            self.loaded = self._with_stand_ins(joined)
        self.loaded = self.loaded or self.with_drafts()
        return self.loaded

    @cached_property
    def chosen_model(self) -> str:
        """The model that `auto` trains on this corpus. The runs of a sweep share it, so that they can be compared."""
        return choose_model(self.recipe, assigned_clips(self.load(), self.recipe.data))

    def load_and_cut(self, previous: RunFolder | None = None) -> Corpus:
        """The clips of a `previous` round stay in their splits."""
        if self._cut is None:
            continued = bool(self.recipe.train.start_from)
            earlier = EarlierSplits(previous.read_splits(), continued=continued) if previous else None
            self._cut = self.cut(earlier.keep(self.load(), self.recipe.data) if earlier else self.load())
        return self._cut

    def _count_tokens(self, text: str) -> int:
        return 0 if self.is_ctc else self.model.count_tokens(text)

    def _with_stand_ins(self, corpus: Corpus) -> Corpus:
        model = self.model
        clips = give_stand_ins(corpus.clips, self.recipe.data.stand_in, model.stand_ins, lambda: model.whisper.export)
        return replace(corpus, clips=clips)
