"""Audio files whose headers are wrong, or which are damaged, cut short or wired oddly."""

import json

import av
import numpy as np
import pytest
import soundfile
from support import RATE, encode, load_corpus, tone, write_tone

from whisper_adapt.commands.check import check
from whisper_adapt.commands.prepare import prepare
from whisper_adapt.core.audio import AudioStream, audio_seconds, read_audio
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.sources import read_pieces


def hiss(seconds, level=0.1, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def variable_mp3(path, samples):
    """Two bit rates and no header that counts the frames, so that a length estimated from the first is wrong."""
    half, parts = len(samples) // 2, []
    for part, bit_rate in zip((samples[:half], samples[half:]), (128_000, 16_000), strict=True):
        encode(path, "libmp3lame", part, RATE, bit_rate=bit_rate, write_xing="0", id3v2_version="0")
        parts.append(path.read_bytes())
    return parts


def problems_of(audio, text="gear down and locked, flaps are set to three"):
    audio.with_suffix(".txt").write_text(text)
    return [(p["kind"], p["severity"]) for p in check(f"data.path={audio}", "data.language=en")["problems"]]


def write_odd_file(folder, kind):
    path = folder / f"a.{kind.split()[-1]}"
    if kind in ("short estimate mp3", "long estimate mp3"):
        parts = variable_mp3(path, hiss(12))
        path.write_bytes(b"".join(parts if kind.startswith("short") else parts[::-1]))
    elif kind in ("appended mp3", "appended opus"):
        encode(path, "libmp3lame" if kind.endswith("mp3") else "libopus", hiss(6), RATE, id3v2_version="0")
        path.write_bytes(path.read_bytes() * 2)
    elif kind == "cover art mp3":
        size = bytes((60_000 >> shift) & 0x7F for shift in (21, 14, 7, 0))
        frame = b"APIC" + (59_990).to_bytes(4) + b"\0\0" + b"\0image/png\0\3\0".ljust(59_990, b"\1")
        path.write_bytes(b"ID3\3\0\0" + size + frame + b"".join(variable_mp3(path, hiss(12))))
    elif kind == "gsm wav":
        soundfile.write(path, hiss(6), 8000, "GSM610")
    else:  # as a recorder leaves it that never wrote the sizes
        soundfile.write(path, hiss(12), RATE)
        sizes = (36, 0) if kind == "unsized wav" else (2**32 - 1,) * 2
        data = path.read_bytes()
        riff, samples = (size.to_bytes(4, "little") for size in sizes)
        path.write_bytes(data[:4] + riff + data[8:40] + samples + data[44:])
    return path


@pytest.mark.parametrize(
    "kind",
    [
        *("short estimate mp3", "long estimate mp3", "appended mp3", "cover art mp3", "appended opus"),
        *("gsm wav", "unsized wav", "streamed wav"),
    ],
)
def test_the_samples_are_believed_and_not_the_header(tmp_path, kind):
    path = write_odd_file(tmp_path, kind)
    whole = read_audio(path)
    assert (audio_seconds(path), len(whole) / RATE) == pytest.approx((12, 12), abs=0.3)
    assert np.corrcoef(read_audio(path, 9, 10), whole[9 * RATE : 10 * RATE])[0, 1] > 0.9
    assert not problems_of(path)


@pytest.mark.parametrize("name", ["bad frame.m4a", "cut.aac"])
def test_a_frame_that_cannot_be_decoded_costs_only_itself_and_is_a_warning(tmp_path, name):
    encode(path := tmp_path / name, "aac", hiss(8), RATE)
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux(audio=0) if packet.size]
    data, (place, size) = path.read_bytes(), packets[60 if name.endswith("m4a") else -1]
    path.write_bytes(
        data[:place] + b"\xff" * size + data[place + size :] if name.endswith("m4a") else data[: place + 20]
    )
    warnings = []
    ((_, audio),) = read_pieces(path, 30, warnings=warnings)
    assert len(audio) / RATE == pytest.approx(8, abs=0.2)
    assert audio[6 * RATE : 7 * RATE].std() > 0.05
    assert ["is damaged" in warning for warning in warnings] == [True]
    assert problems_of(path) == [("damaged audio", "warning")]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.wav", None), ("a.flac", None), ("a.aiff", None), ("a.mp3", None), ("a.ogg", "VORBIS"), ("a.opus", "OPUS")],
)
def test_a_file_that_is_cut_short_is_reported(tmp_path, name, format):
    soundfile.write(path := tmp_path / name, hiss(10), RATE, format, format="OGG" if format else None)
    assert not problems_of(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    assert problems_of(path) == [("unreadable audio", "error")]
    warnings = []
    list(read_pieces(path, 30, warnings=warnings))
    assert "is cut short" in warnings[0]


def test_channels_that_oppose_each_other_do_not_cancel(tmp_path):
    stereo = np.stack([tone(2) + hiss(2, 0.001), hiss(2, 0.001, seed=1) - tone(2)], axis=1)
    soundfile.write(tmp_path / "a.wav", stereo, RATE)
    for source in (tmp_path / "a.wav", stereo):
        ((_, audio),) = read_pieces(source, 30)
        assert audio.std() == pytest.approx(tone(2).std(), rel=0.01)


@pytest.mark.parametrize("names", [(0, 1), (1, 2), ("left", "right"), ("A", "B")])
def test_each_row_hears_its_channel_also_once_it_is_prepared(tmp_path, names):
    sides = tone(3, 300), tone(3, 900)
    soundfile.write(tmp_path / "call.wav", np.stack(sides, axis=1), RATE)
    rows = [{"audio_filepath": "call.wav", "offset": 1, "duration": 1, "channel": name, "text": "hi"} for name in names]
    (tmp_path / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out, corpus = prepare(f"data.path={tmp_path}", "data.language=en", f"out={tmp_path / 'out'}")
    assert not corpus.problems
    for clips in (corpus.clips, load_corpus(f"data.path={out}").clips):
        assert np.allclose([clip.read() for clip in clips], [side[RATE : 2 * RATE] for side in sides], atol=1e-3)


def test_a_channel_column_may_mean_something_else_and_a_wrong_number_is_named(tmp_path):
    write_tone(tmp_path / "mono.wav")
    soundfile.write(tmp_path / "stereo.wav", np.stack([tone(1)] * 2, axis=1), RATE)
    (tmp_path / "t.csv").write_text("file,text,channel\nmono.wav,a,16\nstereo.wav,b,tower\nstereo.wav,c,7")
    clips, (problem,), _ = read_corpus(tmp_path)
    assert [(clip.channel, clip.columns) for clip in clips] == [(None, {"channel": "16"}), (None, {"channel": "tower"})]
    assert (problem.kind, problem.origin[-1]) == ("bad channel", "4")


def test_a_compressed_file_is_decoded_once_however_many_rows_point_into_it(tmp_path, monkeypatch):
    encode(tmp_path / "a.mp3", "libmp3lame", hiss(60), RATE)
    (tmp_path / "t.csv").write_text("file,text,start,end\n" + "".join(f"a.mp3,go,{n},{n + 1}\n" for n in range(60)))
    frames, decoded = AudioStream._frames, []

    def counted(*arguments):
        for time, seconds, frame in frames(*arguments):
            decoded.append(seconds)
            yield time, seconds, frame

    monkeypatch.setattr(AudioStream, "_frames", counted)
    assert check(f"data.path={tmp_path}", "data.language=en")["clips"] == 60
    assert sum(decoded) == pytest.approx(60, abs=0.2)
    read_audio(tmp_path / "a.mp3", 55, 56)
    assert sum(decoded) < 65


@pytest.mark.parametrize("name", ["a.wav", "audio/a.wav"])
def test_a_missing_file_is_not_taken_from_the_working_folder(tmp_path, monkeypatch, name):
    write_tone(tmp_path / name)
    write_tone(tmp_path / "corpus/audio/b.wav")
    write_tone(tmp_path / "sounds/c.wav")
    (tmp_path / "corpus/t.csv").write_text(f"file,text\n{name},a\naudio/b.wav,b\nsounds/c.wav,c")
    monkeypatch.chdir(tmp_path)
    clips, problems, _ = read_corpus(tmp_path / "corpus")
    assert [clip.text for clip in clips] == ["b", "c"]
    assert [problem.kind for problem in problems] == ["missing audio"]
