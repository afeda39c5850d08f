"""`draft`, and the way back from each of its files."""

import json
import math
import re
import shutil
import subprocess
import sys
from itertools import count, pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies
from lxml import etree
from support import RATE, rows, speak, wer, write_tone

from whisper_adapt.commands.draft import draft
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.languages import script_of
from whisper_adapt.core.tables import write_table
from whisper_adapt.data_prep.align.utterances import LONGEST, cut_utterances
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.data_prep.unchecked import with_verdict
from whisper_adapt.experiment.corpus import CorpusLoader
from whisper_adapt.experiment.job import fold_recordings
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Segment, Transcript, Word
from whisper_adapt.recipes.loader import load_recipe

ODD = '=say "</script><b>x</b>" & go'
TEXTS = ["sure of it", ODD, "very sure", "", "rather sure"]
CONFIDENCES = [0.8, 0.2, 0.9, 0.0, 0.6]


@pytest.fixture
def drafted(run, tmp_path, monkeypatch):
    """A folder of five drafts, of which the page has four."""
    numbers = count()

    def transcribe_all(self, sources, language, **_):
        for number in (next(numbers) % len(TEXTS) for _ in sources):
            words = tuple(
                Word(f" {word}", 0, 1, 0.9 if place else 0.3) for place, word in enumerate(TEXTS[number].split())
            )
            segment = words and Segment(TEXTS[number], 0, 1, "en", words, log_probability=math.log(CONFIDENCES[number]))
            yield Transcript(TEXTS[number], "en", (segment,) if segment else ())

    monkeypatch.setattr(Recognizer, "transcribe_all", transcribe_all)
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path / "cache"))
    for number, name in enumerate(["a/100% ü&.wav", "a/same.wav", "b/same.wav", "c.wav", "d=1.wav"]):
        write_tone(tmp_path / "radio" / name, 2, 2000 + 99 * number)
    return draft(run, tmp_path / "radio", "data.language=en", "draft.minutes=0.12", f"out={tmp_path / 'round'}")[0]


def verdicts(path):
    return {clip.text: not clip.is_unchecked for clip in read_corpus(path).clips}


