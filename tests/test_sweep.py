"""`sweep` and `compare`, on small random models."""

import shutil

import numpy as np
import pytest
from support import results, rows, said, write_corpus

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.compare import compare
from whisper_adapt.commands.sweep import sweep
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.eval.comparison import Entry, build_comparison
from whisper_adapt.eval.counts import Counts
from whisper_adapt.eval.report.comparison import Comparison
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.selection import Candidate, rank_runs
from whisper_adapt.eval.statistics import Groups
from whisper_adapt.eval.validation import ValidationSet
from whisper_adapt.experiment.comparison import describe_runs
from whisper_adapt.normalizers import NAMES, Rules
from whisper_adapt.recipes.grid import load_grid
from whisper_adapt.train.finetune import TrainingLoop


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        (["train.lr=[1e-5,1e-4,1e-3]", "model=[tiny,base]"], 8),
        (["train.lr=1e-5, 1e-4", "model=tiny,base", "data.language=de,en", "augment.snr=[0,10]"], 6),
        (["lora.layers=[[q_proj,v_proj],[fc1]]", "augment.enabled=true,false"], 4),
        (["train.lr=[1e-3,0.001]", "train.epochs=[2]"], 2),
        (["recipe=industrial", "train.lr=1e-4,8e-4"], 2),
        (["recipe=industrial", "train={lr: [1e-4, 8e-4]}"], 2),
    ],
)
def test_lists_are_crossed_and_the_default_rate_joins_them(settings, count):
    assert len(load_grid(settings).recipes) == count


@pytest.mark.parametrize(
    ("setting", "message"),
    [("train.lr=[1e-3,fast]", "train.lr=fast"), ("train.lr=0,001", "valid number"), ("out=[a,b]", "takes one value")],
)
def test_a_bad_value_stops_the_whole_sweep(setting, message):
    with pytest.raises(UserError, match=message):
        load_grid([setting])


def test_labels_name_what_differs_and_no_path_or_person():
    recipes = load_grid(
        ["model=tiny", "augment.noise=[/acme/a,/acme/b]", "data.exclude_speakers=[[Ann],[Bob]]"]
    ).recipes
    assert describe_runs(recipes)[-1] == ("tiny", "", "data.exclude_speakers no. 2, augment.noise no. 2")


def test_the_winner_is_chosen_on_validation_and_its_lead_is_tested():
    scorer = Scorer([said("one two", speaker=str(number)) for number in range(8)], Rules())

    def summary(*runs):
        entries = [
            Entry(
                "tiny",
                f"lr {lr}",
                lr,
                1,
                "",
                "finished",
                Candidate(validation),
                "same",
                {"base": ["x"] * 8, "tuned": texts},
            )
            for lr, (validation, texts) in enumerate(runs, 1)
        ]
        return Comparison(build_comparison(scorer, entries, "basic"))

    right, wrong = ["one two"] * 8, ["one"] * 8
    assert "lead over tiny, lr 1 is real" in summary((0.3, wrong), (0.2, right)).lead()
    assert "may be chance" in summary((0.3, [*right[1:], "one"]), (0.2, right)).lead()
    misled = summary((0.1, wrong), (0.2, right))
    assert misled.results["best"] == "tiny, lr 1" and "it is worse than tiny, lr 2" in misled.lead()


def test_the_gentler_run_wins_unless_another_leads_significantly_and_keeps_ordinary_speech():
    def run(errors, intensity, ordinary=0.1, family="tiny"):
        counts = Counts(np.array([(count, 0, 0, 10) for count in errors]))
        return Candidate(counts.rate, ordinary, (counts, Groups.of([""] * 20, [""] * 20)), family, intensity)

    good, close, poor = [1, 2] * 10, [2, 1] * 9 + [2, 2], [2, 3] * 10
    assert rank_runs([run(good, 10), run(close, 3), run(poor, 1)]) == [1, 0, 2]
    assert rank_runs([run(good, 10), run(close, 3, family="base")]) == [0, 1]
    assert rank_runs([run(good, 10, ordinary=0.9), run(poor, 3)]) == [1, 0]


