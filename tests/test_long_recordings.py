"""Aligning and cutting: first against a simulated recognizer, whose truth is exact, then with whisper-tiny."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RATE, load_corpus, said

from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.prepare import prepare
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.align.aligner import WordTimer
from whisper_adapt.data_prep.align.recognition import Recognition, pieces
from whisper_adapt.data_prep.align.segmenting import segment, split_sentences
from whisper_adapt.data_prep.corpus import Corpus, cut_corpus
from whisper_adapt.data_prep.synth.voices import Synthesizer
from whisper_adapt.pipeline.grammar import Phrases
from whisper_adapt.pipeline.transcript import Word
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.recipes.schema import Data


def simulate(seed, sentences=80, unwritten=(), unspoken=(), silences=(), ending=".", errors=0.15):
    """A recording of invented words, what a recognizer hears in it, and the true time of each written word."""
    rng, now = random.Random(seed), 1.0
    heard, truth, written = Recognition([], []), [], []
    for number in range(sentences):
        words = ["".join(rng.choices("aeioubdgklmnprst", k=rng.randint(2, 8))) for _ in range(rng.randint(4, 14))]
        times, start = [None] * len(words), now
        if number not in unspoken:
            for place, word in enumerate(words):
                misheard = "".join(rng.choice("aeioukst") if rng.random() < errors else letter for letter in word)
                heard.words.append(Word(misheard, now, now + 0.07 * len(word)))
                times[place], now = now + 0.035 * len(word), now + 0.07 * len(word)
            heard.speech.append((start, now))
            now += 100 if number in silences else rng.uniform(0.3, 1.2)
        if number not in unwritten:
            truth += times
            written.append(" ".join(words) + ending)
    return said(" ".join(written), end=now, origin="talk.txt:1", recording="talk"), heard, truth


def cut(clip, heard):
    return segment(clip, heard, lambda text: len(text.split()))


def misplaced(clip, found, truth):
    """How many kept words lie outside their segment, or were never said."""
    wrong, place = 0, 0
    for one in (one.aligned for one in found.segments):
        place = clip.text.index(one.text, place)
        times = truth[len(clip.text[:place].split()) :][: len(one.text.split())]
        wrong += sum(time is None or not one.start <= time <= one.end for time in times)
    return wrong


@pytest.mark.parametrize("seed", range(3))
def test_segments_end_at_sentences_and_hold_as_many_as_fit(seed):
    clip, heard, truth = simulate(seed)
    found = cut(clip, heard)
    segments = [one.aligned for one in found.segments]
    assert (found.dropped, misplaced(clip, found, truth), found.problems) == (0, 0, [])
    assert all(one.text.endswith(".") and one.seconds < 30 for one in segments)
    assert all(b.sentences[0].end - a.start > 29.9 for a, b in zip(segments, segments[1:], strict=False))  # noqa: RUF007
    times = [(sentence.start, sentence.end) for one in segments for sentence in one.sentences]
    assert np.abs(np.array(times) - heard.speech).max() <= 0.26


@pytest.mark.parametrize("ending", [".", ""], ids=["punctuated", "unpunctuated"])
def test_an_introduction_skipped_paragraphs_and_silences_are_survived(ending):
    unwritten = [*range(10), *range(50, 56)]
    clip, heard, truth = simulate(0, unwritten=unwritten, unspoken=range(30, 36), silences=(20, 65), ending=ending)
    found = cut(clip, heard)
    assert misplaced(clip, found, truth) <= 1 and truth.count(None) <= found.dropped <= truth.count(None) + 6
    assert all(one.aligned.seconds < 30 for one in found.segments)
    stray = [heard.speech[number if number < 30 else number - 6] for number in unwritten]
    assert not [one for one in found.segments for a, b in stray if one.aligned.start < (a + b) / 2 < one.aligned.end]
    assert [problem.kind for problem in found.problems].count("unaligned speech") == 2


def test_another_recordings_transcript_is_not_trained_on():
    clip, heard = simulate(0)[0], simulate(1)[1]
    found = cut(replace(clip, end=heard.speech[-1][1] + 1), heard)
    assert found.dropped >= 0.97 * found.words


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(0, 12), st.floats(0, 1), st.sampled_from([".", "", " —"]))
def test_no_word_is_lost_and_segments_never_overlap(seed, sentences, errors, ending):
    clip, heard, _ = simulate(
        seed, sentences + 1, unspoken=[seed % 9], unwritten=[1 + seed % 7], ending=ending, errors=errors
    )
    found = cut(clip, heard)
    listed = [problem.message.partition(": ")[2] for problem in found.problems if problem.kind == "unaligned text"]
    kept = [one.aligned for one in found.segments]
    assert sorted(" ".join([*listed, *(one.text for one in kept)]).split()) == sorted(clip.text.split())
    times = [0, *(time for one in kept for sentence in one.sentences for time in sentence[:2]), clip.end + 0.001]
    assert times == sorted(times)
    assert not kept or " ".join(one.whole.text for one in found.segments) == clip.text


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Berg sagt: „Am 3. Mai.“ Gut! Die Zeile\nbricht um.", 3),
        ("gear down\nflaps one\n\nchecked", 3),
        ("今天很好。明天呢？", 2),
    ],
)
def test_sentence_ends(text, sentences):
    assert len(split_sentences(text)) == sentences


def test_hard_speech_stays_in_the_test_split():
    clip, heard, _ = simulate(0, 200)
    garbled = Recognition(heard.speech, [word for word in heard.words if word.start % 40 < 25])
    one = cut_corpus(Corpus([clip], sizes=[1]), Data(), lambda clip: cut(clip, garbled))
    tests = [clip for clip in one.clips if clip.split == "test"]
    assert one.dropped_words and all(not clip.sentences for clip in tests)
    for test in tests:
        assert len(test.text.split()) == sum(test.start <= word.start < test.end for word in heard.words)

    three = [replace(clip, recording=name) for name in "abc"]
    many = cut_corpus(Corpus(three, sizes=[3]), Data(), lambda clip: cut(clip, garbled))
    assert [(test.text, test.seconds) for test in many.clips if test.split == "test"] == [(clip.text, clip.seconds)]


def test_pieces_cover_a_recording_and_are_cut_where_it_is_quiet(tmp_path):
    audio = np.random.default_rng(0).normal(0, 0.1, 100 * RATE)
    audio[45 * RATE : 46 * RATE] = 0
    soundfile.write(tmp_path / "a.wav", audio, RATE)
    first, second = pieces(replace(said("", end=100), audio=tmp_path / "a.wav"), 50)
    assert (first.start, second.end) == (0, 100) and 45 < first.end == second.start < 46


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Two minutes of synthetic speech after an introduction that the transcript lacks; each sentence's span."""
    folder, rng = tmp_path_factory.mktemp("talk"), np.random.default_rng(0)
    drawn = Phrases.load(load_recipe(["recipe=cockpit"]).synth.phrases).draw(random.Random(0))
    english = (one for one in drawn if one.scenario in ("briefing", "fordec") and [s[0] for s in one.speech] == ["en"])
    sentences = [next(english) for _ in range(22)]
    welcome = [("en", "Good morning everybody, and thank you so much for joining us in this lovely room.")]
    with Synthesizer() as synthesizer:
        speeches = (welcome, *(sentence.speech for sentence in sentences))
        sounds = [np.pad(synthesizer.speak("piper:en_US-john-medium", speech, rng), (0, RATE)) for speech in speeches]
    soundfile.write(folder / "talk.flac", np.concatenate(sounds), RATE)
    (folder / "talk.txt").write_text("\n".join(f"CPT: {sentence.text}" for sentence in sentences))
    ends = np.cumsum([len(sound) for sound in sounds]) / RATE
    return folder, [(one.text, start, end - 1) for one, start, end in zip(sentences, ends, ends[1:], strict=False)]


