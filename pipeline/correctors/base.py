"""The interface of a corrector, and the settings that a manifest stores for it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from ..matching import Matchers
from ..scorers.text import DomainText
from ..transcript import Transcript
from ..vocabulary import Term

# What a GGUF model does: answer Whisper's text with a term or another text, verify spotted terms, or score sentences.
Task = Literal["correct", "verify", "score"]


@dataclass(frozen=True)
class TermRule:
    """How one method decides on a term."""

    threshold: float = 0.6  # the least confidence at which a term is named
    n_best: bool = False  # whether all hypotheses of the N-best list vote, or the best alone


@dataclass(frozen=True)
class CorrectorConfig:
    """The correctors' task, and the settings that validation chose for them."""

    mode: str = "none"  # the recipe's corrector.mode
    instruction: str = ""  # the GGUF model's prompt
    task: Task = "correct"
    rules: dict[str, TermRule] = field(default_factory=dict)  # in term mode, by method
    scale: float = 1.0  # of the spotter's log-odds
    offsets: dict[str, float] = field(default_factory=dict)  # by term: what is then added to them
    weight: float = 0.0  # in rescoring, the language model's weight beside Whisper's score
    bonus: float = 0.0  # the word insertion bonus, as a language model prefers fewer words
    margin: float = 0.0  # the lead that another text needs over Whisper's best
    text_weight: float = 1.0  # of the text's model in the beam search
    text_bonus: float = 0.0  # for each word, in a CTC model's search
    text_is_learnt: bool = False  # whether Whisper was tuned on that text


NO_CORRECTION = CorrectorConfig()


class Corrector(ABC):
    """One method of correction: transcript in, transcript out."""

    name: ClassVar[str]  # in --corrector, the manifest and results.json
    modes: ClassVar[tuple[str, ...]]  # the values of corrector.mode that it serves
    file: ClassVar[str] = ""  # its model in an export, if it has one
    reads_scores = False  # whether the transcripts that it gets must have been searched for the terms
    steering: DomainText | None = None  # what must take part in the beam search of the transcripts that it gets

    def __init__(self, folder: Path, terms: Sequence[Term], config: CorrectorConfig, device: str = "auto") -> None:
        self.config, self.matchers = config, Matchers(terms)
        if self.file:
            self.load(self.path_in(folder), device)

    @abstractmethod
    def __call__(self, transcript: Transcript) -> Transcript: ...

    def load(self, file: Path, device: str) -> None:  # noqa: B027
        """Load the method's model."""

    @classmethod
    def is_available(cls, folder: Path, terms: Sequence[Term], config: CorrectorConfig) -> bool:
        return config.mode in cls.modes and (not cls.file or cls.path_in(folder).is_file())

    @classmethod
    def path_in(cls, folder: Path) -> Path:
        """Return the method's file in an export, or else the one that the export's run keeps private."""
        return folder / cls.file if (folder / cls.file).exists() else folder.absolute().parent / "private" / cls.file