def test_the_least_sure_come_first_and_none_is_checked(drafted, run):
    assert [row["text"] for row in rows(drafted / "drafts.csv")] == [
        f"'{ODD}",
        "rather sure",
        "sure of it",
        "very sure",
        "",
    ]
    assert verdicts(drafted / "drafts.csv") == dict.fromkeys(TEXTS, False)
    with pytest.raises(UserError, match="Correct some drafts first"):
        CorpusLoader(load_recipe([f"data.path={drafted / 'drafts.csv'}"])).load()
    with pytest.raises(UserError, match="may have been edited"):
        draft(run, drafted.parent / "radio", f"out={drafted}")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_is_worked_by_keyboard_keeps_its_work_and_saves_a_corpus(drafted, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page, faults, requests = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto(shutil.copy(drafted / "correct.html", tmp_path / "alone.html").as_uri())
        expect(page.locator(".words").first).to_have_text(ODD)
        expect(page.locator("main mark")).to_have_text(["=say", "rather", "sure", "very"])
        page.keyboard.press("Enter")
        page.wait_for_function("() => document.querySelector('audio').currentTime > 0")
        page.keyboard.press("Escape")
        assert page.evaluate("document.querySelector('audio').paused")
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.type("-5, ọ̀rọ̀")
        page.keyboard.press("Alt+ArrowDown")
        page.keyboard.press("Alt+ArrowDown")
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.press("Delete")
        page.reload()
        expect(page.locator(".state")).to_have_text(["Checked", "Checked", "", "Dropped"])
        expect(page.locator("textarea").nth(2)).to_be_focused()
        with page.expect_download() as download:
            page.keyboard.press("ControlOrMeta+S")
        download.value.save_as(saved := tmp_path / "elsewhere/corrected.csv")
        page.get_by_text("Back to the draft").nth(1).click()
        page.reload()
        expect(page.locator("textarea").nth(1)).to_have_value("rather sure")
    assert not faults and set(requests) <= {"file", "data", "blob"}
    assert verdicts(saved) == {ODD: True, "-5, ọ̀rọ̀": True, "sure of it": False, "": False}
    assert rows(saved)[1]["text"].startswith("'")


def test_elan_files_come_back_with_what_was_edited_or_marked(drafted):
    from rustling.elan import read_elan

    assert read_elan(drafted / "elan").n_files == 5
    for file in (drafted / "elan").iterdir():
        tree = etree.parse(file)
        text, mark = (tree.find(f"TIER[@TIER_ID='{tier}']//ANNOTATION_VALUE") for tier in ("transcription", "checked"))
        mark.text = "x" if text.text == ODD else mark.text
        text.text = "quite sure" if text.text == "rather sure" else text.text
        tree.write(file, encoding="utf-8")
    assert verdicts(drafted / "elan") == {ODD: True, "quite sure": True, "sure of it": False, "very sure": False}
    found = read_corpus(drafted / "elan")
    assert not [problem for problem in found.problems if problem.broken]
    (clip,) = (clip for clip in found.clips if clip.text == "sure of it")
    assert (clip.audio.name, clip.end, clip.language, clip.columns["confidence"]) == ("100% ü&.wav", 2, "en", "0.800")


def test_label_studio_tasks_come_back_as_stretches_of_the_originals(drafted, tmp_path):
    tasks = json.loads((drafted / "label-studio/tasks.json").read_text("utf-8"))
    assert all((drafted / "label-studio" / task["data"]["audio"].partition("?d=")[2]).is_file() for task in tasks)
    for number, task in enumerate(tasks):
        task["annotations"] = task["predictions"][: number == 1]
    (tmp_path / "project.json").write_text(json.dumps(tasks), "utf-8")
    flat = {**tasks[1]["data"], "transcription": "rather sure", "annotator": 1, "annotation_id": 1}
    write_table(tmp_path / "project.csv", [flat])
    for name in ("project.json", "project.csv"):
        (clip,) = read_corpus(tmp_path / name).clips
        assert (clip.audio.name, clip.text, clip.end, clip.is_unchecked) == ("d=1.wav", "rather sure", 2, False)


@given(strategies.text(), strategies.sampled_from(["no", "No", "FALSE", "0", ""]))
def test_an_untouched_draft_is_unchecked_and_stays_so(text, mark):
    row = with_verdict({"text": f"{text} ", "draft": text, "checked": mark})
    assert row["checked"] == "no" and with_verdict(row) == row
    assert with_verdict({"text": f"{text}!", "draft": text, "checked": mark})["checked"] == "yes"


def test_unchecked_rows_train_if_sure_and_are_never_references(checkpoint, tmp_path):
    def row(number, speaker, split="", checked="no", confidence="0,9"):
        audio = write_tone(tmp_path / f"{number}.wav", 1, 300 + 31 * number)
        cells = {"file_name": audio, "text": f"row {number}", "speaker": speaker, "language": "en", "split": split}
        return cells | {"checked": checked, "confidence": confidence}

    own = [row(n, f"s{n}", split, "yes") for n, split in enumerate(["train", "train", "validation", "test"])]
    drafts = [row(4, "s0"), row(5, "new"), row(6, "s0", confidence="0.3"), row(7, "S3"), row(8, "", "test"), row(0, "")]
    write_table(tmp_path / "corrected.csv", own + drafts)
    settings = [f"data.path={tmp_path / 'corrected.csv'}", f"model={checkpoint.name}", "crossval.folds=2"]
    loader = CorpusLoader(recipe := load_recipe(settings))
    found = [(clip.text, clip.split) for clip in loader.load_and_cut().clips if clip.is_model_labelled]
    assert found == [("row 4", "train"), ("row 5", "train")]
    assert [clip.text for clip in loader.usable().clips] == [one["text"] for one in own]  # what `evaluate` scores
    assert [clip.text for clip in fold_recordings(recipe, loader.load())[0]] == ["row 0", "row 1"]


def test_what_the_run_has_transcripts_of_is_not_drafted_again(run, corpus, tmp_path, heard):
    shutil.copytree(corpus, tmp_path / "audio", ignore=shutil.ignore_patterns("*.csv"))
    with pytest.raises(UserError, match="left to draft"):
        draft(run, tmp_path / "audio", f"out={tmp_path / 'round'}")
    new = write_tone(tmp_path / "audio/new.wav", 1, 3000)
    assert [clip.audio for clip in draft(run, tmp_path / "audio", f"out={tmp_path / 'round'}")[1]] == [new]


@pytest.mark.parametrize(("language", "script"), [("mdw", "Latn"), ("ky", "Cyrl")])
def test_drafts_in_a_language_that_whisper_lacks_are_in_its_script(run, tmp_path, heard, capsys, language, script):
    draft(run, write_tone(tmp_path / "new.wav", 1, 3000), f"data.language={language}", f"out={tmp_path / 'round'}")
    assert script_of(re.search(r"The token of (\w+)", capsys.readouterr().err)[1]) == script


def test_a_long_recording_is_cut_in_its_pauses(tmp_path):
    sentence, pause = speak("espeak:m1", "Check the left pump and the main valve."), np.zeros(2 * RATE, np.float32)
    soundfile.write(tmp_path / "a.wav", audio := np.concatenate([pause, sentence] * 5 + [sentence] * 9), RATE)
    clips = cut_utterances([Clip(tmp_path / "a.wav", "", end=len(audio) / RATE)], 30)
    assert [clip.start for clip in clips[:5]] == pytest.approx(
        [2 + n * (2 + len(sentence) / RATE) for n in range(5)], abs=0.5
    )
    assert all(a.end <= b.start for a, b in pairwise(clips)) and max(clip.seconds for clip in clips) < LONGEST + 0.01
    assert sum((clip.read() ** 2).sum() for clip in clips) > 0.999 * (audio**2).sum()


def test_the_command_drafts_with_a_real_model(launched, spoken, tmp_path):
    said = max((clip.text for clip in spoken if clip.language == "en"), key=len)
    sentence = speak("espeak:m1", said)
    soundfile.write(tmp_path / "new.wav", sentence, RATE)
    command = [sys.executable, "-c", "from whisper_adapt.commands.cli import main; main()", "draft", launched[0]]
    done = subprocess.run(
        [*command, "new.wav", "data.language=en", "out=round"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "correct.html" in done.stdout, done.stderr
    (row,) = rows(tmp_path / "round/drafts.csv")
    assert wer([said], [row["text"]]) < 0.6 and 0 < float(row["confidence"]) < 1
    assert '"doubtful"' in (tmp_path / "round/correct.html").read_text("utf-8")
