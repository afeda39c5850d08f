"""A recipe's corpus, checked and cut. The model is fetched only if a label must be counted or a recording aligned."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ..convert.models import choose_model, find_export, find_tokenizer
from ..core.errors import UserError, refuse
from ..core.files import digest, file_digest
from ..core.hypothesis_cache import HypothesisCache
from ..core.progress import note
from ..core.tokens import Tokens
from ..data_prep.align.recognition import VERSION, Recognition, TimeWords, recognize, recognize_again
from ..data_prep.align.segmenting import Segmented, segment
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus, audio_digest, cut_corpus, inspect_corpus
from ..data_prep.problems import note_problems
from ..data_prep.sources import Sources
from ..data_prep.speakers import speakers_of
from ..data_prep.synth.corpus import synthesize_corpus
from ..data_prep.synth.script import write_script
from ..data_prep.synth.word_pool import tokenizer_words
from ..pipeline.manifest import Manifest, exported
from ..pipeline.recognizer import Recognizer
from ..pipeline.transcript import Word
from ..pipeline.word_timer import WordTimer
from ..recipes.schema import Recipe
from .distillation import Distillation, teach
from .run_folder import RunFolder
from .stand_ins import give_stand_ins

GOOD_ENOUGH = 0.005  # of the words dropped, up to which a recording is not listened to again
DIGITS_A_WORD = 0.002  # below this, a transcript spells its numbers out


class CorpusLoader:
    """Excluded speakers who were inherited from a run's recipe need not be in the corpus."""

    def __init__(self, recipe: Recipe, *, inherited_exclusions: bool = False) -> None:
        self.recipe, self.sources = recipe, Sources(recipe, strict=not inherited_exclusions)

    def inspect(self) -> Corpus:
        parts = [self.sources.read("data.path", path) for path in self.recipe.data.path or [str(self.synthesize())]]
        corpus = inspect_corpus(parts, self.recipe.data, self.count_tokens)
        return replace(corpus, clips=self._with_stand_ins(corpus.clips))

    def synthesize(self) -> Path:
        """The folder of the recipe's synthetic corpus."""
        if not self.recipe.has_text:
            raise UserError(
                "There is no corpus. Give data.path=PATH, or vocabulary=FILE or synth.sentences=FILE to synthesize "
                "one, or try recipe=cockpit."
            )
        return synthesize_corpus(write_script(self.recipe, self.words), self.recipe.synth)

    def words(self) -> list[str]:
        return tokenizer_words(self._tokens)

    def usable(self) -> Corpus:
        """The corpus, unless it has broken rows and the recipe does not say to skip them."""
        corpus = self.inspect()
        if not self.recipe.data.skip_broken or not corpus.clips:
            refuse(
                f"{len(corpus.broken)} problem(s) stop this corpus from being used. Fix them, or give "
                "data.skip_broken=true. `whisper-adapt check` lists them all.",
                [str(problem) for problem in corpus.broken],
            )
        if not corpus.clips:
            raise UserError("The corpus has no row that can be used.")
        note_problems(corpus.problems)
        return corpus

    def cut(self, corpus: Corpus) -> Corpus:
        """With splits, and with long recordings aligned and in segments."""
        cut = cut_corpus(corpus, self.recipe.data, self._segment)
        self.__dict__.pop("_ear", None)  # frees the GPU for training
        if cut.long_words:
            note(f"Aligned long recordings: {cut.dropped_words} of {cut.long_words} words could not be placed.")
        return cut

    @cached_property
    def corpus(self) -> Corpus:
        """What is trained on: `usable`, and any teacher's labels. Made once for all the runs that share this loader."""
        if not self.teaching:
            return self._transcribed
        own, taught = self._transcribed, self.teaching.clips
        return replace(own, clips=self._with_stand_ins(own.clips + taught), sizes=[*own.sizes, len(taught)])

    @cached_property
    def teaching(self) -> Distillation | None:
        return teach(self.recipe, self._transcribed, self.sources) if self.recipe.distill.teacher else None

    @cached_property
    def _transcribed(self) -> Corpus:
        return self.usable() if self.recipe.data.path or not self.recipe.distill.teacher else Corpus()

    @property
    def has_corpus(self) -> bool:
        return "corpus" in self.__dict__

    @cached_property
    def segments(self) -> Corpus:
        return self.cut(self.corpus)

    @cached_property
    def model(self) -> str:
        return choose_model(self.recipe.model)

    def count_tokens(self, text: str) -> int:
        return len(self._tokens.encode(text))

    @cached_property
    def export(self) -> Path:
        """The CTranslate2 model that listens."""
        return find_export(self.model, self.recipe.export.quantization)

    @cached_property
    def _tokens(self) -> Tokens:
        return Tokens(find_tokenizer(self.model))

    @cached_property
    def _ear(self) -> WordTimer:
        return WordTimer(Recognizer(self.export))

    def _with_stand_ins(self, clips: list[Clip]) -> list[Clip]:
        def earlier() -> dict[str, str]:
            if run := self.recipe.train.start_from:
                return Manifest.read(RunFolder(run).weights).stand_ins
            return Manifest.read(exported(path) or path).stand_ins if (path := Path(self.model)).is_absolute() else {}

        return give_stand_ins(clips, self.recipe.data.stand_in, earlier, lambda: self.export)

    def _segment(self, clip: Clip) -> Segmented:
        digits = len(re.findall(r"\d+", clip.text)) > DIGITS_A_WORD * len(clip.text.split())

        def listened(work: Callable[[TimeWords, int], Recognition], *key: object) -> Recognition:
            name = digest(
                VERSION, file_digest(self.export / "model.bin"), audio_digest(clip), clip.language, clip.stand_in, *key
            )
            with HypothesisCache() as cache:
                if (found := cache.get(name)) is None:
                    self._ear.tokens.adopt([clip])
                    hear = partial(self._ear.time_words, language=clip.language, digits=digits)
                    found = vars(work(hear, self._ear.engine.replicas))
                    cache.put(name, found, file_digest(clip.audio), speakers_of(clip))
            return Recognition([tuple(span) for span in found["speech"]], [Word(*word) for word in found["words"]])

        heard = listened(partial(recognize, clip), digits)
        first = segment(clip, heard, self.count_tokens)
        if first.dropped <= GOOD_ENOUGH * first.words:
            return first
        placed = [one.aligned for one in first.segments]
        again = listened(partial(recognize_again, clip, heard, placed), digits, [(c.start, c.end) for c in placed])
        return min(first, segment(clip, again, self.count_tokens), key=lambda result: result.dropped)
