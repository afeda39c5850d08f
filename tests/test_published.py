"""The layouts of published corpora and of annotation tools, on files that are written here."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, write_tone

from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.layouts.transcripts import read_transcript
from whisper_adapt.data_prep.markup import lift_markup
from whisper_adapt.data_prep.readers import read_corpus

CASES = SHARED / "cases/layouts"


@pytest.fixture
def read(tmp_path):
    """Writes recordings and other files, and gives some fields of each clip, and the kinds of problems."""

    def read(files, *fields, encoding="utf-8", newline="\n"):
        for name, text in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                write_tone(path.with_suffix(".wav"), 10).rename(path)
            else:
                path.write_text(
                    text if isinstance(text, str) else json.dumps(text, indent=1), encoding, newline=newline
                )
        rows = read_corpus(tmp_path)
        clips = lift_markup(rows.clips, None, annotations=True).clips
        found = [tuple(c.columns.get(f) if f == "speaker_label" else getattr(c, f) for f in fields) for c in clips]
        return found, sorted({problem.kind for problem in rows.problems})

    return read


@pytest.mark.skipif(not CASES.is_dir(), reason="the samples in ../shared are absent")
def test_every_shared_sample_loads_whole():
    for folder in CASES.iterdir():
        clips, problems, _ = read_corpus(folder)
        assert (len(clips), problems) == (6, []), folder
        assert clips[2].text.lower().rstrip(".") == "the first question was an obvious one"
        assert clips[2].seconds == pytest.approx(4.16, abs=0.01)


def test_librispeech_and_mls(read):
    files = {
        "LibriSpeech/test-other/7/12/7-12.trans.txt": "7-12-0 GO ON\n\nSTRAY\n",
        "LibriSpeech/test-other/7/12/7-12-0.flac": None,
    }
    files |= {"mls/train/transcripts.txt": "8_30_000001\tsieh an\n", "mls/train/audio/8/30/8_30_000001.opus": None}
    expected = [("GO ON", "7", "7-12", "test"), ("sieh an", "8", "8-30", "train")]
    assert read(files, "text", "speaker", "recording", "split") == (expected, ["bad row"])


@pytest.mark.parametrize(
    ("lines", "speaker"),
    [
        (['a1|"Bay 2, now|"Bay two, now', "a2|Stop it|"], ""),
        (['"a1|""Bay two, now"', "a2|Stop it"], ""),
        (['"a1"|"""Bay two, now"|', '"a2"|"Stop it"|'], ""),
        (['a1.wav|ida|"Bay two, now', "a2.wav|ida|Stop it"], "ida"),
        (['a1|"Bay two, now|ida', "a2|Stop it|ida"], "ida"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ljspeech_and_its_copies(read, lines, speaker, encoding):
    files = {"metadata.csv": "\n".join(lines), "wavs/a1.wav": None, "wavs/a2.wav": None}
    found = read(files, "text", "speaker", encoding=encoding, newline="\r\n")
    assert found == ([('"Bay two, now', speaker), ("Stop it", speaker)], [])


def test_a_table_with_bars_and_a_header_is_not_ljspeech(read):
    assert read({"a.csv": "file|who|text\na1.wav|the pilot|go", "a1.wav": None}, "text") == ([("go",)], [])


def test_fleurs_in_several_languages(read):
    files = {
        f"{code}/{split}.tsv": '1\t9.wav\t"Ẹ kú, ó.\tẹ kú ó\tẹ |\t1\tMALE\n'
        for code, split in [("yo_ng", "dev"), ("cmn_hans_cn", "train")]
    }
    files |= {"yo_ng/audio/dev/9.wav": None, "cmn_hans_cn/audio/train/9.wav": None}
    expected = [('"Ẹ kú, ó.', "zh", "train"), ('"Ẹ kú, ó.', "yo", "validation")]
    assert read(files, "text", "language", "split") == (expected, [])


@pytest.mark.parametrize("mark", ",;\t")
def test_tables_without_a_header_as_a_spreadsheet_saves_them(read, tmp_path, mark):
    text = '"Say ""go"", now; ok"'
    assert read({"metadata.csv": mark.join(["a1", text, text]), "wavs/a1.wav": None}, "text")[0] == [
        ('Say "go", now; ok',)
    ]
    (tmp_path / "metadata.csv").unlink()
    files = {"dev.csv": mark.join(["1", "9.wav", text, "say", "s a y |", "1", "MALE"]), "audio/dev/9.wav": None}
    assert read(files, "text", "split")[0] == [('Say "go", now; ok', "validation")]


def test_stm(read):
    lines = [";; a comment", "t 1 inter_segment_gap 0 1 <o,,unknown> ignore_time_segment_in_scoring"]
    lines += [
        "t 1 ida 1 2.5 <o,f0,female> it 's(2) {NOISE} (uh) { ok / okay } <sil> (t-1.00-2.50-F0_F-S1)",
        "t A bo 3 4 go",
        "t 1 bo",
    ]
    found = read(
        {"test/stm/t.stm": "\n".join(lines), "test/sph/t.sph": None}, "text", "speaker", "start", "end", "split"
    )
    assert found == ([("it's uh ok", "ida", 1, 2.5, "test"), ("go", "bo", 3, 4, "test")], ["bad row"])


def test_atcosim(read):
    lines = ["directory,subdirectory,filename,speaker_id,session_id,utterance_id,transcription,recording_corrupt"]
    texts = ["~k ~l ~m two @aero lloyd [HNOISE] cl= climb <OT> ah well </OT>,0", "<FL> </FL> bye,0", "roger,1"]
    lines += [f"sm1,sm1_01,sm1_01_00{n},sm1,01,00{n},{text}" for n, text in enumerate(texts)]
    files = {"TXTdata/fulldata.csv": "\n".join(lines), "WAVdata/sm1/sm1_01/sm1_01_000.wav": None}
    expected = [("KLM two aero lloyd cl climb ah well", "sm1", "en")]
    assert read(files, "text", "speaker", "language") == (expected, ["corrupt recording", "foreign speech"])


def test_lhotse(read, tmp_path):
    recording = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "r.wav"}]}
    said = {"recording_id": "r", "start": 1, "duration": 2, "channel": 0, "text": "go", "speaker": 7}
    files = {
        "x_supervisions_dev.jsonl": json.dumps(said),
        "x_recordings_dev.jsonl": json.dumps(recording),
        "r.wav": None,
    }
    assert read(files, "text", "start", "end", "speaker", "split")[0] == [("go", 1, 3, "7", "validation")]
    piped = {"id": "r", "sources": [{"type": "command", "channels": [0], "source": "touch ran"}]}
    faster = recording | {"transforms": [{"name": "Speed"}]}
    cuts = [{"start": 4, "supervisions": [said], "recording": one} for one in (recording, piped, faster)]
    with gzip.open(tmp_path / "x_cuts_dev.jsonl.gz", "wt") as file:
        file.writelines(f"{json.dumps(cut)}\n" for cut in [*cuts, {"tracks": []}])
    for name in files:
        (tmp_path / name).unlink()
    found = read({"r.wav": None}, "start", "end", "split")
    assert found == ([(5, 7, "validation")], ["command", "mixed cut", "perturbed copy"])


