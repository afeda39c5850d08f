"""What our own attention is worth: the time of a step with torch's fused kernel, over its time with ours.

    python benchmarks/autograd.py --model tiny --precision bf16

The variants take turns on every step, so that a machine's changing speed affects them alike.
"""

import argparse
import time
from contextlib import nullcontext
from unittest.mock import patch

from steps import DEVICE, SIZES, prepare
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from whisper_adapt.core.runtime import tune_torch
from whisper_adapt.train.seq2seq.attention import ATTENTION

VARIANTS = {
    "ours": nullcontext(),
    "torch's fused attention": patch.dict(AttentionInterface._global_mapping, {ATTENTION: sdpa_attention_forward}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=SIZES, default="tiny")
    parser.add_argument("--precision", choices=["bf16", "fp32"], default="bf16")
    parser.add_argument("--steps", type=int, default=40)
    args = parser.parse_args()
    tune_torch()
    stepper, epochs = prepare(args.model, 4, 8, args.steps, args.precision)
    for epoch in epochs:  # the first warms up
        seconds = dict.fromkeys(VARIANTS, 0.0)
        for step in epoch:
            batches = [draft.on(DEVICE) for draft in step]
            for name, variant in VARIANTS.items():
                with variant:
                    started = time.perf_counter()
                    stepper.step(batches, 1e-4).item()
                    seconds[name] += time.perf_counter() - started
    for name, own in seconds.items():
        print(f"{own / seconds['ours']:.2f}  {name}")


if __name__ == "__main__":
    main()
