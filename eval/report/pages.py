"""Reports and model cards. All are rendered from results.json or a manifest alone, so none can quote a recording."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from ...core.files import write_text
from ...core.tables import write_table
from ...pipeline.manifest import CARD_FILE, Manifest, is_ctc_export
from ..schema import Results
from .charts import loss_chart, noise_chart, rate_chart, validation_chart
from .comparison import Comparison
from .stage_tables import term_details
from .summary import Summary

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["markdown"] = lambda text: re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", text)


def write_report(path: Path, results: Results) -> None:
    summary = Summary(results)
    charts: dict[str, str] = {}
    if "validation" in results:
        charts |= {"loss": loss_chart(results["train"]["losses"]), "validation": validation_chart(summary)}
    if len(summary.distinct("condition")) > 1:
        charts["noise"] = noise_chart(summary)
    page = TEMPLATES.get_template("report.html")
    write_text(path, page.render(results=results, summary=summary, charts=charts, terms=term_details(results)))


def write_model_card(folder: Path, results: Results, part: str = "") -> None:
    """Write the card of a run, or of the `part` of it that has this folder."""
    card = TEMPLATES.get_template("card.md")
    write_text(folder / CARD_FILE, card.render(results=results, summary=Summary(results), part=part))


def write_export_card(folder: Path, manifest: Manifest, library: str = "", usage: str = "") -> None:
    """Write the card of an export that has no scores. `library` and `usage` are those of another runtime."""
    about = {"is_ctc": is_ctc_export(folder), "usage": usage}
    about["library"] = library or ("onnx" if about["is_ctc"] else "ctranslate2")
    write_text(folder / CARD_FILE, TEMPLATES.get_template("export_card.md").render(manifest=manifest, **about))


def write_comparison_files(folder: Path, results: Results) -> None:
    """A sweep's report.html, and its tables as Markdown and as CSV."""
    summary = Comparison(results)
    for name, template in (("report.html", "comparison.html"), ("tables.md", "comparison.md")):
        chart = rate_chart(summary) if name == "report.html" else None
        write_text(folder / name, TEMPLATES.get_template(template).render(summary=summary, chart=chart))
    tables = summary.by_model().items()
    rows = ({"Model": model, **dict(zip(t.header, row, strict=True))} for model, t in tables for row in t.rows)
    write_table(folder / "tables.csv", rows)
