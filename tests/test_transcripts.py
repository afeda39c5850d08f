"""Transcripts as programs and people write them. No word is lost in silence, and no file is passed over."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import said, write_tone

from whisper_adapt.commands.check import check
from whisper_adapt.commands.cli import main
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.text import one_line, spaced_words
from whisper_adapt.data_prep.capitals import lower_capitals
from whisper_adapt.data_prep.markup import lift_markup
from whisper_adapt.data_prep.readers import parse_sentences, read_corpus
from whisper_adapt.data_prep.sources import Sources
from whisper_adapt.recipes.loader import load_recipe

SPEECH = ["The pump is running again.", "We will check the valve.", "It leaks at the flange.", "Close it for today."]


def read(path):
    return Sources(load_recipe([])).read("data.path", str(path))


@pytest.fixture
def transcript(tmp_path):
    """Reads a text beside a recording of a minute."""

    def write(text, name="talk.srt"):
        write_tone(tmp_path / "talk.wav", 60)
        (tmp_path / name).write_text(text, "utf-8")
        return read(tmp_path)

    return write


def srt(texts, arrow="-->"):
    times = (f"00:00:{2 * n:02},000 {arrow} 00:00:{2 * n + 1:02},500" for n in range(len(texts)))
    return "".join(f"{n}\n{time}\n{text}\n\n" for n, (time, text) in enumerate(zip(times, texts, strict=True), 1))


def textgrid(**tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 60", "tiers? <exists>"]
    lines += [f"size = {len(tiers)}", "item []:"]
    for name, entries in tiers.items():
        lines += ["item [1]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 60"]
        lines.append(f"intervals: size = {len(entries)}")
        lines += [f'intervals [1]:\nxmin = {start}\nxmax = {end}\ntext = "{text}"' for start, end, text in entries]
    return "\n".join(lines)


def texts(rows):
    return [one_line(clip.text) for clip in rows.clips]


@pytest.mark.parametrize("arrow", ["-->", "->", "—>"])
@pytest.mark.parametrize("spacing", ["\n\n", "\n"])
def test_numbers_and_blank_lines_in_cues_are_text(transcript, arrow, spacing):
    cues = ["Squawk\n7421", "118", "first half,\n\nsecond half", "\nblank first", "3\n2\n1", "1999"]
    rows = transcript(re.sub(r"\n\n(?=\d\n00:)", spacing, srt(cues, arrow)))
    assert (texts(rows), rows.problems) == ([*map(one_line, cues)], [])


def test_a_cue_whose_times_cannot_be_read_is_a_problem_that_names_its_line(transcript):
    rows = transcript(srt(["one", "two", "three"]).replace("00:00:03,500", "00:0O"))
    (problem,) = rows.problems
    assert texts(rows) == ["one", "three"]
    assert (problem.origin[-10:], problem.broken, problem.message[-3:]) == ("talk.srt:6", True, "two")


def test_rolling_captions_give_each_sentence_once_and_real_repeats_stay(transcript):
    lines, cues = ["go on", "go on", "the pump runs", "stop it"], ["WEBVTT\nKind: captions\n"]
    for n, (before, line) in enumerate(zip([" ", *lines], lines, strict=False)):
        timed = line.replace(" ", f"<00:00:0{n}.500><c> ", 1) + "</c>"
        cues.append(f"00:00:0{n}.000 --> 00:00:0{n}.990 align:start position:0%\n{before}\n{timed}\n")
        cues.append(f"00:00:0{n}.990 --> 00:00:0{n + 1}.000 align:start position:0%\n{line}\n \n")
    assert texts(transcript("\n".join(cues), "talk.en.vtt")) == lines
    assert texts(transcript(srt(["mayday"] * 4), "talk.srt")) == ["mayday"] * 4


@pytest.mark.parametrize(
    "text",
    [
        "1.000000\t2.500000\tGear down\n\\\t100.0\t900.0\n3,0\t4,0\t118\n5.0\t6.0\t\n",
        "[00:01.000 --> 00:02.500]  Gear down\n[00:03.000 --> 00:04.000]  118\n",
        "00:00:01,000 --> 00:00:02,500\nGear down\n\n00:00:03,000 --> 00:00:04,000\n118\n",
    ],
    ids=["audacity", "whisper", "subtitles"],
)
def test_a_text_file_with_times_gives_rows_at_those_times(transcript, text):
    clips = transcript(text, "talk.txt").clips
    assert [(clip.start, clip.end, clip.text) for clip in clips] == [(1, 2.5, "Gear down"), (3, 4, "118")]


@pytest.mark.parametrize(
    "names",
    [
        ["Mia Holt", "Kern, Udo", "tsmith", "Eva van Loo"],
        ["Mia Holt (she/her)", "Udo's phone"] * 2,
        ["王伟", "李娜"] * 2,
    ],
)
def test_names_in_a_meetings_cues_are_labels(transcript, names):
    rows = transcript("WEBVTT\n\n" + srt([*map("{}: {}".format, names, SPEECH, strict=False)]), "talk.transcript.vtt")
    assert [(clip.columns["speaker_label"], clip.text) for clip in rows.clips] == [*zip(names, SPEECH, strict=True)]


@pytest.mark.parametrize(
    "turn",
    ["{}: {2}", "{}   0:0{}\n{}", "{} (00:0{}):\n{}", "[{}] 10:00:0{}\n{}", "[00:00:0{1}] {0}: {2}", "[{0}]: {2}"],
)
@pytest.mark.parametrize("names", [["Mia Holt", "Udo Kern"] * 2, ["CC", "CDR", "CC", "LMP"]])
def test_turns_of_an_untimed_transcript_leave_speech_alone(transcript, turn, names):
    turn = turn.replace("{}: {2}", "{0}: {2}")
    rows = transcript("\n\n".join(map(turn.format, names, range(4), SPEECH, strict=False)), "talk.txt")
    assert texts(rows) == [" ".join(SPEECH)]
    assert rows.clips[0].columns["speaker_label"] == ", ".join(dict.fromkeys(names))


def test_a_teams_document_loses_its_title_and_keeps_tracked_insertions(tmp_path):
    import docx
    from docx.oxml import OxmlElement

    document = docx.Document()
    turns = (f"{name}   0:0{n}\n{text}" for n, (name, text) in enumerate(zip("AbAb", SPEECH, strict=True)))
    for text in ("Shift handover-Meeting Recording", "3 May 2026, 09:00am", "Mia Holt started transcription", *turns):
        paragraph = document.add_paragraph(text)
    (inserted := OxmlElement("w:ins")).append(paragraph.add_run(" Thanks.")._r)
    paragraph._p.append(inserted)
    document.add_paragraph("Mia Holt stopped transcription")
    document.save(write_tone(tmp_path / "talk.wav", 40).with_suffix(".docx"))
    rows = read(tmp_path)
    assert texts(rows) == [" ".join([*SPEECH, "Thanks."])]
    assert Counter(removal.kind for removal in rows.removals) == {"title": 4, "speaker label": 4}


def test_a_label_holds_all_that_is_said_in_its_clip(transcript):
    tiers = {
        "A - words": [(6.25e-05, 1, "one"), (1, 2, "two"), (2, 6, "sil"), (6, 7, "four"), (7, 9, "five")],
        "B - words": [(3, 4, "three"), (7.5, 8.5, "six")],
        "B - phones": [(3, 4, "TH")],
    }
    rows = transcript(textgrid(**tiers), "talk.TextGrid")
    found = [(round(clip.start), clip.end, clip.text, clip.columns["speaker_label"]) for clip in rows.clips]
    assert found == [(0, 2, "one two", "A"), (3, 4, "three", "B"), (6, 9, "four five six", "A, B")]


def test_two_tiers_for_the_same_speech_are_not_guessed_between(transcript):
    problem, _ = transcript(textgrid(mboshi=[(1, 2, "wa")], french=[(1, 2, "il")]), "talk.TextGrid").problems
    assert "'mboshi' and 'french' have the same times" in problem.message


def test_speech_that_looks_like_markup_is_unchanged():
    spoken = ["Take taxiway A: it is open.", "We have two plans. A: divert.", "10:30", "12:30:45 was the time."]
    spoken += ["Note: check the valve.", "If x <y and z> w, stop.", "Tell the Captain: we go.", "Captain: is a rank."]
    marked = {".5 bar is low [cough]": ".5 bar is low", "[cough] .5 bar": ".5 bar", "B: Plan B: go.": "Plan B: go."}
    clips = lift_markup([said(text, audio=text) for text in (*spoken, *marked)], None, annotations=True).clips
    assert [clip.text for clip in clips] == [*spoken, *marked.values()]


def test_a_checklist_is_no_conversation():
    checklist = ["Flaps: set", "Gear: down", "QNH: 1013"] * 5
    assert [clip.text for clip in lift_markup([*map(said, checklist)], None, annotations=True).clips] == checklist


def test_abbreviations_keep_their_capitals_where_sentences_lose_theirs():
    written = ["QNH 1013", "TCAS RA", "V1", "ILS 27L", *SPEECH]
    assert [clip.text for clip in lower_capitals([*map(said, written)])[0]] == written
    lowered, removals = lower_capitals([said(text) for text in (*written, *map(str.upper, SPEECH))])
    assert [clip.text for clip in lowered] == [*written, *map(str.lower, SPEECH)]
    assert len(removals) == 4


@given(st.text("ab 你好，。」กิเ\n.", max_size=20))
def test_a_text_is_its_words_joined(text):
    assert "".join(spaced_words(text)).strip() == one_line(text)
    assert all(word.strip() for word in spaced_words(text))


def test_sentence_times_may_count_an_unspaced_scripts_words_by_spaces():
    by_letters = parse_sentences("0.0-1.0/2 1.0-2.0/3", "你好。 明天见。", 0, 2)
    assert parse_sentences("0.0-1.0/1 1.0-2.0/1", "你好。 明天见。", 0, 2) == by_letters != ()


def test_check_shows_what_was_removed_by_kind(transcript, tmp_path, capsys):
    transcript(srt(["CPT: Gear [cough] down.", "FO: Set it to [flaps two] now [cough]"]))
    report = check(f"data.path={tmp_path}", "data.language=en")
    assert {one["kind"]: (one["count"], one["examples"][0]["text"]) for one in report["removed"]} == {
        "annotation": (3, "[cough]"),
        "speaker label": (2, "CPT:"),
    }
    assert "words in brackets" in [problem["kind"] for problem in report["problems"]]
    with pytest.raises(SystemExit, match="0"):
        main(["check", f"data.path={tmp_path}", "data.language=en"])
    assert "'[cough]', 2 time(s), first at" in capsys.readouterr().out


FORMS = [
    "@",
    "@",
    "@ @.",
    "@: @",
    "CPT: @",
    "[@]",
    "<@>",
    "<i>@</i>",
    "(@)",
    "{@}",
    "- @",
    "NOTE @",
    "<v @>@",
    "[@]: @",
]
FORMS += ["@   0:03", "00:00:07 @", "", "", "7", "00:00:05,000 --> 00:00:09,000", "00:00:11.000 --> 00:00:12.000 @"]
FORMS += ["00:00:2 -> @", "1.0\t2.0\t@", "3.0\t3.0\t@", "WEBVTT", "@ started transcription"]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return write_tone(tmp_path_factory.mktemp("talk") / "talk.wav", 40)


@given(st.lists(st.sampled_from(FORMS), min_size=1, max_size=14), st.sampled_from([".srt", ".vtt", ".txt"]))
def test_every_word_ends_in_a_label_a_listed_removal_or_a_problem_at_its_line(talk, forms, suffix):
    numbers = iter(range(100))
    lines = [re.sub("@", lambda _: f"Word{next(numbers)}x", form) for form in forms]
    (path := talk.with_suffix(suffix)).write_text("\n".join(lines))
    clips, problems, removals = read(path)
    labels = [text for clip in clips for text in (clip.text, clip.columns.get("speaker_label", ""))]
    kept = " ".join([*labels, *(one.text for one in removals), *(problem.message for problem in problems)])
    starts = [int(problem.origin.rpartition(":")[2]) for problem in problems if problem.origin[-1].isdigit()]
    times = [number for number, line in enumerate(lines, 1) if re.search("->|\t", line)]
    for number, line in enumerate(lines, 1):
        # A problem with a row names the line of the row's times.
        cue = max((start for start in times if start <= number), default=0)
        assert cue in starts or all(word in kept for word in re.findall(r"Word\d+x", line)), (line, problems)


NAMES = ["a.wav", "a.mp3", "a.txt", "a.srt", "b.wav", "b.eaf", "c.txt", "metadata.csv", "train.csv", "test.csv"]
NAMES += ["flights.csv", "pilot_training.csv", "validated.tsv", "other.jsonl"]


@settings(max_examples=100)
@given(st.sets(st.tuples(st.sampled_from(["", "train", "day 2"]), st.sampled_from(NAMES)), min_size=1, max_size=7))
def test_every_data_file_in_a_corpus_folder_is_used_or_named(tmp_path_factory, talk, files):
    folder = tmp_path_factory.mktemp("corpus")
    contents = {".txt": "go", ".srt": srt(["go"]), ".eaf": "<x/>", ".jsonl": '{"audio": "a.wav", "text": "go"}'}
    for path in (paths := [folder / place / name for place, name in files]):
        path.parent.mkdir(exist_ok=True)
        if path.suffix in (".wav", ".mp3"):
            path.hardlink_to(write_tone(tmp_path_factory.mktemp("tone") / "a.wav", 2))
        else:
            path.write_text(contents.get(path.suffix, "file\ttext\na.wav\tgo"))
    try:
        clips, problems, _ = read_corpus(folder)
    except UserError as refusal:
        assert re.search("several tables|holds no corpus", str(refusal))
        return
    used = {str(clip.audio) for clip in clips} | {one.origin.partition(":")[0] for one in (*clips, *problems)}
    for path in paths:
        beside = [problem.message for problem in problems if problem.origin.startswith(f"{path.parent}/")]
        assert str(path) in used or any(path.name in message for message in beside), path


def test_one_table_with_training_in_its_name_does_not_hide_another(tmp_path):
    for name in ("line_flights", "pilot_training"):
        write_tone(tmp_path / f"{name}.wav").with_suffix(".csv").write_text(f"file_name,text\n{name}.wav,go")
    with pytest.raises(UserError, match=r"several tables \(line_flights.csv, pilot_training.csv\)"):
        read_corpus(tmp_path)


def test_tables_that_are_not_used_do_not_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("whisper_adapt.core.tables.MAX_ROWS", 50)
    write_tone(tmp_path / "clips/a.mp3")
    (tmp_path / "validated.tsv").write_text("path\tsentence\na.mp3\tgo")
    (tmp_path / "other.tsv").write_text("path\tsentence\n" + "b.mp3\tgo\n" * 99)
    for name in ("unvalidated_sentences.tsv", "prompts.tsv"):
        (tmp_path / name).write_text("sentence_id\tsentence\n" + "1\tgo\n" * 99)
    clips, (problem,), _ = read_corpus(tmp_path)
    assert (len(clips), problem.origin[-9:], problem.message) == (1, "other.tsv", "no row uses it, nor prompts.tsv")


def test_a_hub_dataset_of_audio_files_loads_without_torchcodec(tmp_path, monkeypatch):
    import datasets

    write_tone(tmp_path / "hub/train/a.wav").with_name("metadata.csv").write_text("file_name,text\na.wav,go")
    load = datasets.load_dataset
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: load(str(tmp_path / "hub"), cache_dir=tmp_path / "cache"))
    (clip,) = read_corpus("owner/speech").clips
    assert (clip.text, clip.split, clip.seconds) == ("go", "train", 1)


def test_lines_that_end_in_a_time_of_day_are_speech(transcript):
    lines = ["Good morning", "Departure Time 10:30", *SPEECH, "Arrival Time 11:45"]
    assert texts(transcript("\n".join(lines), "talk.txt")) == [" ".join(lines)]
