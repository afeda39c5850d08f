import json
import math
from itertools import count

import pytest
from support import QUICK, results, rows, tone, write_tone

from whisper_adapt.commands.distill import distill
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.experiment.corpus import CorpusLoader
from whisper_adapt.experiment.pseudo_labels import pseudo_label
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.recipes.loader import load_recipe


@pytest.fixture
def radio(tmp_path):
    for number in range(10):
        write_tone(tmp_path / f"radio/day {number % 2}/{number // 2}.wav", 1, 2000 + 99 * number)
    return tmp_path / "radio"


def test_a_student_with_fewer_layers_learns_from_both_and_stands_beside_its_teacher(
    settings, run, corpus, radio, tmp_path, heard
):
    for name in ("0.wav", "11.wav"):  # transcribed for training, and held out
        (radio / name).write_bytes((corpus / name).read_bytes())
    given = [f"distill.teacher={run}", f"distill.audio={radio}", "train.decoder_layers=1"]
    student = distill(*settings, *given, f"out={tmp_path / 'student'}")
    taught = [row for row in rows(student / "private/splits.csv") if row["labelled_by"] == "model"]
    assert [(row["text"], row["split"]) for row in taught] == [("zebra", "train")] * 10
    found = results(student)
    assert (found["train"]["clips"], found["train"]["model_labelled_clips"]) == (18, 10)
    teacher, own = found["distill"]["systems"].values()
    assert own["megabytes"] < teacher["megabytes"] and min(own["seconds"], teacher["seconds"]) > 0
    assert json.loads((student / "merged/config.json").read_text())["decoder_layers"] == 1
    report = (student / "report.html").read_text("utf-8")
    assert "beside its teacher" in report and "not accuracy" not in report and str(run) not in report
    backend = Recognizer(student).whisper.backends.ctranslate2(many=False)
    assert backend.align(backend.encode([tone(1)], 200), tone(1), "en", backend.tokens.encode("zebra crossing"))


def test_with_no_transcripts_the_scores_are_called_agreement(checkpoint, radio, tmp_path, heard):
    given = [f"distill.teacher={checkpoint.name}", f"distill.audio={radio}", "data.language=de"]
    student = distill(f"model={checkpoint.name}", *given, *QUICK, f"out={tmp_path / 'student'}")
    assert {row["split"] for row in rows(student / "private/splits.csv")} == {"train", "validation", "test"}
    assert "not accuracy" in (student / "report.html").read_text("utf-8")


def test_transcribed_test_clips_alone_leave_validation_to_the_labels(run, corpus, radio, tmp_path, heard):
    (tmp_path / "test.csv").write_text(f"file_name,text,language,split\n{corpus / '11.wav'},a zebra,en,test\n")
    given = [f"data.path={tmp_path / 'test.csv'}", f"distill.teacher={run}", f"distill.audio={radio}"]
    clips = CorpusLoader(load_recipe([f"model={run}", *given])).load_and_cut().clips
    assert {(c.split, c.is_model_labelled) for c in clips} == {("test", False), ("validation", True), ("train", True)}


def test_a_long_recording_gives_its_sure_segments(run, tmp_path, monkeypatch, heard):
    def segment(number, text="one two three four", **doubts):
        return Segment(text, 5 * number, 5 * number + 4, "en", **doubts)

    segments = (
        segment(0, alternatives=(("One, two, three, four.", 0.0), ("five six", -5.0))),
        segment(1, looped=True),
        segment(2, log_probability=math.log(0.3)),
        segment(3, alternatives=(("won to tree for", 0.0),)),
        segment(4, "e\u0301"),
    )
    monkeypatch.setattr(Recognizer, "transcribe_all", lambda *_, **__: iter([Transcript("", "en", segments)]))
    clips, dropped = pseudo_label([Clip(write_tone(tmp_path / "a.wav", 40), "", end=40)], run / "model", 0.5, 0.7)
    assert [(clip.start, clip.end, clip.text) for clip in clips] == [(0, 4, "one two three four"), (20, 24, "é")]
    assert dropped == {"loops": 1, "confidence": 1, "agreement": 1}


def test_labelling_goes_on_from_where_it_was_stopped(run, radio, monkeypatch, heard):
    transcribe_all, calls = Recognizer.transcribe_all, count(1)

    def stopping(self, sources, language, **_):
        for transcript in transcribe_all(self, sources, language):
            yield transcript
            if next(calls) == 4:
                raise KeyboardInterrupt

    monkeypatch.setattr(Recognizer, "transcribe_all", stopping)
    recipe = load_recipe([f"model={run}", f"distill.teacher={run}", f"distill.audio={radio}", "data.language=en"])
    with pytest.raises(KeyboardInterrupt):
        assert CorpusLoader(recipe).load()
    assert len(CorpusLoader(recipe).load().clips) == len(heard) == 10


def test_mistakes_are_named(settings, run, radio, tmp_path, heard):
    given = [*settings, f"out={tmp_path / 'student'}"]
    with pytest.raises(UserError, match="Name the teacher"):
        distill(*given)
    with pytest.raises(UserError, match="go together"):
        distill(*given, f"distill.teacher={run}")
    given += [f"distill.teacher={run}", f"distill.audio={radio}"]
    with pytest.raises(UserError, match="has only 2"):
        distill(*given, "train.decoder_layers=3")
    (radio / "bad.wav").write_text("not audio")
    with pytest.raises(UserError, match=r"(?s)distill\.audio: .*skip_broken.*bad\.wav"):
        distill(*given)
    assert not heard
