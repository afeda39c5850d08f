"""Stock faster-whisper, as the baseline. As a command, it prints the files' texts, and imports nothing of ours.

python benchmarks/stock.py EXPORT LANGUAGE BEAM_SIZE WORKERS THREADS BATCH FILE...
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio

SAMPLE_RATE = 16_000


class Stock:
    def __init__(self, folder, language, beam_size):
        self.folder, self.options = folder, {"language": language, "beam_size": beam_size, "temperature": 0}
        self.model = cache(self._load)

    def _load(self, workers, threads):
        return WhisperModel(str(self.folder), cpu_threads=threads, num_workers=workers)

    def warm_up(self, *layout):
        list(self.model(*layout).transcribe(np.zeros(SAMPLE_RATE, np.float32), **self.options, max_new_tokens=2)[0])

    def clips(self, files, workers, threads, batch):
        """Without a batch, each file in a call of its own; with one, as the batched pipeline's clips."""
        model = self.model(workers, threads)

        def alone(file):
            return ["".join(s.text for s in model.transcribe(file, **self.options, without_timestamps=True)[0])]

        def together(group):
            audios = [decode_audio(file) for file in group]
            ends = np.cumsum([len(audio) for audio in audios]) / SAMPLE_RATE
            spans = [{"start": start, "end": end} for start, end in zip([0, *ends], ends, strict=False)]
            pipeline, texts = BatchedInferencePipeline(model), [""] * len(group)
            for s in pipeline.transcribe(
                np.concatenate(audios), **self.options, clip_timestamps=spans, batch_size=batch
            )[0]:
                texts[np.searchsorted(ends, s.start + 0.01)] += s.text
            return texts

        groups = [files[first : first + batch] for first in range(0, len(files), batch)] if batch else files
        with ThreadPoolExecutor(workers) as pool:
            return [text for texts in pool.map(together if batch else alone, groups) for text in texts]

    def long(self, file, workers, threads, batch):
        pipeline = BatchedInferencePipeline(self.model(workers, threads))
        return ["".join(segment.text for segment in pipeline.transcribe(file, **self.options, batch_size=batch)[0])]


if __name__ == "__main__":
    folder, language, beam_size, *rest = sys.argv[1:]
    print(json.dumps(Stock(folder, language, int(beam_size)).clips(rest[3:], *map(int, rest[:3]))))
