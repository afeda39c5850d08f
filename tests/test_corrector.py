import json
import shutil
import subprocess
import sys

import pytest
from language_models import save_language_model
from support import QUICK, ROOT, results, rows, said, tone

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.corrector import corrector
from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.export import export
from whisper_adapt.commands.score import score
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.corpus import Corpus
from whisper_adapt.eval.decoding import CorpusDecoder
from whisper_adapt.eval.results import select
from whisper_adapt.eval.validation import ValidationSet
from whisper_adapt.pipeline.correctors.base import NO_CORRECTION, CorrectorConfig
from whisper_adapt.pipeline.correctors.fuzzy import Fuzzy
from whisper_adapt.pipeline.correctors.gguf import GgufRescorer, GgufTerms
from whisper_adapt.pipeline.correctors.language_model import LanguageModel
from whisper_adapt.pipeline.correctors.plain import Plain
from whisper_adapt.pipeline.denoiser import Denoiser
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.pipeline.vocabulary import Term
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.recipes.schema import CorrectorSettings
from whisper_adapt.train.correctors.base import CorrectorTrainer
from whisper_adapt.train.correctors.calibration import DecodedValidation, calibrate_rescoring, calibrate_terms
from whisper_adapt.train.correctors.selection import _best_at_terms

SMALL = [
    "recipe=industrial",
    "data.language=en",
    "synth.voices={train: [espeak:m1], validation: [espeak:m6], test: [espeak:m4]}",
    "synth.clips={train: 1, validation: 1, test: 1}",
    "synth.sentences_a_term={train: 4, validation: 1, test: 1}",
    "corrector.examples=40",
    "eval.snr=-5",
    "denoiser.enabled=true",
    *QUICK,
]


def transcript(text):
    return Transcript(text, "en", (Segment(text, 0, 1, "en"),))


@pytest.fixture(scope="module")
def text_only(tmp_path_factory, checkpoint):
    folder = tmp_path_factory.mktemp("text")
    (folder / "terms.txt").write_text("crack\n<b>dent</b>\n")
    language_model = save_language_model("llama", folder / "llama")
    return [
        *SMALL,
        f"vocabulary={folder / 'terms.txt'}",
        f"model={checkpoint.name}",
        f"corrector.model={language_model}",
    ]


@pytest.fixture(scope="module")
def paired(text_only, tmp_path_factory):
    return train(*text_only, f"out={tmp_path_factory.mktemp('runs') / 'paired'}")


def test_a_list_of_terms_gives_both_models_and_a_row_for_each_system(paired):
    found, report = results(paired), (paired / "report.html").read_text("utf-8")
    scores = select(found["scores"], normalizer="multilingual", language="en")
    assert {(s["model"], s["corrector"], s["denoiser"], s["condition"]) for s in scores} == {
        (model, method, denoiser, condition)
        for model in ("base", "tuned")
        for method in ("none", "fuzzy", "gguf", "spotter")
        for denoiser in ("none", "deepfilternet")
        for condition in ("clean", "snr-5")
    }
    assert all(one["synthetic"] for one in scores)
    assert all(one[stage] > 0 for one in found["stage_seconds"] for stage in ("recognizer", "gguf", "deepfilternet"))
    assert "&lt;b&gt;dent" in report and "<b>dent" not in report and "Macro average" in report
    assert {row["reference_term"] for row in rows(paired / "private/predictions.csv")} == {"crack", "<b>dent</b>", ""}
    assert len({one["model"] for one in score(paired / "private/predictions.csv")["scores"]}) == 16