def region(key, start, text, label="Speech"):
    place = {"start": start, "end": start + 1}
    return [
        {"id": key, "type": "labels", "from_name": "labels", "value": place | {"labels": [label]}},
        {"id": key, "type": "textarea", "from_name": "transcription", "value": place | {"text": [text]}},
        {"id": key, "type": "textarea", "from_name": "comment", "value": {"text": ["hard to hear"]}},
    ]


def test_label_studio_json(read):
    annotations = [
        {"result": region("a", 5, "two", "Pilot") + region("b", 1, "one"), "updated_at": "2026-02"},
        {"result": region("a", 5, "old"), "updated_at": "2026-01"},
        {"result": region("a", 5, "skipped"), "updated_at": "2026-03", "was_cancelled": True},
    ]
    tasks = [{"annotations": annotations, "data": {"audio": "/data/upload/3/0a1b2c3d-day%201.wav"}}]
    tasks += [
        {"annotations": [], "predictions": [{"result": region("a", 1, "guess")}], "data": {"url": "s3://b/c.wav"}}
    ]
    found = read({"project-3.json": tasks, "audio/day 1.wav": None}, "text", "start", "speaker_label")
    assert found == ([("two", 5, "Pilot"), ("one", 1, None)], ["not annotated"])


def test_label_studio_flat(read):
    places = [{"start": 5, "end": 6, "labels": ["Speech"]}, {"start": 1, "end": 2, "labels": ["Speech"]}]
    row = {"annotation_id": 1, "annotator": 1, "labels": places, "transcription": ["two", "one"]}
    rows = [row | {"audio": "/data/local-files/?d=b/a.wav"}, row | {"audio": "c.wav", "transcription": "one"}]
    found = read({"min.json": rows, "a/a.wav": None, "b/a.wav": None}, "text", "start", "recording")
    assert found == ([("two", 5, "b/a.wav"), ("one", 1, "b/a.wav")], ["bad row", "unused file"])


