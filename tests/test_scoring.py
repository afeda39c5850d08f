import json
import random

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, write_tone

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.score import score
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.text import cut_loops
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.eval.counts import Counts, count_edits
from whisper_adapt.eval.report.summary import Summary
from whisper_adapt.eval.results import build_results, select
from whisper_adapt.eval.scoring import Scorer, System
from whisper_adapt.eval.statistics import Groups, compare, interval
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.vocabulary import Term

TEXTS = st.lists(st.sampled_from(["a", "b", "ab", "ç"]), max_size=6).map(" ".join)


def results_of(clips, *hypotheses, normalizer="multilingual", **options):
    names = ["base", "tuned"][: len(hypotheses)]
    systems = [
        System(name, "clean", texts, [False] * len(clips)) for name, texts in zip(names, hypotheses, strict=True)
    ]
    return build_results(Scorer(clips, Rules()), systems, normalizer, normalizers=["none", normalizer], **options)


def counts(errors, length=10):
    return Counts(np.array([[error, 0, 0, length] for error in errors]))


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5), st.sampled_from(["wer", "cer"]))
def test_counts_equal_jiwers(pairs, metric):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    theirs = (jiwer.process_words if metric == "wer" else jiwer.process_characters)(references, hypotheses)
    ours = count_edits(references, hypotheses, metric)
    assert ours.totals() == {name: getattr(theirs, name) for name in ours.totals()}
    assert ours.rate == pytest.approx(getattr(theirs, metric))


def test_text_on_an_empty_reference_counts_as_insertions():
    results = results_of([said("gear down"), said("")], ["gear down", "thank you"])
    assert (Summary(results).score("base")["wer"], Summary(results).score("base")["insertions"]) == (1, 2)
    assert results["faults"][0]["text_on_silence"] == {"count": 1, "of": 1, "rate": 1}


def test_unspaced_scripts_lead_with_cer():
    results = results_of([said("今天，天气好。")], ["今天 天气坏"])
    assert Summary(results).verdict() == "CER is 20.0%."


def test_the_gain_from_normalizing_is_not_credited_to_tuning():
    clips = [said("gear down")] * 10
    summary = Summary(results_of(clips, ["Gear down."] * 10, ["gear down"] * 10))
    assert [row[1:] for row in summary.gains().rows] == [
        ["100.0", ""],
        ["0.0", "-100.0"],
        ["0.0", "+0.0 (+0.0 to +0.0)"],
    ]
    assert (summary.comparison()["verdict"], summary.comparison("none")["verdict"]) == ("unclear", "better")
    with pytest.raises(ValueError, match="same normalized references"):
        compare(counts([1], 10), counts([1], 12), Groups.of([""], [""]))


def test_few_speakers_resample_clips_and_say_so():
    groups = Groups.of(["a", "b"] * 20, [f"{n}.wav" for n in range(40)])
    assert (groups.unit, groups.count) == ("clips", 40) and "these speakers only" in groups.scope
    low, high = interval(np.arange(40) % 5, np.full(40, 10), groups)
    assert 0.1 < low < 0.18 and 0.22 < high < 0.3


def test_one_speakers_gain_is_not_everyones():
    speakers, files = [f"s{n // 30}" for n in range(180)], [""] * 180
    base, tuned = counts([5] * 180), counts([0] * 30 + [5] * 150)
    assert compare(base, tuned, Groups.of(speakers, files))["verdict"] == "unclear"
    assert compare(base, tuned, Groups.of(files, files))["verdict"] == "better"
    assert compare(tuned, base, Groups.of(files, files))["verdict"] == "worse"
    assert Groups.of(files, speakers).unit == "recordings"
    assert compare(base[[0, 1]], tuned[[0, 1]], Groups.of(["", ""], ["", ""]))["verdict"] == "unclear"


