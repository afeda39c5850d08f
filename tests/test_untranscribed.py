"""Speech that a long recording's transcript leaves out is no error, and all else still is."""

import random

import pytest
from support import said, write_tone

from whisper_adapt.eval import untranscribed
from whisper_adapt.pipeline.transcript import Segment, Transcript

RNG = random.Random(0)
SENTENCES = [" ".join("".join(RNG.choices("aeioubdgklmnprst", k=5)) for _ in range(8)) for _ in range(14)]
WRITTEN, (EXTRA, OTHER) = SENTENCES[:12], SENTENCES[12:]


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Gives what is scored of some segments of 4 s, and what is set apart."""

    def score(texts, *, vad_hears=True, seconds=60):
        monkeypatch.setattr(untranscribed, "find_speech", lambda audio: [(0, len(audio) / 16_000)] * vad_hears)
        clip = said(" ".join(WRITTEN), audio=write_tone(tmp_path / "a.wav", 60), end=seconds)
        segments = tuple(Segment(text, 4 * place, 4 * place + 4, "en") for place, text in enumerate(texts))
        return untranscribed.split_untranscribed(clip, Transcript(" ".join(texts), "en", segments))

    return score


@pytest.mark.parametrize("place", [0, 5, 12])
def test_an_introduction_an_aside_and_an_ending_are_set_apart(scored, place):
    assert scored([*WRITTEN[:place], EXTRA, *WRITTEN[place:]]) == (" ".join(WRITTEN), EXTRA)


def test_a_misheard_word_beside_the_introduction_still_counts(scored):
    misheard = ["xx" + WRITTEN[0][2:], *WRITTEN[1:]]
    assert scored([EXTRA, *misheard]) == (" ".join(misheard), EXTRA)


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ([EXTRA, *WRITTEN], {"vad_hears": False}),
        ([EXTRA, *WRITTEN], {"seconds": 25}),
        ([" ".join(["thank you"] * 5), *WRITTEN], {}),
        ([*WRITTEN[:5], EXTRA, *WRITTEN[6:]], {}),
        ([*WRITTEN[:5], f"{WRITTEN[5]} {EXTRA} {OTHER}", *WRITTEN[6:]], {}),
    ],
    ids=["text on noise", "a short clip", "a loop", "a misheard sentence", "text with no time to be said in"],
)
def test_other_errors_stay(scored, texts, options):
    assert scored(texts, **options) == (" ".join(texts), "")