ROW = {"audio": {"path": "a.wav", "array": [0.0], "start_time": 1}, "sentence": "007"}


@pytest.mark.parametrize("content", [[ROW], {"data": [ROW]}, {"utterance1": ROW}, f"{json.dumps(ROW)}\n\n"])
def test_the_forms_of_json(read, content):
    files = {"train.json": content, "a.wav": None, "settings.json": "{broken"}
    assert read(files, "text", "start", "split") == ([("007", 1, "train")], ["unused file"])


def test_a_folder_in_no_layout_is_described(read):
    with pytest.raises(UserError, match=r"It has day/a\.wav and 1 like it, day/a\.xml, day/b\.trs\.$"):
        read({"day/a.wav": None, "day/b.wav": None, "day/a.xml": "<Camera/>", "day/b.trs": "?"})


def test_atco2(read):
    texts = [
        "[#callsign]Swiss[/#callsign][#value]04R(zero four right)[/#value] [hes] [NE German]schönen_Tag[/NE]",
        "[NE] bonjour [/NE]",
    ]
    segments = (
        f"<segment><start>{n}</start><end>{n}.9</end><speaker>A</speaker><speaker_label>Tower</speaker_label><text>{t}</text></segment>"
        for n, t in enumerate(texts)
    )
    found = read(
        {"a.xml": f"<data>{''.join(segments)}</data>", "a.wav": None}, "text", "end", "speaker_label", "language"
    )
    assert found == ([("Swiss zero four right schönen Tag", 0.9, "Tower", "en")], [])


def test_chat(read):
    lines = [
        "@Languages:\teng, spa",
        "*MOT:\t&-um <I want> [/] I want ice+cream &=laughs\n\t(be)cause +... \x150_900\x15",
        "%com:\tno speech",
    ]
    lines += [
        "*CHI:\t[- spa] xxx más \x151000_1500\x15 leche ? \x151500_2000\x15",
        "*MOT:\tnot timed .",
        "*CHI:\t0 [=! cries] . \x153000_4000\x15",
    ]
    found = read({"a.cha": "\n".join(lines), "a.wav": None}, "text", "end", "speaker_label", "language")
    expected = [("um I want I want ice cream cause.", 0.9, "MOT", "eng"), ("más leche?", 2, "CHI", "spa")]
    assert found == (expected, ["no times"])
    assert read({"a.cha": "*MOT:\tlook .\n*CHI:\twhere ?"}, "text", "end") == ([("look. where?", 10)], [])