def test_intervals_cover_the_true_rate_about_95_times_in_100():
    rng, groups = np.random.default_rng(0), Groups.of([f"s{n // 5}" for n in range(40)], [""] * 40)
    trials = [interval(rng.binomial(10, np.repeat(rng.beta(3, 7, 8), 5)), np.full(40, 10), groups) for _ in range(400)]
    assert 0.92 <= np.mean([low <= 0.3 <= high for low, high in trials]) <= 0.98


def test_median_and_iqr_are_over_files():
    clips = [said("a b", recording=name) for name in "xxyz"]
    scores = Summary(results_of(clips, ["a b", "a c", "a b", ""])).score("base")
    assert (scores["wer"], scores["median_wer"], scores["iqr_wer"]) == (3 / 8, 0.25, 0.5)


def test_breakdowns_name_no_speaker_and_no_column_unasked():
    clips = [
        said("uh go", end=1, speaker="Ada", columns={"accent": "x", "pilot": "Ada", "phase": "taxi"}),
        said("geh doch mal los", "de", end=8, speaker="Bo", columns={"accent": "y", "pilot": "Bo", "phase": "climb"}),
    ]
    results = results_of(clips, ["uh no", "geh doch mal los"], by=["Phase", "speaker"])
    rates = {(part["by"], part["value"]): part["wer"] for part in results["breakdowns"]}
    assert {by for by, _ in rates} == {
        "language",
        "phase",
        "speaker",
        "duration",
        "speech rate",
        "filler rate",
    }
    assert (rates["phase", "taxi"], rates["duration", "5 to 10 s"], rates["speaker", "speaker 1"]) == (0.5, 0, 0.5)
    assert select(results["scores"], language="en", normalizer="none")[0]["wer"] == 0.5
    assert "Ada" not in json.dumps(results)


def test_loops_translation_and_vocabulary():
    clips = [said("Das linke Fahrwerk ist nicht verriegelt", "de"), said("slats low, slats low"), said("mayday " * 3)]
    hypotheses = ["The left landing gear is not locked", "Slats low, sled low" + " thank you" * 9, "mayday " * 3]
    faults = results_of(clips, hypotheses, terms=[*map(Term, ["Slats low", "Fahrwerk", "may", "unsaid"])])["faults"][0]
    found = {
        name: (faults[name]["count"], faults[name]["of"]) for name in ("loops", "translation", "vocabulary_recall")
    }
    assert found == {"loops": (1, 3), "translation": (1, 3), "vocabulary_recall": (1, 3)}


@pytest.mark.parametrize(
    ("text", "kept"),
    [(" go" + " on and" * 30, " go on and"), ("ha" * 40 + "!", "ha!"), (" zero" * 6, None), ("1000000000", None)],
)
def test_only_runaway_repetition_is_cut(text, kept):
    assert cut_loops(text) == (kept or text)


