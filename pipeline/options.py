"""The options under which audio is decoded."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from .denoiser import Denoiser
    from .scorers.base import Steering
    from .spellings import SpottedTerms

BEAM_SIZE = 5


@dataclass(frozen=True)
class DecodingOptions:
    """Everything besides the model and the language that decides a transcript before it is corrected."""

    beam_size: int = BEAM_SIZE
    vad: bool = True  # without it, all audio is decoded, and only the model says where there is no speech
    word_times: bool = False
    channels: bool = False  # whether each is transcribed apart
    fitted_seconds: float = 0.0  # the longest audio that gets a fitted window; the rest is padded to 30 s
    prompt: tuple[int, ...] = ()  # tokens that go before the start token
    steering: tuple[Steering, ...] = ()  # what takes part in the beam search
    denoiser: Denoiser | None = None
    for_terms: bool = False  # terms are looked for in noise, so doubtful text is kept, and not decoded again
    is_draft: bool = False  # the text will soon be replaced, so no window is decoded again
    spotted: SpottedTerms | None = None  # the terms whose odds each segment is given

    def steered(self, *more: Steering | None) -> Self:
        return replace(self, steering=(*self.steering, *filter(None, more)))