def test_prepare_aligns_with_whisper_tiny_and_keeps_sentence_times(talk, tmp_path, monkeypatch):
    folder, truth = talk
    out, corpus = prepare(f"data.path={folder}", "model=tiny", f"out={tmp_path / 'out'}")
    right = sum(
        any(text in c.text and c.start - 0.3 < a and b < c.end + 0.3 for c in corpus.clips) for text, a, b in truth
    )
    assert right >= len(truth) - 1 and "unaligned speech" in (out / "problems.csv").read_text("utf-8")
    assert [c.sentences for c in load_corpus(f"data.path={out}").clips] == [c.sentences for c in corpus.clips]
    monkeypatch.setattr(WordTimer, "time_words", None)  # what was heard is cached
    assert prepare(f"data.path={folder}", "model=tiny", f"out={tmp_path / 'again'}")[1].clips == corpus.clips


def test_train_cuts_long_audio_by_itself_and_evaluate_knows_what_it_used(talk, tmp_path):
    quick = ["model=tiny", "train.epochs=1", "train.lr=1e-5", "train.replay=none", "eval.beam_size=1"]
    run = train(f"data.path={talk[0]}", *quick, f"out={tmp_path / 'run'}")
    results = json.loads((run / "results.json").read_text("utf-8"))
    assert results["data"]["long_words"] > 200 and "words in long recordings" in (run / "report.html").read_text(
        "utf-8"
    )
    again = json.loads((evaluate(f"model={run}", f"out={tmp_path / 'a'}") / "results.json").read_text("utf-8"))
    assert again["scores"] == results["scores"]
    with pytest.raises(Exception, match="trained or validated on every one"):
        evaluate(f"model={run}", f"data.path={talk[0]}", f"out={tmp_path / 'b'}")


@pytest.mark.parametrize("mark", ["。", "，", ""])
def test_unspaced_text_is_cut_at_pauses_and_stays_as_it_was(mark):
    clip, heard, _ = simulate(0, 40, ending=mark, errors=0.05)
    han = str.maketrans("aeioubdgklmnprst", "的一是了我不人在他有这个上们来到", " ")
    words = [word._replace(text=word.text.translate(han)) for word in heard.words]
    found = segment(clip := replace(clip, text=clip.text.translate(han)), Recognition(heard.speech, words), len)
    segments = [one.aligned for one in found.segments]
    assert (found.dropped, "".join(one.text for one in segments)) == (0, clip.text)
    assert not [one for one in segments for start, end in heard.speech if start < one.end < end]
    assert all("".join(text for _, _, text in one.timed_text()) == f" {one.text}" for one in segments)


def test_a_transcript_of_which_nothing_aligns_is_an_error():
    clip = simulate(0)[0]
    with pytest.raises(UserError, match=r"None of the \d+ words .* or align with a larger model"):
        cut_corpus(Corpus([clip], sizes=[1]), Data(), lambda clip: cut(clip, Recognition([(1, 9)], [])))