def test_the_score_command(tmp_path, capsys):
    table = "Reference;Hypothesis\nFL350;flight level three five zero\nNA;na\nrunway 27L;\n"
    (tmp_path / "pairs.csv").write_text(table, encoding="utf-16")
    with pytest.raises(SystemExit, match="0"):
        main(["score", str(tmp_path / "pairs.csv"), "--normalizer", "aviation", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["wer"], printed["deletions"], printed["hits"], printed["clips"]) == (0.4, 4, 6, 3)
    with pytest.raises(SystemExit, match="2"):
        main(["score", str(tmp_path / "pairs.csv"), "--by", "acent"])
    assert "no column 'acent'" in capsys.readouterr().err


def test_score_uses_each_rows_language_and_a_recipes_rules(tmp_path):
    (tmp_path / "pairs.tsv").write_text("reference\thypothesis\tlanguage\num gell zehn\tzehn\tGerman\num ten\tten\t\n")
    (tmp_path / "mine.yaml").write_text("extends: cockpit\nnormalize:\n  fillers: {de: [gell]}\n")
    scores = score(tmp_path / "pairs.tsv", recipe=str(tmp_path / "mine.yaml"))
    assert (scores["normalizer"], scores["deletions"], scores["words"]) == ("aviation", 1, 5)


def test_score_never_pools_systems(tmp_path):
    rows = [f"{model},word {n},{text}" for model, text in (("mine", "word"), ("theirs", "")) for n in range(3)]
    (tmp_path / "pairs.csv").write_text("\n".join(["model,reference,hypothesis", *rows]))
    scores = select(score(tmp_path / "pairs.csv")["scores"], language="all", normalizer="multilingual")
    assert {row["model"]: row["wer"] for row in scores} == {"mine": 0.5, "theirs": 1}
    random.Random(0).shuffle(rows)
    (tmp_path / "pairs.csv").write_text("\n".join(["model,reference,hypothesis", *rows[1:]]))
    with pytest.raises(UserError, match="same references"):
        score(tmp_path / "pairs.csv")


def test_the_metric_for_other_trainers():
    import evaluate

    from whisper_adapt.eval.metric import NormalizedWER

    metric = NormalizedWER("aviation")
    metric.add_batch(predictions=["FL350", "gear"], references=["flight level three five zero", "gear down"])
    assert isinstance(metric, evaluate.Metric) and metric.compute() == pytest.approx(1 / 7)


def test_any_two_named_systems_are_compared_and_the_verdict_is_the_last_ones(tmp_path):
    written = {"old": "a x x", "other": "a b x", "new": "a b c"}
    lines = [f"{name},a b c,{text}" for name, text in written.items() for _ in range(6)]
    (tmp_path / "t.csv").write_text("\n".join(["system,reference,hypothesis", *lines]))
    found = score(tmp_path / "t.csv")
    pairs = {(one["first"], one["second"], one["verdict"]) for one in found["comparisons"]}
    assert pairs == {("old", "other", "better"), ("old", "new", "better"), ("other", "new", "better")}
    assert found["wer"] == 0
    assert Summary(found).verdict() == "The system new is better than the system old: WER goes from 66.7% to 0.0%."


def test_a_variant_counts_as_its_term_and_once(tmp_path):
    (tmp_path / "terms.csv").write_text("term,variants\nlanding gear,undercarriage|gear")
    (tmp_path / "t.csv").write_text("reference,hypothesis\nundercarriage down,landing gear down\nlanding gear up,up")
    (faults,) = score(tmp_path / "t.csv", vocabulary=tmp_path / "terms.csv")["faults"]
    assert faults["vocabulary_recall"] == {"count": 1, "of": 2, "rate": 0.5}


@pytest.mark.parametrize("total", ["Total,,,7.5", ",Total,,7.5", "Summe:,12,11,7.5"])
def test_a_total_row_is_named_and_not_scored(tmp_path, capsys, total):
    (tmp_path / "t.csv").write_text(f"id,reference,hypothesis,duration\n1,a b,a b,3\n,total,total,4.5\n{total}")
    assert (score(tmp_path / "t.csv")["clips"], "t.csv:4 sums up" in capsys.readouterr().err) == (2, True)


def test_an_error_cell_of_a_spreadsheet_is_named(tmp_path):
    import openpyxl

    workbook = openpyxl.Workbook()
    for row in (["file", "text", "hypothesis", "start"], [write_tone(tmp_path / "a.wav").name, "go", "go", "#REF!"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match=r"t\.xlsx:2: the start cell holds the spreadsheet error #REF!"):
        score(tmp_path / "t.xlsx")
    assert "#REF!" in read_corpus(tmp_path).problems[0].message


def test_a_reference_past_the_limit_is_refused_and_a_long_one_is_counted_exactly(tmp_path):
    words = [f"w{number % 977}" for number in range(30_000)]
    assert count_edits([" ".join(words)], [" ".join(words[5:-2])], "wer").totals()["deletions"] == 7
    (tmp_path / "t.csv").write_text("reference,hypothesis\n" + "word " * 270_000 + ",word")
    with pytest.raises(UserError, match="longer than the limit"):
        score(tmp_path / "t.csv")
