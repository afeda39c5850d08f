"""Stock faster-whisper, to score beside our recognizer."""

from collections.abc import Sequence
from pathlib import Path

from ..core.progress import parallel_map
from ..data_prep.clip import Clip, stand_ins_of
from ..pipeline.recognizer import Recognizer
from ..pipeline.transcript import Segment, Transcript
from .untranscribed import split_untranscribed


def transcribe_stock(folder: Path, clips: Sequence[Clip], **options: object) -> list[str]:
    """Each clip by `WhisperModel.transcribe`, with the clip's language and otherwise its defaults."""
    backend = Recognizer(folder).whisper.backends.ctranslate2(many=True)
    backend.tokens.add_stand_ins(stand_ins_of(clips))

    def text(clip: Clip) -> str:
        segments, _ = backend.model.transcribe(clip.read(), backend.tokens.token_of(clip.language), **options)
        timed = tuple(Segment(segment.text, segment.start, segment.end, clip.language) for segment in segments)
        transcript = Transcript("".join(segment.text for segment in timed).strip(), segments=timed)
        return split_untranscribed(clip, transcript)[0]

    return parallel_map("Stock faster-whisper", text, clips, backend.replicas)
