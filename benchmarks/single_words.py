"""Our recognizer beside stock faster-whisper on clips of a word or two, and on noise alone, with one export.

    python benchmarks/single_words.py RUN CORPUS [--tight] [--rows odd] [--noise FOLDER]

CORPUS is a corpus, or a folder of clips that are named NUMBER_WORD. Stock has its defaults, but never samples.
"""

import argparse
from pathlib import Path

import numpy as np
from support import wer

from whisper_adapt.core.audio import find_media, read_audio
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.augment.noise import Noise
from whisper_adapt.data_prep.layouts import NoCorpus
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.vad import find_speech

NOISE_CLIPS = 60


def read(corpus):
    try:
        return [(clip.read(), clip.text) for clip in read_corpus(corpus.absolute()).clips]
    except NoCorpus:
        return [(read_audio(file), file.stem.partition("_")[2]) for file in find_media(corpus)]


def tight(audio):
    """From the first speech that the VAD hears to the last."""
    speech = find_speech(audio)
    return audio[round(speech[0][0] * SAMPLE_RATE) : round(speech[-1][1] * SAMPLE_RATE)] if speech else audio


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--language", default="en")
    parser.add_argument("--tight", action="store_true", help="cut off all silence")
    parser.add_argument("--rows", choices=("all", "even", "odd"), default="all", help="counted from 0")
    parser.add_argument("--noise", type=Path, help=f"also count the words on {NOISE_CLIPS} stretches of 0.5 to 6 s")
    args = parser.parse_args()

    recognizer, clips = Recognizer(args.run), read(args.corpus)
    clips = clips if args.rows == "all" else clips[args.rows == "odd" :: 2]
    model = recognizer.whisper.backends.ctranslate2(many=True).model

    def both(audios):
        segments = (model.transcribe(audio, args.language, temperature=0)[0] for audio in audios)
        stock = ["".join(segment.text for segment in own) for own in segments]
        return stock, [transcript.text for transcript in recognizer.transcribe_all(audios, args.language)]

    audios, texts = [tight(audio) if args.tight else audio for audio, _ in clips], [text for _, text in clips]
    stock, ours = (wer(texts, heard, args.language) for heard in both(audios))
    seconds = np.mean([len(audio) for audio in audios]) / SAMPLE_RATE
    print(f"{len(audios)} clips of {seconds:.1f} s: WER {stock:.1f} in stock, and {ours:.1f} in ours")
    if args.noise:
        noise, rng = Noise.load(args.noise), np.random.default_rng(0)
        draws = (noise.draw(round(rng.uniform(0.5, 6) * SAMPLE_RATE), rng) for _ in range(NOISE_CLIPS))
        sounds = [draw * np.float32(10 ** (rng.uniform(-45, -15) / 20)) for draw in draws]
        stock, ours = (sum(len(text.split()) for text in heard) for heard in both(sounds))
        print(f"Words on noise alone: {stock} in stock, and {ours} in ours")


if __name__ == "__main__":
    main()
