"""A next round beside the previous one, and the report's advice."""

import shutil

import pytest
from support import QUICK, load_corpus, results, rows, said, write_tone

from whisper_adapt.commands.sweep import sweep
from whisper_adapt.commands.train import train
from whisper_adapt.core.tables import write_table
from whisper_adapt.data_prep.problems import Problem, describe_problems
from whisper_adapt.eval.causes import find_causes
from whisper_adapt.eval.report.advice import advice
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.normalizers import Rules


def write_speakers(folder, count):
    """Two clips for each speaker, and no splits."""
    files = [write_tone(folder / f"{number}.wav", 0.5, 200 + 41 * number) for number in range(2 * count)]
    table = [{"file_name": f, "text": "zebra", "speaker": f"p{n // 2}", "language": "en"} for n, f in enumerate(files)]
    write_table(folder / f"{count}.csv", table)
    return f"data.path={folder / f'{count}.csv'}"


def splits(run):
    return {row["file_name"]: row["split"] for row in rows(run / "private/splits.csv")}


def test_rounds_keep_their_splits_and_name_their_lineage(checkpoint, tmp_path, heard):
    given, corpora = [f"model={checkpoint.name}", *QUICK], [write_speakers(tmp_path, count) for count in (3, 14, 15)]
    first = train(*given, corpora[0], f"out={tmp_path / 'runs/first'}")
    alone = {str(clip.audio): clip.split for clip in load_corpus(*given, corpora[1]).clips}
    assert not splits(first).items() <= alone.items()  # the first round had to borrow speakers
    second = train(*given, corpora[1], f"out={tmp_path / 'runs/second'}")
    third = train(f"model={second}", *QUICK, corpora[2], f"out={tmp_path / 'third'}")
    assert splits(first).items() <= splits(second).items() <= splits(third).items()
    same, everything = results(second)["rounds"]
    assert (
        same["clips"] == results(first)["corpus"]["clips"] < everything["clips"] == results(second)["corpus"]["clips"]
    )
    assert [*same["systems"]] == ["base", "previous", "tuned"] and "rounds" not in results(first)
    assert [(one["run"], one["continued"]) for one in results(third)["lineage"]] == [("first", False), ("second", True)]
    card = (third / "README.md").read_text("utf-8")
    assert "1. first, trained on 2 clips" in card and "the previous round" in card and str(tmp_path) not in card


def test_another_corpus_or_a_damaged_neighbour_is_no_previous_round(run, settings, tmp_path, heard):
    shutil.copytree(run, tmp_path / "runs/other")
    (shutil.copytree(run, tmp_path / "runs/damaged") / "private/identity.json").write_text("{")
    assert "lineage" not in results(train(*settings, write_speakers(tmp_path, 3), f"out={tmp_path / 'runs/new'}"))


def test_shares_of_the_training_clips_are_nested_and_move_no_other(settings):
    small, large, whole = (
        {(c.audio, c.split) for c in load_corpus(*settings, f"data.share={s}").clips} for s in (0.25, 0.5, 1)
    )
    assert small < large < whole and [len(small), len(large)] == [2 + 4, 4 + 4]
    assert {split for _, split in whole - small} == {"train"}


def test_a_sweep_over_shares_draws_a_learning_curve(settings, tmp_path, heard):
    folder = sweep(*settings, "data.share=0.5,1", f"out={tmp_path / 'curve'}")
    assert sorted(results(run)["train"]["clips"] for run in (folder / "runs").iterdir()) == [4, 8]
    report = (folder / "report.html").read_text("utf-8")
    assert "against the share of the training clips" in report and "against the learning rate" not in report


FINE = [("open the valve now", "open the valve now")] * 8


@pytest.mark.parametrize(
    ("wrong", "cause", "remedy"),
    [
        ([("open the valve 25", "open the valve twenty five")] * 2, "numbers", "aviation"),
        ([("open the flange now", "open the flinch now")] * 2, "unseen", "corrector.text"),
        ([("now the valve", "xxx yyy zzzzz kk")], "references", "check"),
    ],
)
def test_the_main_cause_is_named_first(wrong, cause, remedy):
    references, hypotheses = zip(*5 * [*FINE, *wrong], strict=True)
    trained = [{"text": "Open the valve now, 25.", "language": "en"}]
    causes = find_causes(Scorer([*map(said, references)], Rules()), hypotheses, "multilingual", "wer", trained)
    assert (causes[0]["cause"], causes[0]["errors"]) == (cause, 1)
    found = {"causes": causes, "synthetic": False, "corpus": {"model_labelled": 0}, "headline": {"metric": "wer"}}
    assert remedy in advice(found, "tuned", 0.1)[0] and "data.share" in advice(found, "tuned", 0.77)[0]


def test_one_speaker_of_five_may_hold_the_errors():
    clips = [said("open the valve now", speaker=f"p{number}") for number in range(5)]
    hypotheses = ["open the valve now"] * 4 + ["open a valve"]
    (found,) = find_causes(Scorer(clips, Rules()), hypotheses, "multilingual", "wer", ())
    assert found == {"cause": "speakers", "count": 2, "tokens": 0.2, "errors": 1, "excess": 1}


def test_a_repeated_problem_is_said_once_with_its_places():
    problems = [Problem(f"a.csv:{row}", "missing audio", "is missing") for row in range(2, 500)]
    repeated, single = describe_problems([*problems, Problem("a.csv:7", "bad times", "ends late")])
    assert repeated.startswith("a.csv:2: is missing (497 more like it, at 3, 4,") and single == "a.csv:7: ends late"
