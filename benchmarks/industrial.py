"""A run of the industrial recipe beside the paper's method, on the run's test clips in noise.

    python benchmarks/industrial.py RUN [--snr -5]

The paper's method is DeepFilterNet, untuned Whisper in stock faster-whisper, and a corrector that is trained on
the 30 training sentences of each term and their twelve perturbations. It gets our language model, our quicker denoiser
and our way of asking, which evaluates the prompt once and always gives a term of the right language.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faster_whisper import WhisperModel
from perturbation import perturb
from support import held_out
from threadpoolctl import threadpool_limits

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.hardware import cores
from whisper_adapt.data_prep.augment.noise import Noise
from whisper_adapt.eval.decoding import mix_with_noise
from whisper_adapt.eval.terms import false_alarms, macro_scores
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.pipeline.correctors.language_model import LanguageModel
from whisper_adapt.pipeline.correctors.prompt import term_instruction
from whisper_adapt.pipeline.denoiser import Denoiser
from whisper_adapt.pipeline.matching import Matchers
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.vocabulary import names, read_terms
from whisper_adapt.train.correctors.base import Example
from whisper_adapt.train.correctors.gguf import Trainer, make_corrector
from whisper_adapt.train.correctors.selection import find_denoiser

TIMED = 30  # clips, one at a time
NO_LIMIT = 100  # decibels; DeepFilterNet's default


def train_papers_corrector(run, trainer, matchers, file):
    rng = random.Random(0)
    carriers = [clip for clip in held_out(run, "train") if clip.columns["scenario"] == "term"]
    sentences = {clip.text: matchers[clip.language].find(clip.text) for clip in carriers}
    examples = [Example(one, term) for text, term in sentences.items() if term for one in (text, *perturb(text, rng))]
    rng.shuffle(examples)
    make_corrector(trainer.base, term_instruction(names(trainer.terms)), examples, trainer.recipe.corrector, 0, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--snr", type=float, default=-5)
    parser.add_argument("--keep", type=Path, default=Path("runs/paper.gguf"), help="the paper's corrector, reused")
    args = parser.parse_args()

    recipe, clips = RunFolder(args.run).read_recipe(), held_out(args.run, "test")
    trainer, noise = Trainer(recipe, read_terms(recipe.vocabulary)), Noise.load(recipe.eval.noise)
    matchers = Matchers(trainer.terms)
    if not args.keep.exists():
        train_papers_corrector(args.run, trainer, matchers, args.keep)
    denoise = Denoiser(find_denoiser(recipe.changed("denoiser", enabled=True)), NO_LIMIT)
    chooser = LanguageModel(args.keep, term_instruction(names(trainer.terms)))
    untuned, ours = str(find_export(recipe.model, "int8")), Recognizer(args.run)
    jobs = [(mix_with_noise(clip, noise, args.snr), clip.language) for clip in clips]

    def decode(whisper, audio, language):
        segments, _ = whisper.transcribe(denoise(audio), language=language, temperature=0, without_timestamps=True)
        return "".join(segment.text for segment in segments)

    def pick(text, language):
        terms = names(matchers[language].terms)
        return max(zip(chooser.choose(text, terms), terms, strict=True))[1]

    def milliseconds(work):
        work(*jobs[-1])
        started, some = time.perf_counter(), jobs[:: max(1, len(jobs) // TIMED)]
        for job in some:
            work(*job)
        return 1000 * (time.perf_counter() - started) / len(some)

    with threadpool_limits(1, "blas"):
        layouts = [WhisperModel(untuned, cpu_threads=threads) for threads in {1, cores()}]
        theirs = min(milliseconds(lambda audio, code, w=w: pick(decode(w, audio, code), code)) for w in layouts)
        own = milliseconds(ours.transcribe)
        print(f"ms a clip: the paper's method {theirs:.0f}, ours {own:.0f}, {theirs / own:.1f}x", flush=True)
        whisper = WhisperModel(untuned, cpu_threads=1, num_workers=cores())
        with ThreadPoolExecutor(cores()) as pool:
            texts = list(pool.map(lambda job: decode(whisper, *job), jobs))

    for language in sorted({clip.language for clip in clips}):
        rows = [row for row, clip in enumerate(clips) if clip.language == language]
        said = [matchers[language].find(clips[row].text) for row in rows]
        systems = {
            "the paper's method": [pick(texts[row], language) for row in rows],
            "ours": [one.term for one in ours.transcribe_all([jobs[row][0] for row in rows], language)],
        }
        for name, answers in systems.items():
            wrong, alarms = (
                sum(bool(t) and t != a for t, a in zip(said, answers, strict=True)),
                false_alarms(said, answers),
            )
            print(
                f"{language}, {name}: F1 {100 * macro_scores(said, answers)['f1']:.1f}, {wrong} of "
                f"{len(said) - alarms['of']} terms missed, {alarms['count']} of {alarms['of']} false alarms"
            )


if __name__ == "__main__":
    main()
