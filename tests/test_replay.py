"""`train.replay` and `eval.retain`."""

import numpy as np
import pytest
import soundfile
from support import RATE, results, rows, speak, write_tone

from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.ctranslate2 import export_untuned
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.files import file_digest
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.data_prep.sources import Sources
from whisper_adapt.eval.leakage import LeakageFilter
from whisper_adapt.eval.report.sections import section_warnings
from whisper_adapt.experiment.pseudo_labels import pseudo_label, read_unlabelled
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.recipes.loader import load_recipe


@pytest.fixture
def italian(tmp_path):
    lines = ["path,sentence,client_id,locale"]
    for number in range(8):
        lines.append(
            f"{write_tone(tmp_path / f'it/{number}.wav', 1, 2000 + 99 * number).name},ciao,Dante{number // 2},it"
        )
    (tmp_path / "it/metadata.csv").write_text("\n".join(lines))
    return tmp_path / "it"


def test_replayed_speech_has_the_models_labels_and_no_retained_speaker(settings, italian, tmp_path, heard):
    run = train(
        *settings,
        f"train.replay={italian}",
        f"eval.retain={italian}",
        f"out={tmp_path / 'run'}",
    )
    replayed = [row for row in rows(run / "private/splits.csv") if row["labelled_by"] == "model"]
    assert [(row["text"], row["language"], row["split"]) for row in replayed] == [("zebra", "it", "train")] * 4
    found = results(run)
    assert found["train"]["seconds"] * found["train"]["clips_per_second"] == pytest.approx(8 + 4)
    (retained,) = found["retain"]
    assert (retained["clips"], retained["shared_speakers"], list(retained["systems"])) == (4, 0, ["base", "tuned"])
    page = (run / "report.html").read_text("utf-8")
    assert "Other speech" in page and "Dante" not in page and "it" not in Manifest.read(run / "model").languages


def test_replay_takes_bare_recordings_and_nothing_held_out_or_withdrawn(italian):
    def replay(*settings, held_out=()):
        recipe = load_recipe([f"train.replay={italian}", *settings])
        return read_unlabelled("train.replay", recipe, Sources(recipe), held_out)

    assert {clip.speaker for clip in replay("data.exclude_speakers=Dante0,Dante1")} == {"Dante2", "Dante3"}
    with pytest.raises(UserError, match="has no audio"):
        replay("data.exclude_speakers=Dante0,Dante1,Dante2,Dante3")
    (italian / "metadata.csv").unlink()
    assert len(replay()) == 8 and len(replay(held_out=[Clip(italian / "3.wav", "")])) == 7


def test_a_long_recording_is_labelled_in_segments_in_its_own_language(tmp_path):
    sound = np.pad(speak("piper:en_US-john-medium", "The weather is fine today."), (0, 20 * RATE))
    soundfile.write(tmp_path / "a.wav", np.concatenate([sound, sound[: 4 * RATE] * 0, sound]), RATE)
    whole = Clip(tmp_path / "a.wav", "", end=2 * len(sound) / RATE + 4)
    clips, _ = pseudo_label([whole], export_untuned(find_checkpoint("tiny"), "int8"))
    assert {clip.language for clip in clips} == {"en"} and not any(clip.is_long for clip in clips)
    assert " ".join(clip.text for clip in clips).count("weather") == 2


def test_a_loss_on_other_speech_is_a_warning():
    record = {"languages": ["de"], "metric": "wer", "difference": 0.2, "verdict": "unclear"}
    assert "rose by 20.0 points" in section_warnings({"retain": [record]})[0]
    assert not section_warnings({"retain": [record | {"difference": 0.01}]})


def test_seen_speech_is_told_by_its_overlap(tmp_path):
    file, rng = write_tone(tmp_path / "a.wav"), np.random.default_rng(0)
    spans = [(start, start + rng.uniform(0.1, 8)) for start in rng.uniform(0, 100, 240)]
    table = [
        {"split": "train", "speaker": "", "audio_hash": file_digest(file), "start": a, "end": b} for a, b in spans[:20]
    ]
    clips = [Clip(file, "", start, end) for start, end in spans[20:]]
    unseen = [clip for clip in clips if all(min(b, clip.end) - max(a, clip.start) < 0.05 for a, b in spans[:20])]
    assert LeakageFilter(table, "test").unseen(clips) == unseen and 0 < len(unseen) < len(clips)
