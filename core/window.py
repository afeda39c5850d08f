"""The dimensions of Whisper's input window and of its decoder."""

import math

WINDOW_SECONDS = 30
SAMPLE_RATE = 16_000  # Hz
FFT, HOP = 400, 160  # samples in a frame's window, and between frames
FRAME_RATE = SAMPLE_RATE // HOP  # frames a second
FULL_FRAMES = WINDOW_SECONDS * FRAME_RATE
# Few shapes keep kernels and memory blocks reusable. No multiple gives 80 or 128 encoder positions,
# which CTranslate2 would take for mel features.
FRAME_STEP = 50
MARGIN_FRAMES = 20  # padding that tells the model where the audio ends

MAX_TOKENS = 448  # the decoder's positions
PRINTABLE_TOKENS = MAX_TOKENS // 2  # what CTranslate2 generates in one window
FRAMING_TOKENS = 5  # around a transcript, at most: start, language, task and two timestamps
MAX_LABEL_TOKENS = MAX_TOKENS - FRAMING_TOKENS


def fitted_frames(frames: int) -> int:
    """Return the length of a fitted window: the audio's frames and a margin, rounded up to a FRAME_STEP."""
    return min(FULL_FRAMES, FRAME_STEP * math.ceil((frames + MARGIN_FRAMES) / FRAME_STEP))
