"""report.html and the model card. Both are made from results.json alone, so they can quote nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from ..core.files import write_text
from .charts import loss_chart, noise_chart, validation_chart
from .scoring import Record
from .summary import Summary

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write_report(path: Path, results: Record) -> None:
    summary = Summary(results)
    charts: dict[str, str] = {}
    if "train" in results:
        charts |= {"loss": loss_chart(results["train"]["losses"]), "validation": validation_chart(summary)}
    if len(summary.distinct("condition")) > 1:
        charts["noise"] = noise_chart(summary)
    write_text(path, TEMPLATES.get_template("report.html").render(results=results, summary=summary, charts=charts))


def write_model_card(path: Path, results: Record) -> None:
    write_text(path, TEMPLATES.get_template("card.md").render(results=results, summary=Summary(results)))