def test_transcribe_gives_text_and_term_from_a_moved_export_without_torch(paired, corpus, tmp_path):
    folder = shutil.copytree(paired / "model", tmp_path / "field")
    program = "import sys; sys.modules['torch'] = None; from whisper_adapt.commands.cli import main; main()"
    arguments = ["transcribe", folder, corpus / "1.wav", "--corrector=gguf", "--format=jsonl"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    line = json.loads(done.stdout)
    expected = Recognizer(paired, corrector="gguf").transcribe(corpus / "1.wav")
    assert (line["text"], line["term"]) == (expected.text, expected.term)
    assert line["confidence"] == pytest.approx(expected.confidence, abs=1e-3)
    assert all(line.startswith("To check") for line in done.stderr.splitlines())


def test_text_has_the_term_after_a_tab(paired, corpus, capfd, monkeypatch):
    monkeypatch.setattr("whisper_adapt.pipeline.recognizer._join", lambda *_: transcript("Two cracks."))
    with pytest.raises(SystemExit):
        main(["transcribe", str(paired), str(corpus / "1.wav")])
    assert capfd.readouterr().out == "Two cracks.\tcrack\n"
    with pytest.raises(SystemExit):  # as where validation chose plain matching
        main(["transcribe", str(paired), str(corpus / "1.wav"), "--corrector=none"])
    assert capfd.readouterr().out == "Two cracks.\tcrack\n"
    assert Recognizer(paired, vocabulary=["two"]).transcribe(tone(1)).term == "two"
    with pytest.raises(UserError, match="no gguf corrector"):
        Recognizer(paired, vocabulary=["two"], corrector="gguf")


def test_every_method_is_served_the_decoding_that_it_was_calibrated_on(paired):
    options = Recognizer(paired, corrector="fuzzy").options
    assert options.for_terms and not options.spotted
    assert not Recognizer(paired, vocabulary=["two"], corrector="fuzzy").options.for_terms


def test_another_export_keeps_the_corrector(paired, tmp_path):
    out = export(paired, "float32", tmp_path / "out")
    assert Manifest.read(out).correction == Manifest.read(paired / "model").correction
    assert Recognizer(out, corrector="gguf").transcribe(tone(1)).confidence is not None


@pytest.mark.parametrize("helps", [False, True])
def test_the_denoiser_is_on_only_where_it_helped_and_a_users_gguf_is_paired_untrained(
    paired, text_only, tmp_path, monkeypatch, helps
):
    def decode(self, clips, snr=None, *_, **__):
        is_right = snr is None or bool(self.options.denoiser) == helps
        return [transcript(clip.text if is_right else "zebra") for clip in clips]

    monkeypatch.setattr(CorpusDecoder, "decode", decode)
    own = paired / "model/corrector.gguf"
    folder = corrector(
        *text_only, f"corrector.model={own}", "synth.sentences_a_term.validation=3", f"out={tmp_path / 'run'}"
    )
    assert (folder / "model/corrector.gguf").read_bytes() == own.read_bytes()
    assert (
        isinstance(Recognizer(folder).options.denoiser, Denoiser)
        == helps
        == (folder / "model/denoiser.tar.gz").exists()
    )
    assert results(folder)["served"]["denoiser"] == ("deepfilternet" if helps else "none")


def test_a_run_gets_a_transcript_corrector_that_stays_off_without_a_gain(run, text_only, heard, tmp_path, monkeypatch):
    before = (run / "model/whisper_adapt.json").read_bytes()
    settings = [f"model={run}", "corrector.mode=transcript", text_only[-1], "corrector.examples=20"]
    folder = corrector(*settings, f"out={tmp_path / 'run'}")
    assert (run / "model/whisper_adapt.json").read_bytes() == before and (folder / "private/corrector.gguf").is_file()
    monkeypatch.setattr(LanguageModel, "score", lambda _, texts: [0 if text == "flaps two" else -30 for text in texts])
    doubtful = Transcript("Flaps to.", "en", (Segment("Flaps to.", 0, 1, "en", alternatives=(("Flaps two.", -0.1),)),))
    assert Recognizer(folder).correct(doubtful).text == "Flaps to."
    assert Recognizer(folder, corrector="gguf").correct(doubtful).text == "Flaps two."
    scored = results(evaluate(f"model={folder}", f"out={tmp_path / 'again'}"))
    assert scored["served"] == {"model": "tuned", "corrector": "none", "denoiser": "none"}
    assert select(scored["scores"], model="tuned", corrector="gguf")


def decoded(pairs):
    clips = [said(text, recording=str(number)) for number, (text, _) in enumerate(pairs)]
    validation = ValidationSet(clips, "multilingual", load_recipe().normalize)
    return DecodedValidation(validation, [transcript(text) for _, text in pairs], [None])


def test_the_threshold_keeps_false_alarms_within_what_is_allowed():
    fuzzy = Fuzzy(None, [Term("deformation")], NO_CORRECTION)
    pairs = [("a deformation", "a reformation"), ("a deformation", "a formation"), ("a formation", "a formation")]
    for allowed, recall in ((0, 1 / 2), (1, 1)):
        rule, merit, *_ = calibrate_terms(decoded(pairs), fuzzy, allowed)
        chosen = Fuzzy(None, [Term("deformation")], CorrectorConfig("term", rules={"fuzzy": rule}))
        assert merit.f1 == pytest.approx(2 * recall / (1 + recall))
        assert (chosen(transcript("a formation")).term is None) == (allowed == 0)


def test_plain_matching_has_a_merit_too():
    plain = Plain(None, [Term("crack"), Term("hairline crack")], NO_CORRECTION)
    assert calibrate_terms(decoded([("a crack", "a crack"), ("fine", "a crack")]), plain, 0)[1] == (-1, 1.0)
    assert calibrate_terms(decoded([("a crack", "a crak")]), plain, 0)[1] == (0, 0.0)


@pytest.mark.parametrize(("gains", "served"), [(1, Fuzzy), (20, GgufTerms)])
def test_a_language_model_is_served_only_with_a_significant_lead(gains, served):
    validation = decoded([("a crack", "a crack")] * (40 - gains) + [("a crack", "a crak")] * gains)
    terms = [Term("crack")]
    methods = {Fuzzy: Plain, GgufTerms: Fuzzy}  # each is given the results of a stand-in
    found = {key: calibrate_terms(validation, own(None, terms, NO_CORRECTION), 0) for key, own in methods.items()}
    assert found[GgufTerms].merit > found[Fuzzy].merit and _best_at_terms(found, validation) is served


def test_clean_clips_do_not_pay_for_false_alarms_in_noise():
    clean = decoded([("a deformation", "a reformation"), ("fine", "fine"), ("good", "good")])
    loud = [transcript(text) for text in ("a reformation", "a reformation", "good")]
    both = DecodedValidation(clean.validation, [*clean.transcripts * 3, *loud], [None, 10, 5, -5])
    rule, *_ = calibrate_terms(both, Fuzzy(None, [Term("deformation")], NO_CORRECTION), 0.2)
    assert rule.threshold > 0.8


def test_repairs_are_on_where_they_help_significantly(paired, monkeypatch):
    monkeypatch.setattr(LanguageModel, "choose", lambda _, __, texts: [0.9 if "slats" in t else 0.01 for t in texts])
    repair = GgufRescorer(paired / "model", [Term("slats low")], CorrectorConfig("transcript"))
    right, wrong = decoded([("sled low", "sled low")] * 6), decoded([("slats low", "sled low")] * 6)
    assert not right.is_improved_by(calibrate_rescoring(right, repair, CorrectorTrainer)[1])
    repair.config, texts = calibrate_rescoring(wrong, repair, CorrectorTrainer)
    assert wrong.is_improved_by(texts) and repair(transcript("We have sled low.")).text == "We have slats low."


@pytest.fixture
def garbled(monkeypatch):
    """Every model writes each clip's transcript, with "crack" misspelt."""

    def decode(self, clips, *_, **__):
        return [transcript(clip.text.replace("rack", "rak")) for clip in clips]

    monkeypatch.setattr(CorpusDecoder, "decode", decode)


@pytest.mark.parametrize("model", ["none", CorrectorSettings().model])
def test_term_mode_needs_neither_a_gguf_nor_llama_cpp(text_only, tmp_path, monkeypatch, garbled, model):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    folder = corrector(*text_only, f"corrector.model={model}", "denoiser.enabled=false", f"out={tmp_path / 'run'}")
    f1 = {one["corrector"]: one["term_f1"] for one in select(results(folder)["scores"], normalizer="multilingual")}
    assert f1 == {"none": 0.5, "fuzzy": 1.0, "spotter": 0.0}  # the made-up transcripts have no odds of terms
    assert Recognizer(folder).correct(transcript("A crak.")).term == "crack"


def test_a_new_method_needs_a_module_on_each_side_and_a_place_in_the_registry(text_only, tmp_path):
    package = shutil.copytree(ROOT, tmp_path / "whisper_adapt", ignore=shutil.ignore_patterns(".*", "build", "runs"))
    (package / "pipeline/correctors/aliases.py").write_text(
        "from .terms import TermCorrector\n"
        "class Aliases(TermCorrector):\n"
        "    name, file = 'aliases', 'aliases.txt'\n"
        "    def load(self, file, device): self.term = file.read_text()\n"
        "    def guess(self, text, matcher): return {self.term: 1.0}\n"
    )
    (package / "train/correctors/aliases.py").write_text(
        "from .base import CorrectorTrainer\n"
        "class Trainer(CorrectorTrainer):\n"
        "    def fit(self, data, file): file.write_text(self.terms[0].text)\n"
    )
    registry = package / "pipeline/correctors/__init__.py"
    source = registry.read_text().replace("from .base", "from .aliases import Aliases\nfrom .base")
    registry.write_text(source.replace("(Plain, ", "(Plain, Aliases, "))
    command = [sys.executable, "-c", "from whisper_adapt.commands.cli import main; main()", "corrector", *text_only]
    subprocess.run([*command, "corrector.model=none", "denoiser.enabled=false", "out=run"], cwd=tmp_path, check=True)
    stored = json.loads((tmp_path / "run/model/whisper_adapt.json").read_text("utf-8"))
    assert "aliases" in stored["correction"]["rules"] and "aliases.txt" in stored["checksums"]
    assert select(results(tmp_path / "run")["terms"], corrector="aliases")[0]["recall"] == 0.5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("vocabulary=", "needs vocabulary"),
        ("corrector.model=absent.gguf", "cannot load"),
        ("corrector.model=gemma", "neither a hub id"),
        ("denoiser.model=absent.tar.gz", "DeepFilterNet3_onnx"),
    ],
)
def test_what_is_missing_is_refused_before_any_work(text_only, tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        train(*text_only, setting, f"out={tmp_path / 'run'}")
    assert not (tmp_path / "run").exists()


def test_in_term_mode_epochs_are_chosen_by_their_terms_in_noise(paired):
    recipe = load_recipe([f"recipe={paired / 'recipe.yaml'}"])
    clips = [said(text, audio=__file__, split="validation") for text in ("a crack", "a crack", "fine", "fine")]
    validation = ValidationSet.for_training(recipe, Corpus(clips))
    assert validation.error_rate(["the cracks are here", "a crag", "a crack", "other words"]) == 0.5
    assert (validation.snr, results(paired)["validation"]["metric"]) == (-5, "term error")
