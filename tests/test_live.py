"""Live audio and channels, with the real whisper-tiny tuned on synthetic speech."""

import io
import json
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
from support import RATE, tone, wer

from whisper_adapt.core.errors import UserError
from whisper_adapt.core.live_audio import caught_up, microphone_audio
from whisper_adapt.pipeline.endpointing import LONGEST, Endpointer
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.search import Search

PAUSE = 2 * RATE


@pytest.fixture(scope="module")
def recognizer(launched):
    return Recognizer(launched[0], 1)


@pytest.fixture(scope="module")
def clips(spoken):
    return [clip for clip in spoken if clip.language == "en"][:3]


@pytest.fixture(scope="module")
def talk(clips):
    return np.concatenate([np.pad(clip.read(), (0, PAUSE)) for clip in clips])


def in_chunks(audio, size):
    return (audio[first : first + size] for first in range(0, len(audio), size))


def test_finals_come_at_each_pause_after_partials_and_do_not_depend_on_the_chunks(recognizer, clips, talk):
    fed, seen = [0], []

    def chunks():
        for chunk in in_chunks(talk, 1600):
            fed[0] += len(chunk) / RATE
            yield chunk

    for segment in recognizer.stream(chunks(), "en"):
        seen.append((segment, fed[0]))
    finals = [segment for segment, _ in seen if not segment.partial]
    assert seen[0][0].partial and not seen[-1][0].partial and len(finals) >= len(clips)
    assert all(0 < time - segment.end < 1 for segment, time in seen if not segment.partial)
    said = [" ".join(clip.text for clip in clips)]
    apart = " ".join(recognizer.transcribe(clip.audio, "en").text for clip in clips)
    assert wer(said, [" ".join(one.text for one in finals)]) <= wer(said, [apart]) + 0.2
    assert list(recognizer.stream(in_chunks(talk, 77_777), "en", partials=False)) == finals


def test_an_utterance_is_decoded_before_its_pause_ends_it_and_not_again(recognizer, clips, monkeypatch):
    decode, calls = Search.decode, []
    monkeypatch.setattr(Search, "decode", lambda *given: calls.append("decoded") or decode(*given))
    chunks = (calls.append("fed") or chunk for chunk in in_chunks(np.pad(clips[0].read(), (0, PAUSE)), 800))
    next(recognizer.stream(chunks, "en", partials=False))
    assert calls[-5:] == ["fed"] * 5 and "decoded" in calls[-12:]


def test_a_stream_takes_other_rates_and_integers_and_ends_in_mid_speech(recognizer, clips):
    stereo = (np.stack([soxr.resample(clips[0].read(), RATE, 44_100)] * 2, axis=1) * 30_000).astype(np.int16)
    found = " ".join(
        one.text for one in recognizer.stream(in_chunks(stereo, 4410), "en", sample_rate=44_100, partials=False)
    )
    assert wer([recognizer.transcribe(clips[0].audio, "en").text], [found]) < 0.35
    assert list(recognizer.stream([])) == list(recognizer.stream([np.zeros(0, np.float32), np.zeros(RATE)])) == []
    with pytest.raises(UserError, match="not numbers"):
        list(recognizer.stream([np.full(10, np.nan)]))
    with pytest.raises(UserError, match="NumPy array"):
        list(recognizer.stream([b"bytes"]))


def test_no_sample_is_lost_and_memory_stays_flat_in_speech_that_runs_on_and_in_noise(clips):
    speech = np.tile(clips[0].read(), 40)[: 70 * RATE]
    audio, endpointer, reached = np.concatenate([speech, tone(60), speech]), Endpointer(), 0
    tracemalloc.start()
    for utterance in (one for chunk in in_chunks(audio, RATE) for one in endpointer.feed(chunk)):
        assert round(utterance.origin * RATE) == reached and len(utterance.audio) <= (LONGEST + 10) * RATE
        assert np.array_equal(utterance.audio, audio[reached : reached + len(utterance.audio)])
        reached += len(utterance.audio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reached + len(endpointer.finish().audio) == len(audio) and peak < audio.nbytes * 0.6


def wav_of(audio):
    soundfile.write(file := io.BytesIO(), audio, RATE, format="WAV")
    return file.getvalue()


def test_a_pipe_is_answered_while_it_is_open_and_ctrl_c_ends_it_cleanly(launched, talk):
    program = [Path(sys.executable).with_name("whisper-adapt"), "transcribe", launched[0], "-", "--language", "en"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*program, "--format", "jsonl", "--word-times"], **pipes) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        process.stdin.write(wav_of(talk[:100])[:44] + wav_of(talk)[44:])  # a recorder's header has no true length
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, b"")
        watchdog.cancel()
    assert first["text"] and 0 < first["confidence"] <= 1 and all(0 < w["confidence"] <= 1 for w in first["words"])
    raw = subprocess.run(program, input=wav_of(talk)[44:], capture_output=True, timeout=120)
    assert raw.returncode == 2 and b"need a WAV header" in raw.stderr


def test_a_backlog_arrives_as_one_chunk_and_then_the_readers_error():
    read = threading.Event()

    def chunks():
        yield np.zeros(1)
        read.wait()
        yield from [np.ones(1)] * 5
        raise UserError("unplugged")

    arrived = caught_up(chunks(), stop := threading.Event())
    assert next(arrived).tolist() == [0]
    read.set()
    stop.wait()
    assert next(arrived).tolist() == [1] * 5
    with pytest.raises(UserError, match="unplugged"):
        next(arrived)


def test_the_microphone_is_resampled_and_its_absence_is_explained(monkeypatch):
    class Microphone(io.BytesIO):
        samplerate = 48_000

        def read(self, frames):
            return np.full((frames, 1), 0.25, np.float32), False

    device = SimpleNamespace(InputStream=lambda **_: Microphone(), PortAudioError=ConnectionError)
    monkeypatch.setitem(sys.modules, "sounddevice", device)
    heard = np.concatenate([chunk for chunk, _ in zip(microphone_audio(), range(100), strict=False)])
    assert len(heard) == pytest.approx(3.2 * RATE, rel=0.05) and heard[RATE] == pytest.approx(0.25, abs=1e-3)
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(UserError, match="needs an extra"):
        next(microphone_audio())


def test_a_calls_sides_are_transcribed_apart_and_in_turns(launched, recognizer, clips, tmp_path):
    sides = [np.outer(np.pad(clip.read(), (0, RATE // 2)), np.eye(2)[turn % 2]) for turn, clip in enumerate(clips)]
    soundfile.write(tmp_path / "call.wav", call := np.concatenate(sides), RATE)
    apart = Recognizer(launched[0], 1, channels=True)
    for source in (tmp_path / "call.wav", call):
        found = apart.transcribe(source, "en")
        assert [segment.channel for segment in found.segments] == [1, 2, 1]
        alone = [recognizer.transcribe(clip.audio, "en").text for clip in clips]
        assert wer(alone, [segment.text for segment in found.segments]) < 0.3
    with pytest.raises(UserError, match="channels are mixed"):
        apart.stream([])
