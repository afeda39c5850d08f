"""How an export decodes by default, chosen by trying it on validation clips."""

from dataclasses import replace
from pathlib import Path

from ..core.progress import note
from ..eval.validation import ValidationSet
from ..pipeline.manifest import Manifest
from ..pipeline.recognizer import BEAM_SIZE

WINDOW_CLIPS = 48  # 30 s windows are slow
# Fitted windows are given up where they are surely worse by the first of these, or seem worse by the second.
TOLERATED, GROSS = 0.01, 0.05


def choose_decoding(folder: Path, manifest: Manifest, yardstick: ValidationSet) -> Manifest:
    """The facts with fitted windows only if the training was enough for them, and a prompt only if it surely helps."""

    def heard(name: str, tried: Manifest, measure: ValidationSet) -> list[str]:
        tried.write(folder)
        return measure.hear(name, folder, BEAM_SIZE)

    if short := [clip for clip in yardstick.clips if clip.seconds <= manifest.fitted_seconds][:WINDOW_CLIPS]:
        some, padded = replace(yardstick, clips=short), replace(manifest, fitted_seconds=0.0)
        found = some.contrast(heard("30 s windows", padded, some), heard("fitted windows", manifest, some))
        if found["difference"] > (TOLERATED if found["verdict"] == "worse" else GROSS):
            note(
                f"Fitted windows cost this model {100 * found['difference']:.0f} points on validation, so it will be "
                "served in 30 s windows, which are slower. More training, or a higher train.lr, would teach it them."
            )
            manifest = padded
    if manifest.vocabulary:
        plain, prompted = replace(manifest, prompted=False), replace(manifest, prompted=True)
        found = yardstick.contrast(heard("no prompt", plain, yardstick), heard("prompted", prompted, yardstick))
        manifest = prompted if found["verdict"] == "better" else plain
    return manifest
