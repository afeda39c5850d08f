"""The parts of the recognizer, and the recognizer on small random models."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import packages_distributions, requires
from itertools import pairwise

import ctranslate2
import numpy as np
import pysubs2
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import RATE, ROOT, tone, write_tone

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.transcribe import transcribe
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.window import FULL_FRAMES, fitted_frames
from whisper_adapt.pipeline.backends import ctranslate2 as served
from whisper_adapt.pipeline.batching import in_batches
from whisper_adapt.pipeline.excerpts import Excerpt
from whisper_adapt.pipeline.formats import render
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.sources import read_pieces
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.pipeline.vocabulary import PROMPT_TOKENS, Term, prompt_of


@given(st.lists(st.integers(0, 5), max_size=60), st.integers(1, 5), st.integers(2, 12))
def test_batches_hold_one_kind_and_results_keep_their_order(kinds, size, held):
    read, batches = [], []

    def items():
        for item in enumerate(kinds):
            read.append(item)
            yield item

    with ThreadPoolExecutor(2) as pool:
        results = in_batches(
            lambda batch: batches.append(batch) or batch, items(), lambda i: (i[1], size), pool, 2, held
        )
        for count, result in enumerate(results):
            assert result == (count, kinds[count]) and len(read) <= count + held + 1
    assert sum(map(len, batches)) == len(kinds)
    assert all(len(batch) <= size and len({kind for _, kind in batch}) == 1 for batch in batches)


def test_the_last_items_are_shared_among_the_workers():
    batches = []
    with ThreadPoolExecutor(1) as pool:
        results = in_batches(lambda batch: batches.append(batch) or batch, "abbbbbb", lambda i: (i, 8), pool, 2, 99)
        assert "".join(results) == "abbbbbb"
    assert ["".join(batch) for batch in batches] == ["bb", "bb", "bb", "a"]


@pytest.mark.parametrize("seconds", [0, 29.99, 30, 30.01, 95])
def test_pieces_of_a_file_are_all_of_it(tmp_path, seconds):
    audio = np.random.default_rng(0).normal(0, 0.1, round(seconds * RATE)).astype(np.float32)
    audio[24 * RATE : 25 * RATE] = 0
    soundfile.write(tmp_path / "a.wav", audio, RATE, "FLOAT")
    starts, pieces = zip(*read_pieces(tmp_path / "a.wav", 30), strict=True)
    assert np.array_equal(np.concatenate(pieces), audio) and max(map(len, pieces)) <= 30 * RATE
    assert [round(start * RATE) for start in starts] == [0, *np.cumsum([*map(len, pieces)])[:-1]]
    assert len(pieces) == 1 if seconds <= 30 else 24 < starts[1] < 25


def test_arrays_as_people_hold_them():
    clean, stereo = tone(1), np.stack([tone(1, rate=44100)] * 2)
    for samples, rate in (((clean * 2**15).astype(np.int16), RATE), (stereo, 44100), (stereo.T.astype(float), 44100)):
        ((_, audio),) = read_pieces(samples, 30, rate)
        assert audio.dtype == np.float32 and abs(audio - clean)[50:-50].max() < 1e-3
    for bad, message in (([0.1], "NumPy array"), (np.ones(9, int), "floats"), (clean * np.nan, "not numbers")):
        with pytest.raises(UserError, match=message):
            list(read_pieces(bad, 30))


def test_times_in_an_excerpt_lead_back_to_the_recording():
    excerpt = Excerpt.of([(101, 103), (110, 112)], tone(20), 100)
    assert excerpt.seconds == pytest.approx(4.8)
    assert excerpt.place(0, 2.7) == (101, 103) and excerpt.place(2.3, 4.8) == (110, 112)
    assert excerpt.place(1.2, 3.6) == pytest.approx((102, 111)) == excerpt.after(1).place(0.2, 2.6)


def test_no_window_has_80_or_128_positions():
    assert not {fitted_frames(frames) // 2 for frames in range(FULL_FRAMES + 1)} & {80, 128}


@given(st.lists(st.text("ab <>&{}\\/i-\n1:", min_size=1, max_size=30).map(lambda text: f"x{text}x"), max_size=4))
def test_any_text_stays_one_cue_or_one_line(texts):
    segments = tuple(Segment(text, 3599.5 + 2 * n, 3599.5 + 2 * n, "en") for n, text in enumerate(texts))
    transcript = Transcript(" ".join(texts), "en", segments)
    for format in ("srt", "vtt"):
        written = render(transcript, "a.wav", format)
        cues = pysubs2.SSAFile.from_string(written, format)
        assert [(cue.start, cue.end) for cue in cues] == [
            (3599500 + 2000 * n, 3600500 + 2000 * n) for n in range(len(texts))
        ]
        assert "<i" not in written and (format == "vtt" or "{\\" not in written)
    assert render(transcript, "a.wav", "txt").count("\n") == 1
    assert json.loads(render(transcript, "a.wav", "jsonl"))["text"] == transcript.text


def test_terms_fit_in_a_prompt(tokenizer):
    assert tokenizer.decode(prompt_of([Term("QNH"), Term("<|endoftext|>slats")], tokenizer)) == "QNH, slats"
    assert PROMPT_TOKENS - 5 < len(prompt_of([Term(f"term{n}") for n in range(999)], tokenizer)) <= PROMPT_TOKENS + 1


def test_windows_are_fitted_only_where_the_model_was_trained_for_them(scripted):
    recognizer, prompts = scripted(*[" a"] * 5, fitted_seconds=10)
    for seconds, language in ((9, "en"), (11, "en"), (9, "fr"), (9, "any"), (7, "fr")):
        recognizer.transcribe(tone(seconds), language)
    assert ["<|notimestamps|>" in prompt for prompt in prompts] == [True, False, False, False, True]


def test_a_window_that_the_model_leaves_undone_is_decoded_on(scripted):
    recognizer, _ = scripted("<|0.50|> one<|2.00|><|3.00|> tw", "<|1.00|> two<|3.00|>")
    found = recognizer.transcribe(tone(6), "fr")
    assert [(s.text, s.start, s.end) for s in found.segments] == [("one", 0.5, 2), ("two", 3, 5)]


def test_silence_gives_no_text_and_without_the_vad_only_the_model_decides(scripted):
    assert scripted()[0].transcribe(np.zeros(RATE, np.float32)) == Transcript("")
    for no_speech, text in ((0.4, "go"), (0.7, "")):
        recognizer, _ = scripted(" go", no_speech=no_speech)
        recognizer.options = replace(recognizer.options, vad=False)
        assert recognizer.transcribe(tone(3, 100), "en").text == text


@pytest.mark.parametrize("prompted", [False, True])
def test_the_exports_vocabulary_gives_a_term_and_is_a_prompt_only_where_that_helped(scripted, prompted):
    recognizer, prompts = scripted(" a small dent", vocabulary=[Term("Dent"), Term("crack")], prompted=prompted)
    assert recognizer.transcribe(tone(2), "en").term == "Dent"
    assert prompts[0].startswith("<|startofprev|> Dent, crack<|") == prompted


def test_language_detection_is_limited_to_the_trained_languages(run):
    recognizer, sounds = Recognizer(run, 1, vad=False), [tone(1, hertz) for hertz in (150, 900, 4000)]
    assert {one.language for one in recognizer.transcribe_all(sounds)} <= {"en", "de"}
    assert not {one.language for one in recognizer.transcribe_all(sounds, "any")} <= {"en", "de"}
    assert recognizer.transcribe(sounds[0], "French").language == "fr"
    with pytest.raises(UserError, match="does not have the language 'ig'"):
        recognizer.transcribe(sounds[0], "ig")


@pytest.mark.parametrize("seconds", [0.02, 0.1, 30.01])
def test_words_are_timed_in_tiny_windows_and_with_another_models_alignment_heads(run, seconds):
    found = Recognizer(run, 1, word_times=True, vad=False).transcribe(tone(seconds), "en")
    times = [time for segment in found.segments for word in segment.words for time in (word.start, word.end)]
    assert times or seconds < 0.1
    assert all(a <= b + 1e-6 for a, b in pairwise([0, *times, seconds]))


def test_a_gpu_that_ctranslate2_cannot_use_costs_nothing_and_the_message_says_what_to_install(run, monkeypatch, capsys):
    load = served.WhisperModel

    def without_cublas(folder, device, **options):
        if device == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")
        return load(folder, device, **options)

    expected = Recognizer(run, 1, vad=False, device="cpu").transcribe(tone(1), "en")
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(served, "WhisperModel", without_cublas)
    assert Recognizer(run, 1, vad=False).transcribe(tone(1), "en") == expected
    assert "pip install nvidia-cublas-cu12" in capsys.readouterr().err
    with pytest.raises(UserError, match="nvidia-cublas-cu12"):
        Recognizer(run, device="cuda").transcribe(tone(1))


def test_one_bad_file_is_reported_and_the_rest_finish(run, tmp_path, capsysbinary):
    files = [
        write_tone(tmp_path / "b.wav"),
        tmp_path / "notes.mp3",
        tmp_path / "gone.wav",
        write_tone(tmp_path / "ä.wav"),
    ]
    files[1].write_text("not audio")
    with pytest.raises(SystemExit, match="2"):
        main(["transcribe", str(run), *map(str, files), "--format", "jsonl", "--beam-size", "1", "--no-vad"])
    printed = capsysbinary.readouterr()
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert [line["file"] for line in lines] == [*map(str, files)]
    assert [(bool(line["text"]), "error" in line) for line in lines] == [(1, 0), (0, 1), (0, 1), (1, 0)]
    assert b"notes.mp3 cannot be read" in printed.err and b"gone.wav does not exist" in printed.err


def test_a_folder_of_subtitles_overwrites_nothing(run, tmp_path):
    for name in ("in/a.wav", "in/day 2/a.wav"):
        write_tone(tmp_path / name)
    options = {"format": "srt", "beam_size": 1, "vad": False, "stream": io.BytesIO()}
    with pytest.raises(UserError, match="Give --out"):
        transcribe(run, [tmp_path / "in"], **options)
    assert transcribe(run, [tmp_path / "in"], out=tmp_path / "out", **options) == []
    assert (tmp_path / "out/day 2/a.srt").read_text("utf-8").startswith("1\n00:00:00,000 --> 00:00:01,000\n")
    with pytest.raises(UserError, match=r"a\.srt exists"):
        transcribe(run, [tmp_path / "in"], out=tmp_path / "out", **options)
    with pytest.raises(UserError, match="written twice"):
        transcribe(run, [tmp_path / "in/a.wav", tmp_path / "in/day 2/a.wav"], out=tmp_path / "new", **options)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.bin", "half", "is damaged"),
        ("whisper_adapt.json", "{", "is damaged"),
        ("whisper_adapt.json", '{"format": 2}', "later whisper-adapt"),
        ("tokenizer.json", "{", "is damaged"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("config.json", None, "no config.json"),
    ],
)
def test_a_damaged_export_is_named(run, tmp_path, file, content, message):
    path = shutil.copytree(run / "model", tmp_path / "model") / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(UserError, match=message):
        Recognizer(path.parent).transcribe(tone(1))


def test_the_light_install_transcribes_a_moved_export_offline(run, tmp_path):
    lines = (ROOT / "requirements-transcribe.txt").read_text("utf-8").splitlines()
    queue, light = [line for line in lines if not line.startswith("#")], {"whisper-adapt"}
    while queue:
        needed = Requirement(queue.pop())
        if canonicalize_name(needed.name) not in light and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            light.add(canonicalize_name(needed.name))
            queue += requires(needed.name) or []
    owners = packages_distributions().items()
    absent = [module for module, names in owners if light.isdisjoint(map(canonicalize_name, names))]
    assert {"torch", "transformers", "scipy", "lingua"} <= set(absent)

    (tmp_path / "terms.txt").write_text("slats")
    program = (
        f"import sys, socket; sys.modules.update(dict.fromkeys({absent})); socket.socket.connect = None\n"
        "from whisper_adapt.commands.cli import main; main()"
    )
    model, audio = shutil.copytree(run / "model", tmp_path / "moved"), write_tone(tmp_path / "a.wav", 31)
    options = ["--format=jsonl", "--word-times", "--language=deu", f"--vocabulary={tmp_path / 'terms.txt'}"]
    done = subprocess.run([sys.executable, "-c", program, "transcribe", model, audio, *options], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout).keys() - {"skipped"} == {"file", "language", "text", "segments", "term"}
