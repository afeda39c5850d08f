"""Whether tuning broke Whisper: long audio in stock faster-whisper at its defaults, and words on noise with no VAD.

    python benchmarks/robustness.py RUN NOISE_FOLDER [--split test]

Times are compared with the edges of the clips, and with those of their speech as the VAD finds it.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from support import held_out, join, wer

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.audio import find_media, read_audio
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.eval.stock import transcribe_stock
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.vad import find_speech

CLIPS_A_FILE = 30
NOISE_SECONDS = (3, 5, 10, 40)  # stretches from each recording


def time_errors(segments, spans, audio):
    """For each segment's start and end: seconds from the nearest clip's edge, and from that of its speech."""
    edges = {"start": [], "end": []}
    for start, end in spans:
        speech = find_speech(audio[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)]) or [(0, end - start)]
        edges["start"].append((start, start + speech[0][0]))
        edges["end"].append((end, start + speech[-1][1]))
    distances = (abs(np.array(edges[side]) - getattr(s, side)).min(axis=0) for s in segments for side in edges)
    return list(distances)


def stock(recognizer, audios, language):
    backend = recognizer.whisper.backends.ctranslate2(many=True)
    with ThreadPoolExecutor(backend.replicas) as pool:
        return list(pool.map(lambda audio: list(backend.model.transcribe(audio, language)[0]), audios))


def long_audio(run, clips):
    recognizer, language = Recognizer(run.model), clips[0].language
    groups = [clips[first : first + CLIPS_A_FILE] for first in range(0, len(clips), CLIPS_A_FILE)]
    files = [join(group, seed) for seed, group in enumerate(groups)]
    references = [" ".join(clip.text for clip in group) for group in groups]

    texts, audios = [clip.text for clip in clips], [audio for audio, _ in files]
    ours = [transcript.text for transcript in recognizer.transcribe_all([clip.read for clip in clips], language)]
    for name, apart, joined in (
        ("stock", transcribe_stock(run.model, clips), stock(recognizer, audios, language)),
        ("ours", ours, [transcript.segments for transcript in recognizer.transcribe_all(audios, language)]),
    ):
        heard = [" ".join(segment.text for segment in segments) for segments in joined]
        errors = [
            e for found, (audio, spans) in zip(joined, files, strict=True) for e in time_errors(found, spans, audio)
        ]
        edge, speech = np.median(errors, axis=0)
        print(f"{name}: WER {wer(texts, apart, language):.1f} apart, {wer(references, heard, language):.1f} joined")
        print(f"  median time error: {edge:.2f} s from the clip's edge, {speech:.2f} s from its speech", flush=True)


def noise(run, folder, language):
    starts, recordings = SAMPLE_RATE * np.cumsum([0, *NOISE_SECONDS]), map(read_audio, find_media(folder))
    stretches = [audio[a:b] for audio in recordings for a, b in pairwise(starts) if len(audio) > a + SAMPLE_RATE]
    print(f"{sum(map(len, stretches)) / SAMPLE_RATE:.0f} s of noise")
    for name, model in (("base", find_export(run.read_recipe().model, "int8")), ("tuned", run.model)):
        bare = Recognizer(model, vad=False)
        counts = {
            "stock": [" ".join(s.text for s in found) for found in stock(bare, stretches, language)],
            "ours": [transcript.text for transcript in bare.transcribe_all(stretches, language)],
        }
        for decoder, found in counts.items():
            words = [sum(any(map(str.isalnum, word)) for word in text.split()) for text in found]
            print(f"{name}, {decoder}: {sum(words)} words on {len(words)} stretches of noise {words}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()

    run, clips = RunFolder(args.run), held_out(args.run, args.split)
    long_audio(run, clips)
    noise(run, args.noise, clips[0].language)


if __name__ == "__main__":
    main()
