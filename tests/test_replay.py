"""Replay, and the scores on ordinary speech."""

import numpy as np
import pytest
import soundfile
import torch
from support import RATE, results, rows, said, speak, weights, write_tone

from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.files import file_digest
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.data_prep.corpus import Corpus
from whisper_adapt.data_prep.sources import Sources
from whisper_adapt.data_prep.synth import ordinary
from whisper_adapt.data_prep.synth.voices import Synthesizer
from whisper_adapt.eval.leakage import LeakageFilter
from whisper_adapt.eval.report.summary import Summary
from whisper_adapt.experiment.pseudo_labels import pseudo_label, read_unlabelled
from whisper_adapt.experiment.replay import choose_replay
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.recipes.loader import SHIPPED, dump_recipe, load_recipe
from whisper_adapt.train.seq2seq.teacher import Teacher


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
    assert {(row["text"], row["language"], row["split"]) for row in replayed} == {("zebra", "it", "train")}
    found = results(run)
    assert found["train"]["seconds"] * found["train"]["clips_per_second"] == pytest.approx(8)
    (retained,) = found["retain"]
    assert (retained["clips"], retained["shared_speakers"], list(retained["systems"])) == (4, 0, ["base", "tuned"])
    page = (run / "report.html").read_text("utf-8")
    assert (
        "Ordinary speech" in page
        and "synthetic" not in page
        and "Dante" not in page
        and "it" not in Manifest.read(run / "model").languages
    )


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


def test_the_verdict_names_a_loss_on_ordinary_speech(run):
    def verdict(after, finding):
        systems = {"base": {"rate": 0.1}, "tuned": {"rate": after}}
        record = {"languages": ["de"], "metric": "wer", "difference": after - 0.1, "verdict": finding}
        return Summary(results(run) | {"retain": [record | {"systems": systems, "synthetic": True}]}).verdict()

    assert verdict(0.12, "worse").endswith(
        "On ordinary speech (de, synthetic) it is worse: WER goes from 10.0% to 12.0%."
    )
    assert "it may be worse" in verdict(0.3, "unclear")
    assert "ordinary" not in verdict(0.11, "unclear")


def test_every_report_scores_ordinary_speech_and_names_the_languages_that_it_cannot(run):
    assert [(record["languages"], record["synthetic"]) for record in results(run)["retain"]] == [(["en"], True)]
    for page in ((run / name).read_text("utf-8") for name in ("report.html", "README.md")):
        assert "(en, synthetic)" in page and "No ordinary speech in de was scored" in page


@pytest.mark.parametrize(("synthetic", "shown"), [(True, "no loss"), (False, "better")])
def test_only_real_ordinary_speech_can_show_a_gain(run, synthetic, shown):
    (record,) = results(run)["retain"]
    summary = Summary(results(run) | {"retain": [record | {"verdict": "better", "synthetic": synthetic}]})
    (table,) = (table for title, table in summary.optional_tables() if title.startswith("Ordinary"))
    assert table.rows[0][-1] == shown


def test_synthetic_speech_is_replayed_by_default_and_labelled_once(corpus, checkpoint, tmp_path, heard, monkeypatch):
    given = [f"data.path={corpus}", f"model={checkpoint.name}", "train.epochs=1", "lora.rank=2"]
    run = train(*given, f"out={tmp_path / 'first'}")
    assert results(run)["train"]["replayed_clips"] > 0 and len(results(run)["validation"]["ordinary_epochs"]) == 1
    assert len(rows(run / "private/splits.csv")) == 12 and Manifest.read(run / "model").languages == ["en", "de"]
    monkeypatch.setattr(Teacher, "probabilities", None)
    again = train(*given, f"out={tmp_path / 'second'}")
    torch.testing.assert_close(weights(again), weights(run), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("none", ()), ("None", ()), ("", ()), ("[]", ()), ("[synthetic,/a]", ("synthetic", "/a"))],
)
def test_replay_is_switched_off_or_mixed(value, expected, tmp_path):
    recipe = load_recipe([f"train.replay={value}"])
    (tmp_path / "again.yaml").write_text(dump_recipe(recipe))
    assert recipe.train.replay == load_recipe([f"recipe={tmp_path / 'again.yaml'}"]).train.replay == expected


def test_replay_has_its_share_of_the_audio_and_leaves_a_stand_ins_token_alone(checkpoint):
    corpus = Corpus([said("wa", "mdw", end=20, split="train", stand_in="fr")] * 5)
    replayed = choose_replay(load_recipe(["train.replay_share=0.25"]), [], checkpoint, corpus)
    assert sum(clip.seconds * clip.weight for clip in replayed) == pytest.approx(25)
    assert {clip.language for clip in replayed} == {"en", "de"}


def test_held_out_sentences_and_voices_are_never_replayed():
    replayed = ordinary.ordinary_speech("train")
    for clip in (*ordinary.ordinary_speech("validation"), *ordinary.ordinary_speech("test")):
        assert not [other for other in replayed if clip.text in other.text or clip.speaker == other.speaker]
    barred = {clip.speaker for clip in replayed}
    assert barred.isdisjoint(clip.speaker for clip in ordinary.ordinary_speech("train", "en", barred))


def test_the_shipped_sentences_are_distinct_and_each_language_can_be_spoken():
    for file in (SHIPPED / "ordinary").glob("*.txt"):
        lines = file.read_text("utf-8").splitlines()
        assert len(set(lines)) == len(lines) > 50
        with Synthesizer() as synthesizer:
            assert len(synthesizer.speak("espeak:m1", [(file.stem, lines[0])], np.random.default_rng(0))) > RATE


def test_seen_speech_is_told_by_its_overlap(tmp_path):
    file, rng = write_tone(tmp_path / "a.wav"), np.random.default_rng(0)
    spans = [(start, start + rng.uniform(0.1, 8)) for start in rng.uniform(0, 100, 240)]
    table = [
        {"split": "train", "speaker": "", "audio_hash": file_digest(file), "start": a, "end": b} for a, b in spans[:20]
    ]
    clips = [Clip(file, "", start, end) for start, end in spans[20:]]
    unseen = [clip for clip in clips if all(min(b, clip.end) - max(a, clip.start) < 0.05 for a, b in spans[:20])]
    assert LeakageFilter(table, "test").unseen(clips) == unseen and 0 < len(unseen) < len(clips)