def eaf(*tiers, header=""):
    """Each tier has a name, a parent, its texts and any attributes. The nth text lasts from 2n to 2n + 1 seconds."""
    slots, body = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in range(8)), ""
    for name, parent, texts, *attributes in tiers:
        body += f'<TIER TIER_ID="{name}" {f'PARENT_REF="{parent}"' * bool(parent)} {"".join(attributes)}>'
        for n, text in ((n, text) for n, text in enumerate(texts) if text):
            kind = "REF_ANNOTATION" if parent else "ALIGNABLE_ANNOTATION"
            link = (
                f'ANNOTATION_REF="{parent}{n}"'
                if parent
                else f'TIME_SLOT_REF1="t{2 * n}" TIME_SLOT_REF2="t{2 * n + 1}"'
            )
            value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
            body += f'<ANNOTATION><{kind} ANNOTATION_ID="{name}{n}" {link}>{value}</{kind}></ANNOTATION>\n'
        body += "</TIER>"
    return f"<ANNOTATION_DOCUMENT><HEADER>{header}</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"


SAID, MEANT, NUMBERS = ["mbo té", "ee"], ["hello", "yes"], ["story.001", "story.002"]


@pytest.mark.parametrize(
    "tiers",
    [
        [("ft@A", "ref@A", MEANT), ("ref@A", "", NUMBERS), ("tx@A", "ref@A", SAID), ("mb@A", "tx@A", MEANT)],
        [("Transcription", "", SAID), ("Phrase Free Translation", "Transcription", MEANT)],
        [("Mboshi", "", SAID), ("English", "Mboshi", MEANT), ("Gestures", "", ["", "", "points"])],
        [("id", "", NUMBERS), ("English", "id", MEANT), ("A_phrase-txt-mdw", "id", SAID)],
        [("English", "", MEANT), ("transcription", "", SAID)],
    ],
)
def test_only_elans_speech_is_read(read, tiers):
    assert read({"a.eaf": eaf(*tiers), "a.wav": None}, "text", "start") == ([("mbo té", 0), ("ee", 2)], [])


def test_elan_tiers_that_cannot_be_told_apart_are_refused(read):
    assert read({"a.eaf": eaf(("Mboshi", "", SAID), ("French", "", MEANT)), "a.wav": None}) == (
        [],
        ["unreadable transcript", "unused file"],
    )


def test_elan_gives_speakers_and_its_linked_recording(read):
    header = '<MEDIA_DESCRIPTOR MIME_TYPE="audio/x-wav" RELATIVE_MEDIA_URL="../sound/day%201.wav" TIME_ORIGIN="500"/>'
    text = eaf(("one", "", SAID[:1], 'PARTICIPANT="Ida"'), ("tx@Bo", "", ["", "ee"]), header=header)
    found = read({"notes/a.eaf": text, "sound/day 1.wav": None}, "speaker", "start", "recording")
    assert found == ([("Ida", 0.5, "sound/day 1.wav"), ("Bo", 2.5, "sound/day 1.wav")], [])


def test_xml_cannot_bring_in_another_file(read, tmp_path):
    (tmp_path / ".secret").write_text("secret")
    text = f'<!DOCTYPE x [<!ENTITY s SYSTEM "{tmp_path / ".secret"}">]>{eaf(("tx", "", ["go &s;"]))}'
    assert read({"a.eaf": text, "a.wav": None}, "text")[0] == [("go",)]


SAMPLES = {
    ".eaf": eaf(("ref", "", NUMBERS), ("tx", "ref", SAID)),
    ".xml": "<data><segment><start>1</start><end>2</end><text>[NE]go[/NE] on(n)</text></segment></data>",
    ".cha": "@Begin\n@Languages:\teng\n*MOT:\t<go on> [/] go . \x151_900\x15\n%com:\tx\n@End\n",
}


@settings(max_examples=200)
@given(st.sampled_from([*SAMPLES]), st.floats(0, 1), st.integers(0, 30), st.text('<>"&/[]*\t\n\x15é0_ x', max_size=3))
def test_a_damaged_transcript_gives_rows_or_a_message(tmp_path_factory, suffix, place, length, inserted):
    cut = round(place * len(text := SAMPLES[suffix]))
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    path.write_text(text[:cut] + inserted + text[cut + length :], "utf-8")
    try:
        found = read_transcript(path)
    except UserError as error:
        assert str(error)
    else:
        assert found and all(one[1]["text"].strip() for one in found if type(one) is tuple)
