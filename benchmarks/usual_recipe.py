"""The usual Hugging Face recipe, as the baseline: Seq2SeqTrainer, peft, and features padded to 30 s.

It gets the same clips, labels, precision and threads as whisper-adapt. Its features are computed before
the clock starts, and it has no augmentation, no dropout and no validation.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

BATCH = 8


class StepClock(TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, *args, **kwargs):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


def collate(rows):
    labels = [torch.tensor(row["labels"]) for row in rows]
    return {
        "input_features": torch.stack([row["input_features"] for row in rows]),
        "labels": torch.nn.utils.rnn.pad_sequence(labels, batch_first=True, padding_value=-100),
    }


def train(whisper, rows, precision, batch=BATCH, **length):
    """The model under its adapter, and its clips a second. The first step warms up, and is not timed."""
    torch.manual_seed(0)
    model = get_peft_model(whisper, LoraConfig(r=32, lora_alpha=64, target_modules=["q_proj", "v_proj"]))
    clock = StepClock()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Seq2SeqTrainingArguments(
            scratch,
            per_device_train_batch_size=batch,
            learning_rate=1e-3,
            warmup_steps=0.1,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            use_cpu=not torch.cuda.is_available(),
            save_strategy="no",
            logging_steps=20,
            report_to=[],
            remove_unused_columns=False,
            label_names=["labels"],
            **length,
        )
        Seq2SeqTrainer(model, settings, data_collator=collate, train_dataset=rows, callbacks=[clock]).train()
    return model, batch * (len(clock.times) - 1) / (clock.times[-1] - clock.times[0])


def main():
    # Here, so that steps.py can import the rest on a machine that has no audio libraries.
    from whisper_adapt.convert.checkpoints import OFFLINE
    from whisper_adapt.core.hardware import peak_memory_mb
    from whisper_adapt.data_prep.capitals import lower_capitals
    from whisper_adapt.data_prep.readers import read_corpus
    from whisper_adapt.data_prep.splits import assign_splits

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", default="en")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--precision", choices=["fp32", "bf16", "fp16"], default="fp32")
    parser.add_argument("--steps", type=int, default=-1, help="stop after this many steps, for timing")
    parser.add_argument("--adapter", type=Path, help="where to save the adapter")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    clips = [c for c in lower_capitals(assign_splits(read_corpus(args.corpus).clips))[0] if c.split == "train"]
    if args.steps > 0:
        clips = clips[:: max(1, len(clips) // (args.steps * args.batch))][: args.steps * args.batch]
    processor = WhisperProcessor.from_pretrained(args.model, language=args.language, task="transcribe")
    rows = [
        {
            "input_features": processor(c.read(), sampling_rate=16000, return_tensors="pt").input_features[0],
            "labels": processor.tokenizer(" " + c.text).input_ids[1:],  # the model adds the start token
        }
        for c in clips
    ]
    whisper = WhisperForConditionalGeneration.from_pretrained(args.model, dtype=torch.float32, **OFFLINE)
    model, speed = train(whisper, rows, args.precision, args.batch, num_train_epochs=args.epochs, max_steps=args.steps)
    if args.adapter:
        model.save_pretrained(args.adapter)
    print(json.dumps({"clips_per_second": speed, "peak_memory_mb": peak_memory_mb()}))


if __name__ == "__main__":
    main()
