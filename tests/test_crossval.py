"""Folds, and their mean."""

from collections import Counter

import pytest
import torch
from support import results, rows, said

from whisper_adapt.commands.crossval import crossval
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.weights import merge
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.folds import assign_folds
from whisper_adapt.data_prep.synth.casting import cast_script
from whisper_adapt.data_prep.synth.script import write_script
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.recipes.schema import Crossval

TALKS = [
    said("", recording=f"talk{number}", speaker=f"s{number // 2}", columns={"domain": "ab"[number < 5]})
    for number in range(20)
    for _ in range(3)
]


def test_folds_keep_recordings_whole_and_domains_in_proportion():
    folds = assign_folds(TALKS, Crossval(), 0)
    assert set(Counter((folds[clip.recording], clip.columns["domain"]) for clip in TALKS).values()) == {3, 9}
    by_speaker = assign_folds(TALKS, Crossval(group="speaker"), 0)
    assert len({(clip.speaker, by_speaker[clip.recording]) for clip in TALKS}) == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [(Crossval(by="domian"), "Did you mean domain"), (Crossval(folds=11, group="speaker"), "are 10")],
)
def test_folds_that_cannot_be_made_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        assign_folds(TALKS, settings, 0)


def merged_weights(folder):
    model, adapter = RunFolder(folder).tuned()
    return merge(find_checkpoint(model), adapter, Manifest()).state_dict()


@pytest.mark.parametrize("method", ["lora", "full"])
def test_the_merged_model_is_the_mean_of_the_updates_and_is_scored_on_unseen_clips(settings, tmp_path, heard, method):
    command = [*settings, f"train.method={method}", "crossval={folds: 2, lr: [0.01, 0.03]}", f"out={tmp_path / 'out'}"]
    out = crossval(*command)
    first, second, mean = (merged_weights(out / name) for name in ("fold-1", "fold-2", ""))
    torch.testing.assert_close(mean, {name: (first[name] + second[name]) / 2 for name in mean}, atol=1e-6, rtol=0)
    assert (out / "adapter").is_dir() == (method == "lora") and max(
        (first[n] - mean[n]).abs().max() for n in mean
    ) > 1e-2

    def files(folder, split):
        return {row["file_name"] for row in rows(folder / "private/splits.csv") if row["split"] == split}

    assert files(out / "fold-1", "test") == files(out / "fold-2", "train")
    assert files(out / "fold-1", "train") | files(out / "fold-2", "train") == files(out, "train")
    assert {row["file_name"] for row in rows(out / "private/predictions.csv")} == files(out, "test")
    found = results(out)["crossval"]
    assert [fold["lr"] for fold in found["folds"]] == [0.01, 0.03] and found["out_of_fold"]["clips"] == 8
    assert "median (IQR)" in (out / "report.html").read_text("utf-8") and crossval(*command) == out


def test_the_interpreting_recipe_has_long_disfluent_talks_in_four_domains():
    recipe = load_recipe(["recipe=interpreting"])
    cast = cast_script(write_script(recipe, list), recipe.synth)
    texts = {name: [one.text for split, talk, _ in cast if split == name for one in talk] for name in ("train", "test")}
    assert not set(texts["train"]) & set(texts["test"]) and sum(" uh, " in text for text in texts["train"]) > 20
    domains = Counter(frozenset(one.scenario for one in talk) for split, talk, _ in cast if split == "train")
    assert (
        list(domains.values()) == [5] * 4
        and min(sum(len(one.text.split()) for one in talk) for _, talk, _ in cast) > 70
    )


def test_too_few_recordings_to_stratify_are_still_dealt_unless_a_column_was_named():
    clips = [said("a", recording=str(number), columns={"domain": str(number % 4)}) for number in range(8)]
    assert set(assign_folds(clips, Crossval(), 0).values()) == {1, 2, 3, 4, 5}
    with pytest.raises(UserError, match="too few rows"):
        assign_folds(clips, Crossval(by="domain"), 0)
