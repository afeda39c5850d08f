"""Every recipe key, with its type and default."""

import json
import re
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..normalizers import ALL_LANGUAGES, NormalizerName, Rules


def _listed(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _by_language(value: object) -> object:
    return value if isinstance(value, dict) else {ALL_LANGUAGES: value}


def _typed(value: Any) -> Any:
    """Text as the YAML scalar that it spells, for values whose type only another library knows."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    scalar = isinstance(value, str) and re.fullmatch(r"true|false|null|-?\d+(\.\d+)?(e[-+]?\d+)?", value.lower())
    return json.loads(scalar[0]) if scalar else value


def _forbid(condition: object, message: str) -> None:
    if condition:
        raise ValueError(message)


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    _forbid(bounds[0] > bounds[1], "the lower bound comes first")
    return bounds


type List[T] = Annotated[tuple[T, ...], BeforeValidator(_listed)]  # one value stands for a list of one
type Range[T] = Annotated[tuple[T, T], BeforeValidator(_listed), AfterValidator(_rising)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Paths = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Quantization = Literal["int8", "float16", "bfloat16", "float32"]
Layer = Literal["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


# The keys that name speech.
CORPORA = ("data.path", "train.replay", "eval.retain", "distill.audio", "pretrain.audio", "draft.audio")
MODELS = ("model", "data.aligner", "distill.teacher", "eval.baseline")  # the keys that name a recognizer
SYNTHETIC = "synthetic"  # in train.replay, it stands for the ordinary speech that we synthesize


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Data(Section):
    path: Paths = ()
    weights: List[Annotated[float, Field(ge=0, le=100)]] = ()
    columns: dict[
        Literal["audio", "text", "speaker", "language", "recording", "split", "start", "end", "channel"], str
    ] = {}
    language: List[str] = ()
    stand_in: Annotated[dict[str, str], BeforeValidator(_by_language)] = {}
    aligner: str | None = None
    speaker_labels: List[str] | None = None
    annotations: Literal["drop", "keep"] = "drop"
    exclude_speakers: List[str] = ()
    skip_broken: bool = False
    share: Annotated[float, Field(gt=0, le=1)] = 1
    stratify: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    validation: Annotated[float, Field(gt=0, lt=0.5)] = 0.1
    test: Annotated[float, Field(gt=0, lt=0.5)] = 0.1

    @model_validator(mode="after")
    def _a_weight_a_path(self) -> Self:
        if self.weights and (len(self.weights) != len(self.path) or len(self.path) < 2):
            raise ValueError("weights needs one number for each of several paths")
        return self


def _voices(engine: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{engine}:{name}" for name in " ".join(names).split())


class Voices(Section):
    train: List[str] = (
        *_voices("piper", "en_US-john-medium en_US-ljspeech-medium en_US-kristin-medium"),
        *_voices(
            "espeak",
            "m1 m2 m3 m5 m7 m8 f1 f2 f3 klatt klatt3 adam Andy Annie benjamin david edward Gene iven Lee linda",
            "max Michael paul rob steph",
        ),
        *_voices(
            "kokoro",
            "af_alloy af_aoede af_bella af_heart af_jessica af_kore af_nova af_river af_sky am_adam am_echo am_eric",
            "am_fenrir am_michael am_onyx am_puck am_santa bf_alice bf_emma bf_lily bm_daniel bm_fable bm_george",
            "em_santa ff_siwis hf_alpha hm_omega hm_psi if_sara im_nicola jf_alpha jf_gongitsune jm_kumo pm_alex",
            "zf_xiaobei zf_xiaoxiao zm_yunjian zm_yunxi zm_yunyang",
        ),
    )
    validation: List[str] = (
        "piper:en_US-norman-medium",
        *_voices("espeak", "m6 f5 Denis quincy"),
        *_voices("kokoro", "af_sarah am_liam bf_isabella bm_lewis ef_dora em_alex pf_dora pm_santa"),
    )
    test: List[str] = ("piper:en_GB-cori-high", *_voices("espeak", "m4 f4 Alex belinda boris norbert travis"))


class Sizes(Section):
    train: Count = 600
    validation: Count = 60
    test: Count = 120


class TermSentences(Section):
    train: Annotated[int, Field(ge=0, le=1000)] = 30
    validation: Annotated[int, Field(ge=0, le=1000)] = 4
    test: Annotated[int, Field(ge=0, le=1000)] = 4


class Synth(Section):
    phrases: Path | None = None
    sentences: Path | None = None
    carriers: Path | None = None
    sentences_a_term: TermSentences = TermSentences()
    without_term: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    rooms: Share = 0.7
    rate: Range[Annotated[float, Field(ge=0.5, le=2.5)]] = (0.9, 1.3)
    clips: Sizes = Sizes()
    sentences_a_clip: Annotated[int, Field(ge=1, le=200)] = 1
    voices: Voices = Voices()
    voice_folder: Path | None = None
    kokoro: Share = 0.3
    seed: Annotated[int, Field(ge=0)] = 0


class Lora(Section):
    rank: Count = 16
    alpha: Positive = 64
    layers: Annotated[List[Layer], Field(min_length=1)] = ("q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2")
    options: Annotated[dict[str, Any], BeforeValidator(_typed)] = {}


class Ctc(Section):
    enabled: bool = False  # for Whisper. The other models have only a CTC head
    layers: Count | None = None
    pitch: Annotated[float, Field(ge=0, le=100)] = 0


class Pretrain(Section):
    audio: Paths = ()


class Train(Section):
    method: Literal["lora", "full"] = "lora"
    parts: Literal["both", "encoder", "decoder"] = "both"
    frozen_encoder: Annotated[float, Field(ge=0, lt=1)] = 0
    encoder_kept: Share = 1
    decoder_layers: Count | None = None
    base_bits: Annotated[Literal[4, 8] | None, BeforeValidator(_typed)] = None
    start_from: Path | None = None
    replay: Paths = (SYNTHETIC,)
    replay_share: Annotated[float, Field(gt=0, le=10)] = 0.3
    style: Literal["auto", "corpus"] = "auto"
    epochs: Count = 3
    lr: Positive | None = None
    batch_size: Count | None = None
    accumulation: Count = 1
    schedule: Literal["adaptive", "cosine", "linear"] | None = None
    warmup: Share = 0.1
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    gradient_checkpointing: bool | None = None
    validation_clips: Count = 200
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    trackers: List[str] = ()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="before")
    @classmethod
    def _whole_if_cut(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"method": "full"} | given if given.get("decoder_layers") else given

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if self.decoder_layers and self.method != "full":
            raise ValueError("decoder_layers needs method=full, as no adapter can describe a smaller model")
        if self.frozen_encoder and self.parts == "encoder":
            raise ValueError("with parts=encoder, a frozen_encoder would leave nothing to train")
        if self.base_bits and self.method == "full":
            raise ValueError("base_bits needs method=lora, as quantized weights cannot be trained")
        return self


class Windows(Section):
    """Shares of each epoch's clips. The rest get fitted windows."""

    sketched: Share = 0.5
    packed: Share = 0.12
    padded: Share = 0.003
    no_speech: Share = 0.03
    prompted: Share = 0.15
    trimmed: Share = 0.8

    @model_validator(mode="after")
    def _within_one_epoch(self) -> Self:
        if round(self.sketched + self.packed + self.padded, 6) > 1:
            raise ValueError("sketched, packed and padded add up to more than 1")
        return self


class Chances(Section):
    noise: Share = 0.3
    speed: Share = 0.5
    pitch: Share = 0.05
    gain: Share = 0.5
    radio: Share = 0.05
    reverb: Share = 0.1
    spec_augment: Share = 0.5


class Augment(Section):
    enabled: bool = True
    chance: Chances = Chances()
    noise: Path | None = None
    snr: Range[float] = (10, 30)
    speed: Range[Annotated[float, Field(ge=0.5, le=2)]] = (0.9, 1.1)
    pitch: Range[Annotated[float, Field(ge=-12, le=12)]] = (-2, 2)
    gain: Range[float] = (-10, 6)


class Export(Section):
    quantization: Quantization = "int8"


class CorrectorSettings(Section):
    mode: Literal["none", "term", "command", "transcript", "ngram"] = "none"
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    quantization: Literal["Q4_K_M", "Q8_0"] = "Q4_K_M"
    base_bits: Annotated[Literal[4, 8] | None, BeforeValidator(_typed)] = None
    examples: Count = 4000
    lr: Positive = 5e-4
    false_alarms: Share = 0.03
    text: Path | None = None
    ngrams: Path | None = None

    @property
    def names_terms(self) -> bool:
        """Whether a clip is right or wrong by its terms alone."""
        return self.mode in ("term", "command")

    @model_validator(mode="after")
    def _one_source_of_ngrams(self) -> Self:
        if self.text and self.ngrams:
            raise ValueError("give text to build a model from, or ngrams that are already built, but not both")
        _forbid((self.text or self.ngrams) and self.mode in ("term", "transcript"), "text and ngrams need mode=ngram")
        _forbid(self.ngrams and self.mode == "command", "ngrams need mode=ngram")
        _forbid(self.model == "none" and self.mode == "transcript", "mode=transcript needs a model")
        return self


class Distill(Section):
    teacher: str | None = None
    audio: Paths = ()
    confidence: Share = 0.5
    agreement: Share = 0.7

    @model_validator(mode="after")
    def _a_teacher_with_audio(self) -> Self:
        _forbid(bool(self.teacher) != bool(self.audio), "teacher and audio go together")
        return self


class Draft(Section):
    audio: Paths = ()
    minutes: Annotated[float, Field(gt=0, le=300)] = 60


class DenoiserSettings(Section):
    enabled: bool = False
    model: Path | None = None
    limit: Annotated[float, Field(gt=0, le=100)] = 12


class Eval(Section):
    normalizer: NormalizerName = "multilingual"
    split: Literal["test", "validation"] = "test"
    beam_size: Count = 5
    noise: Path | None = None
    snr: List[Annotated[float, Field(ge=-40, le=100)]] = ()
    by: List[str] = ()
    retain: Paths = ()
    stock: bool = False
    baseline: str | None = None


class Sweep(Section):
    stop_ratio: Annotated[float, Field(ge=1)] | None = None


class Crossval(Section):
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    by: str | None = None
    group: Literal["recording", "speaker"] = "recording"
    lr: List[Positive] = ()
    fold: Count | None = None

    @model_validator(mode="after")
    def _within_the_folds(self) -> Self:
        _forbid(self.lr and len(self.lr) != self.folds, f"lr needs one rate for each of the {self.folds} folds")
        _forbid(self.fold and self.fold > self.folds, f"there are only {self.folds} folds")
        return self


class Normalize(Section):
    compounds: List[str] = ()
    fillers: Annotated[dict[str, List[str]], BeforeValidator(_by_language)] = {}
    replacements: dict[str, str] = {}

    def rules(self) -> Rules:
        return Rules(self.compounds, self.fillers, self.replacements)


class Recipe(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$")] = "default"
    model: str = "auto"
    out: Path | None = None
    vocabulary: Path | None = None
    data: Data = Data()
    synth: Synth = Synth()
    lora: Lora = Lora()
    ctc: Ctc = Ctc()
    train: Train = Train()
    windows: Windows = Windows()
    augment: Augment = Augment()
    export: Export = Export()
    corrector: CorrectorSettings = CorrectorSettings()
    denoiser: DenoiserSettings = DenoiserSettings()
    pretrain: Pretrain = Pretrain()
    distill: Distill = Distill()
    draft: Draft = Draft()
    eval: Eval = Eval()
    normalize: Normalize = Normalize()
    sweep: Sweep = Sweep()
    crossval: Crossval = Crossval()

    @property
    def has_text(self) -> bool:
        """Whether a corpus can be synthesized."""
        return bool(self.synth.phrases or self.synth.sentences or self.vocabulary)

    def corpora(self) -> list[tuple[str, str]]:
        """Each path to speech, with its key."""
        return [(key, path) for key in CORPORA for path in attrgetter(key)(self) if path != SYNTHETIC]

    def changed(self, section: str, **values: object) -> Self:
        """A copy with other values in one section."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