@pytest.fixture
def trained(monkeypatch):
    """The rate of each training that starts. A run's validation error rate is 100 times that, or 1 for the default."""
    rates, fit = [], TrainingLoop.fit

    def recorded(loop):
        rates.append(loop.settings.lr)
        return fit(loop)

    monkeypatch.setattr(TrainingLoop, "fit", recorded)
    monkeypatch.setattr(ValidationSet, "error_rate", lambda *_: 1 if rates[-1] == 3e-4 else 100 * rates[-1])
    return rates


def test_a_sweep_survives_divergence_does_only_what_is_missing_and_keeps_its_winner(
    settings, tmp_path, heard, trained, capsys
):
    out = sweep(*settings, "train.lr=[1e30,3e-3,2e-3]", f"out={tmp_path / 'out'}")
    assert [run["status"] for run in results(out)["runs"]] == ["diverged", "finished", "finished", "finished"]
    assert results(out / "best")["train"]["lr"] == 2e-3
    # The base model decodes validation, test, noise and ordinary speech once. So does each run, in both windows.
    assert len(heard) == 6 + 3 * 10
    (out / "best/notes.txt").write_text("mine")

    capsys.readouterr()
    with pytest.raises(SystemExit, match="0"):
        main(["sweep", *settings, "train.lr=1e30,3e-3,2e-3,1e-3", f"out={out}"])
    assert trained == [1e30, 3e-3, 2e-3, 3e-4, 1e-3] and results(out / "best")["train"]["lr"] == 1e-3
    assert [path.read_text() for path in out.glob("runs/*lr_0.002-*/notes.txt")] == ["mine"]
    assert train(f"recipe={out / 'best/recipe.yaml'}", f"out={out / 'best'}") and len(trained) == 5

    table = rows(out / "tables.csv")
    assert list(table[0])[2:] == ["pretrained", "lr 1e+30", "lr 0.003", "lr 0.002", "lr 0.001", "lr 0.0003 adaptive"]
    assert [row["Normalizer"] for row in table] == list(NAMES) and table[0]["lr 1e+30"] == "diverged"
    public = [(out / name).read_text("utf-8") for name in ("report.html", "tables.md", "results.json")]
    assert all("diverged" in text and "lr 0.001" in text for text in (*public, capsys.readouterr().out))
    assert "<img" in public[0] and not any(secret in text for text in public for secret in ("zebra", "acme", "Earhart"))
    with pytest.raises(UserError, match=r"differs in: train\.seed"):
        sweep(*settings, "train.lr=3e-3,2e-3", "train.seed=1", f"out={out}")


def test_hopeless_runs_stop_early_and_can_go_on(settings, tmp_path, heard, trained):
    command = [*settings, "train.lr=1e-3,9e-3", "train.epochs=2", f"out={tmp_path / 'out'}"]
    assert [run["status"] for run in results(sweep(*command, "sweep.stop_ratio=2"))["runs"]] == [
        "finished",
        "stopped",
        "stopped",
    ]
    assert [run["status"] for run in results(sweep(*command))["runs"]] == ["finished"] * 3


def test_runs_on_other_clips_are_not_compared(run, settings, corpus, tmp_path, heard):
    other = write_corpus(tmp_path / "other", test=3)
    with pytest.raises(UserError, match="could not be compared"):
        sweep(*settings, f"data.path=[[{corpus}],[{other}]]", f"out={tmp_path / 'sweep'}")
    with pytest.raises(UserError, match="scored on other clips"):
        compare([run, train(*settings, f"data.path={other}", f"out={tmp_path / 'run'}")], tmp_path / "out")
    assert not (tmp_path / "sweep").exists() and not (tmp_path / "out").exists()


def test_finished_runs_are_compared_in_the_same_table(run, tmp_path):
    twin = shutil.copytree(run, tmp_path / "twin")
    (twin / "recipe.yaml").write_text((run / "recipe.yaml").read_text("utf-8").replace("rank: 2", "rank: 4"), "utf-8")
    out = compare([run, twin], tmp_path / "out")
    assert list(rows(out / "tables.csv")[0])[2:] == ["pretrained", "lora.rank 2", "lora.rank 4"]
    assert results(out)["lead"]["difference"] == 0
