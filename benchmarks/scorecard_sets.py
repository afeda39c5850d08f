"""The scorecard's speech: what each model trains on, and the sets on which all of them are scored.

Every set has a validation and a test form that share no clip. A corpus with splits gives its training split for
validation, as no model here trains on it. Any other gives its even rows for validation, and its odd rows for test.
"""

import random
import re
from dataclasses import replace

import numpy as np
import yaml

from whisper_adapt.core.audio import audio_seconds, find_media
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.data_prep.layouts.transcripts import read_transcript
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.vad import find_speech

ORDERS = 800  # sentences that are drawn from the coffee grammar
CHAPTER_SECONDS = 180  # from the start of each audiobook chapter
SINGLE_WORDS, NOISE_CLIPS = 60, 30
NOISE_WITH_VOICES = "coffee-shop"


def training_settings(row, data, scratch):
    """The settings that name a row's data. All else is left at its default."""
    if row == "coffee-orders":
        (scratch / "orders.txt").write_text("\n".join(draw_orders(data / row / "grammar.yaml")), "utf-8")
        return [f"synth.sentences={scratch / 'orders.txt'}", "data.language=en"]
    return [f"data.path={data / row}", "data.stand_in=auto" if row == "mboshi" else "data.language=en"]


def draw_orders(grammar):
    """Sentences from a Picovoice Rhino grammar, in which [a, b] is a choice and $type:name is a slot."""
    context, rng = yaml.safe_load(grammar.read_text("utf-8"))["context"], random.Random(0)
    (expressions,) = context["expressions"].values()
    orders = set()
    while len(orders) < ORDERS:
        text = re.sub(r"\[(.*?)\]", lambda choice: rng.choice(choice[1].split(", ")), rng.choice(expressions))
        text = re.sub(r"\$(\w+):\w+", lambda slot: rng.choice(context["slots"][slot[1]]), text)
        text = re.sub(r"\ban? (?=(\w))", lambda article: "an " if article[1].lower() in "aeiou" else "a ", text)
        orders.add(f"{text[0].upper()}{text[1:]}.")
    return sorted(orders)


def form_of(corpus, form, language=""):
    """A corpus's clips for validation or for test."""
    clips = [replace(clip, language=language or clip.language) for clip in read_corpus(corpus).clips]
    if any(clip.split == "train" for clip in clips):
        return [clip for clip in clips if (clip.split == "test") == (form == "test")]
    return clips[form == "test" :: 2]


def common_sets(data, form):
    """The sets on which every model is scored, by their name in the table."""
    words = form_of(data / "wake-words", form)
    return {
        "general-en": form_of(data / "general-en", form),
        "audiobooks-en": [chapter_start(chapter) for chapter in form_of(data / "audiobooks-en", form)],
        "German": form_of(data / "common-voice/de", form, "de"),
        "Italian": form_of(data / "common-voice/it", form, "it"),
        "apollo11": form_of(data / "apollo11", form),
        "single words": [cut_tight(clip) for clip in words[:: len(words) // SINGLE_WORDS]],
        "noise alone": noise_clips(data / "noise" / ("test" if form == "test" else "train")),
    }


def utterances_of(chapter):
    times = chapter.audio.parents[1] / "times" / chapter.audio.with_suffix(".srt").name
    return [row for _, row in read_transcript(times)]


def chapter_start(chapter):
    """The utterances that end within the first minutes, as one long clip."""
    cues = [row for row in utterances_of(chapter) if float(row["end"]) <= CHAPTER_SECONDS]
    return replace(chapter, end=float(cues[-1]["end"]), text=" ".join(cue["text"] for cue in cues))


def cut_tight(clip):
    """From the first speech that the VAD finds to the last."""
    speech = find_speech(clip.read())
    return clip.part(clip.start + speech[0][0], clip.start + speech[-1][1]) if speech else clip


def noise_clips(folder):
    """Stretches of 0.5 to 6 s, at the level at which they were recorded."""
    files, rng, clips = (
        [file for file in find_media(folder) if file.stem != NOISE_WITH_VOICES],
        np.random.default_rng(0),
        [],
    )
    for number in range(NOISE_CLIPS):
        file, seconds = files[number % len(files)], rng.uniform(0.5, 6)
        start = rng.uniform(0, audio_seconds(file) - seconds)
        clips.append(Clip(file, "", start, start + seconds, language="en"))
    return clips
