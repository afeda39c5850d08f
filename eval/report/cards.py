"""Model cards. Each is rendered from results.json or a manifest alone, so none can quote a recording."""

from pathlib import Path

from ...core.files import write_text
from ...pipeline.manifest import CARD_FILE, Manifest, is_ctc_export
from ..schema import Results
from .environment import TEMPLATES
from .summary import Summary


def write_model_card(folder: Path, results: Results, part: str = "") -> None:
    """Write the card of a run, or of the `part` of it that has this folder."""
    card = TEMPLATES.get_template("card.md")
    write_text(folder / CARD_FILE, card.render(results=results, summary=Summary(results), part=part))


def write_export_card(folder: Path, manifest: Manifest, library: str = "", usage: str = "") -> None:
    """Write the card of an export that has no scores. `library` and `usage` are those of another runtime."""
    about = {"is_ctc": is_ctc_export(folder), "usage": usage}
    about["library"] = library or ("onnx" if about["is_ctc"] else "ctranslate2")
    write_text(folder / CARD_FILE, TEMPLATES.get_template("export_card.md").render(manifest=manifest, **about))
