"""The types of results.json, which docs/evaluation.md describes. The file holds no transcript and no name."""

from typing import Any, Final, Literal, NotRequired, TypedDict

from ..pipeline.manifest import ExportCheck

FORMAT = 1
BASE: Final = "base"  # the roles of the two models that a run scores
TUNED: Final = "tuned"
PREVIOUS: Final = "previous"  # the tuned model of the round before
CLEAN = "clean"  # the condition without added noise

Metric = Literal["wer", "cer"]
Interval = tuple[float, float]
Record = dict[str, Any]  # a row of one of the tables, such as `scores`


class Difference(TypedDict, total=False):
    """The second system's error rate minus the first's, and whether that is significant."""

    difference: float
    interval: Interval | None
    verdict: Literal["better", "worse", "unclear"]


class Contrast(Difference):
    """The error rates of systems on the same clips; for several, also the difference between the last two."""

    clips: int
    normalizer: str
    metric: Metric
    systems: dict[str, Record]


class TrainingSummary(TypedDict):
    seconds: float
    clips_per_second: float
    peak_memory_mb: float
    device: str
    precision: str
    threads: int
    processes: int
    method: str
    clips: int
    audio_seconds: float
    replayed_clips: int
    model_labelled_clips: int
    languages: list[str]
    stand_ins: dict[str, str]
    restyled_clips: NotRequired[int]  # whose capitals or punctuation the base model supplied
    lr: NotRequired[float | None]  # the mean of several folds has neither a rate nor losses
    summed_lr: NotRequired[float]  # the learning rates of all steps: how far training could move the weights
    losses: NotRequired[list[float]]


class ValidationSummary(TypedDict, total=False):
    epochs: list[float]  # the error rates of greedy decoding, which chose the epoch
    ordinary_epochs: list[float]  # the same on synthetic ordinary speech; empty without replay
    codebook_use: list[float]  # in pretraining, where `epochs` are losses
    best_epoch: int
    metric: str
    yardstick: str  # the validation set's fingerprint
    rate: float  # of the tuned export, as it is served
    base: float
    beats_base: bool


class Results(TypedDict, total=False):
    """Each stage of a command fills in its own sections."""

    format: int
    synthetic: bool
    headline: Record
    corpus: Record
    scores: list[Record]
    comparisons: list[Record]
    breakdowns: list[Record]
    faults: list[Record]
    terms: list[Record]
    commands: list[Record]
    tones: list[Record]
    meaning: list[Record]
    # From decoding a corpus:
    base_model: str
    baseline: Record  # what was scored as the base model, where that is another
    family: Literal["whisper", "ctc"]  # of the last model; the first release wrote none
    data: dict[str, float]
    split: str | None
    left_out: int
    decoding: Record
    export: ExportCheck | None
    shared_speakers: int
    causes: list[Record]
    retain: list[Record]
    stock: list[Record]
    served: dict[str, str]
    stage_seconds: list[Record]
    # From training:
    train: TrainingSummary
    validation: ValidationSummary
    distill: Record
    lineage: list[Record]
    rounds: list[Record]
    crossval: Record
    # From comparing runs:
    runs: list[Record]
    best: str | None
    lead: Record | None
