"""What the model is shown: plans, labels, features and augmentation."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from faster_whisper.audio import pad_or_trim
from faster_whisper.feature_extractor import FeatureExtractor
from support import RATE, said, tone, tone_clips, write_tone

from whisper_adapt.core.edges import sounding
from whisper_adapt.core.features import log_mel, pad_mel
from whisper_adapt.core.window import fitted_frames
from whisper_adapt.data_prep.augment.augmenter import Augmenter
from whisper_adapt.data_prep.augment.noise import Noise
from whisper_adapt.data_prep.checks.audio import check_audio
from whisper_adapt.data_prep.clip import SentenceTime
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.recipes.schema import Chances
from whisper_adapt.train.sampler import EpochSampler, Group, Part, TrainingWindow
from whisper_adapt.train.seq2seq.collate import Collator
from whisper_adapt.train.seq2seq.labels import SoftLabel
from whisper_adapt.train.seq2seq.loss import IGNORED

EVERY_KIND = ("windows={packed: 0.5, padded: 0.1, sketched: 0.2, no_speech: 0.1, prompted: 0.5}",)


def prepare(clips, tokenizer, *settings):
    recipe = load_recipe(settings)
    collator = Collator(clips, tokenizer, Augmenter(recipe.augment), 80)
    return collator, EpochSampler(
        clips, collator.token_counts, recipe.windows, recipe.train, collator.augmenter.draw_speed
    )


def windows_of(sampler, epoch=0):
    return [window for step in sampler.epoch(epoch) for group in step for window in group.windows]


def only(**chances):
    return Augmenter(
        load_recipe().augment.model_copy(update={"chance": Chances(**dict.fromkeys(Chances.model_fields, 0) | chances)})
    )


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, tokenizer):
    texts = [f"gear down {number}" for number in range(80)]
    return prepare(tone_clips(tmp_path_factory.mktemp("tones"), texts, 3, ("en", "de")), tokenizer, *EVERY_KIND)


@pytest.fixture(scope="module")
def labelled(prepared):
    collator, sampler = prepared
    return [(window, collator.label(window)) for epoch in range(3) for window in windows_of(sampler, epoch)]


def test_an_epoch_holds_each_clip_once_and_every_kind_of_window(prepared):
    _, sampler = prepared
    windows = windows_of(sampler)
    assert sorted(part.clip for window in windows for part in window.parts) == list(range(80))
    assert {group.padding for step in sampler.epoch(0) for group in step} == {"fitted", "sketched", "full"}
    assert all(any(map(kind, windows)) for kind in (lambda w: w.cut, lambda w: w.prompted, lambda w: not w.parts))
    assert sampler.epoch(0) == sampler.epoch(0) != sampler.epoch(1)


def test_batches_hold_clips_of_like_duration(tokenizer):
    clips = [said("x", end=1 + number % 2 * 20) for number in range(32)]
    _, sampler = prepare(clips, tokenizer, "windows={packed: 0, padded: 0, sketched: 0, no_speech: 0}")
    assert all(len({window.seconds > 10 for window in step[0].windows}) == 1 for step in sampler.epoch(0))


def test_one_start_token(labelled, tokenizer):
    assert all(label.inputs.count(tokenizer.special.sot) == 1 for _, label in labelled)


def test_one_supervised_end_token_a_row_after_padding(prepared, tokenizer):
    collator, sampler = prepared
    for group in (group for step in sampler.epoch(0) for group in step):
        batch = collator.collate(group).rest
        rows = batch.labelled[batch.targets == tokenizer.special.eot] // batch.inputs.shape[1]
        assert rows.tolist() == list(range(len(group.windows)))


def test_joined_clips_keep_their_word_boundaries(labelled, tokenizer):
    for window, label in labelled:
        text = tokenizer.special.decode([token for token in label.targets if token != IGNORED])
        assert text == "".join(f" gear down {part.clip}" for part in window.parts)


def test_each_row_has_its_own_language_token(prepared, labelled, tokenizer):
    tokens = {"en": 50259, "de": 50261}
    for window, label in labelled:
        start = label.inputs.index(tokenizer.special.sot)
        assert all(tokens[prepared[0].clips[part.clip].language] == label.inputs[start + 1] for part in window.parts)
        assert label.targets[start] == (label.inputs[start + 1] if window.parts else tokenizer.special.no_speech)


def test_weights_say_how_often_a_clip_is_trained_on(tokenizer):
    clips = [said("x", end=1, weight=weight) for weight in [3] * 10 + [0.5] * 100 + [0] * 5]
    _, sampler = prepare(clips, tokenizer)
    first, second = (Counter(part.clip for w in windows_of(sampler, epoch) for part in w.parts) for epoch in (0, 1))
    assert all(first[clip] == 3 for clip in range(10)) and first.total() == 80 and max(first) < 110
    assert first != second


def test_sentence_times_become_timestamps(tokenizer):
    sentences = (SentenceTime(10, 12, 2), SentenceTime(13, 16, 1))
    collator, _ = prepare([said("Gear down. Checked.", start=10, end=16, sentences=sentences)], tokenizer)
    label = collator.label(TrainingWindow((Part(0, 2, 0.5, 3),), 4, "en", seed=0, timed=True))
    expected = "<|0.50|> Gear down.<|1.50|><|2.00|> Checked.<|3.50|>"
    assert tokenizer.special.decode_with_timestamps(label.inputs[3:]) == expected


def test_labels_fit_with_prompt_and_timestamps(tokenizer):
    clips = [said(" ".join(["word"] * words), end=2) for words in [443, 440, 300, 100, 60, 50] * 10]
    collator, sampler = prepare(clips, tokenizer, *EVERY_KIND, "windows.prompted=1")
    windows = windows_of(sampler)
    assert max(len(collator.label(window).inputs) for window in windows) == 448
    packed = [collator.label(window) for window in windows if len(window.parts) > 1]
    assert packed and all(sum(target != IGNORED for target in label.targets) <= 224 for label in packed)


def test_cut_speech_gets_only_its_start_time(labelled, tokenizer):
    cut = [(window, label) for window, label in labelled if window.cut]
    assert cut
    for window, label in cut:
        ending = [tokenizer.timestamp(window.parts[-1].end), tokenizer.timestamp(window.cut.start)]
        assert label.targets[-3:] == [*ending, tokenizer.special.eot]


def test_prompts_carry_no_loss(labelled, tokenizer):
    prompted = [label for _, label in labelled if label.inputs[0] == tokenizer.special.sot_prev]
    assert prompted
    assert all(set(label.targets[: label.inputs.index(tokenizer.special.sot)]) == {IGNORED} for label in prompted)


def test_masks_fall_on_speech():
    hidden = np.zeros((80, 1000), bool)
    only(spec_augment=1).mask(hidden, [(2, 6)], np.random.default_rng(1))
    changed = np.nonzero(hidden.any(axis=0))[0]
    assert changed.min() >= 200 and changed.max() < 600


@pytest.mark.parametrize("speed", [0.9, 1.1])
def test_a_final_beep_survives_and_timestamps_follow(tmp_path, tokenizer, speed):
    soundfile.write(tmp_path / "a.wav", np.concatenate([np.zeros(int(1.9 * RATE)), tone(0.1)]), RATE)
    clip = replace(said("beep", end=2), audio=tmp_path / "a.wav")
    collator = Collator([clip], tokenizer, only(pitch=1), 80)
    window = TrainingWindow((Part(0, speed, 0.5, 2 / speed),), 4, "en", seed=0, timed=True)
    audio, end = collator.audio(window), (collator.label(window).targets[-2] - tokenizer.timestamp(0)) / 50
    assert end == pytest.approx(0.5 + 2 / speed, abs=0.02)
    assert np.sum(audio[int((end - 0.15) * RATE) : int((end + 0.02) * RATE)] ** 2) > 0.6 * np.sum(tone(0.1) ** 2)


def test_trimming_takes_silence_and_leaves_a_faint_word_and_the_timestamps_true(tmp_path, tokenizer):
    silence = np.zeros(RATE)
    audio = np.concatenate([silence, tone(1), silence[: RATE // 2], tone(0.3) / 30, silence])
    soundfile.write(tmp_path / "a.wav", audio + np.random.default_rng(0).normal(0, 2e-4, len(audio)), RATE)
    times = (SentenceTime(1, 2, 1), SentenceTime(2.5, 2.8, 1))
    (clip,), _ = check_audio(
        [replace(said("loud faint", start=0.2, end=3.8, sentences=times), audio=tmp_path / "a.wav")]
    )
    collator, sampler = prepare([clip], tokenizer, "augment.enabled=false", "windows={trimmed: 1, no_speech: 0}")
    for (window,) in (windows_of(sampler, epoch) for epoch in range(10)):
        heard, (part,) = collator.audio(window), window.parts
        assert 1.8 <= part.seconds <= 2.25 and np.sum(heard**2) == pytest.approx(np.sum(audio**2), rel=1e-4)
        stamps = map(tokenizer.seconds, collator.label(replace(window, timed=True, prompted=False)).inputs)
        first, *_, last = (time for time in stamps if time is not None)
        assert (first, last) == pytest.approx(np.flatnonzero(abs(heard) > 5e-3)[[0, -1]] / RATE, abs=0.02)


def test_speech_that_hardly_stands_above_its_noise_is_not_trimmed():
    audio = np.pad(tone(1), RATE) + np.random.default_rng(0).normal(0, 0.03, 3 * RATE)
    assert sounding(audio, RATE) == (0, 3.02) and sounding(np.zeros(RATE), RATE) == (0, 1.02)


@pytest.mark.parametrize("bins", [80, 128])
def test_training_and_serving_features_equal_faster_whispers(tmp_path, tokenizer, bins):
    rng, clips, windows = np.random.default_rng(0), [], []
    for number, (seconds, level) in enumerate([(1.234, 1), (0.7, 0.01), (30, 0.1)]):
        audio = level * (tone(seconds) + rng.normal(0, 0.01, round(seconds * RATE)))
        soundfile.write(file := tmp_path / f"{number}.wav", audio, RATE)
        clips.append(replace(said("x", end=seconds), audio=file))
        windows.append(TrainingWindow((Part(number, 1, 0, seconds),), seconds, "en", seed=0))
    collator = Collator(clips, tokenizer, only(), bins)
    for padding, rows in (("full", 3), ("fitted", 2), ("sketched", 2)):
        batch = collator.collate(Group(tuple(windows[:rows]), padding)).on(torch.device("cpu"))
        for features, clip in zip(batch.features.numpy(), clips, strict=False):
            served = pad_or_trim(FeatureExtractor(bins)(clip.read())[:, :-1])  # as its transcribe() does
            assert np.allclose(features, served[:, : features.shape[1]], atol=1e-4, rtol=0)
            assert np.allclose(pad_mel(log_mel(clip.read(), bins), 3000), served, atol=1e-6, rtol=0)


def test_what_is_hidden_looks_like_the_mean_and_not_like_padding(tmp_path, tokenizer):
    clips, group = (
        tone_clips(tmp_path, ["x"], 2),
        Group((TrainingWindow((Part(0, 1, 0, 2),), 2, "en", seed=0),), "fitted"),
    )
    plain, masked = (Collator(clips, tokenizer, only(spec_augment=chance), 80).collate(group) for chance in (0, 1))
    before, after = (draft.on(torch.device("cpu")).features for draft in (plain, masked))
    hidden = masked.sound.hidden
    assert hidden.any() and torch.equal(before[~hidden], after[~hidden])
    assert torch.allclose(after[hidden], before[..., :200].mean())


def test_fitted_windows_are_never_taken_for_mel_features():
    assert not {fitted_frames(frames) // 2 for frames in range(3001)} & {80, 128}


@pytest.mark.parametrize("kind", ["noise", "pitch", "gain", "radio", "reverb"])
def test_each_augmentation_acts_and_follows_its_seed(kind):
    augmenter, audio = only(**{kind: 1}), tone(1) + tone(1, 5000)

    def heard(seed):
        rng = np.random.default_rng(seed)
        return augmenter.channel(augmenter.voice(audio, 1, rng), rng)

    first, other, again = heard(0), heard(1), heard(0)
    assert first.shape == audio.shape and first.dtype == np.float32
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=1e-3)


@pytest.mark.parametrize("recorded", [True, False])
def test_noise_is_mixed_at_the_stated_snr(tmp_path, recorded):
    noise = Noise.load(write_tone(tmp_path / "hum.wav", 0.3, 50).parent if recorded else None)
    added = noise.add(tone(2), -5, np.random.default_rng(0)) - tone(2)
    assert 10 * np.log10(np.mean(tone(2) ** 2) / np.mean(added**2)) == pytest.approx(-5, abs=0.01)


def test_shares_of_windows_follow_the_recipe(tokenizer):
    _, sampler = prepare([said("x", end=3)] * 1000, tokenizer, *EVERY_KIND)
    clips = Counter()
    for group in (group for step in sampler.epoch(0) for group in step):
        clips[group.padding] += group.clips
    assert clips == {"full": 600, "sketched": 200, "fitted": 200}


@pytest.fixture(scope="module")
def with_replay(tmp_path_factory, tokenizer):
    """Forty clips of a corpus in English, and eighty replayed ones in English and French."""
    texts = [f"gear down {number}" for number in range(120)]
    clips = tone_clips(tmp_path_factory.mktemp("replay"), texts, seconds=2, languages=("en", "fr"))
    clips = [replace(c, replayed=True) if n >= 40 else replace(c, language="en") for n, c in enumerate(clips)]
    tokens = {n: np.array(tokenizer.encode(clip.text))[:, None] for n, clip in enumerate(clips) if clip.replayed}
    soft = {n: SoftLabel(own, np.full(own.shape, n, np.float32)) for n, own in tokens.items()}
    recipe = load_recipe(EVERY_KIND)
    collator = Collator(clips, tokenizer, Augmenter(recipe.augment), 80, soft)
    sampler = EpochSampler(clips, collator.token_counts, recipe.windows, recipe.train, collator.augmenter.draw_speed)
    return collator, [group for step in sampler.epoch(0) for group in step]


def test_replayed_speech_is_learnt_in_the_windows_that_serve_its_language(with_replay):
    collator, groups = with_replay
    kinds = {
        (window.language, group.padding)
        for group in groups
        for window in group.windows
        if any(collator.clips[part.clip].replayed for part in window.parts)
    }
    assert kinds == {("en", "fitted"), ("en", "sketched"), ("en", "full"), ("fr", "sketched"), ("fr", "full")}


def test_soft_labels_lie_on_the_replayed_clips_text_tokens_alone(with_replay, tokenizer):
    collator, groups = with_replay
    placed = Counter()
    for batch in (collator.collate(group).rest for group in groups):
        if batch.soft_tokens is not None:
            tokens, clip = (own.flatten()[batch.labelled] for own in (batch.soft_tokens, batch.soft_probabilities))
            assert torch.equal(tokens[clip > 0], batch.targets[clip > 0])
            placed.update(clip[clip > 0].int().tolist())
    assert placed == {n: len(tokenizer.encode(collator.clips[n].text)) for n in range(40, 120)}
