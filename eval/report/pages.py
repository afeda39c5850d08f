"""Reports. All are rendered from results.json alone, so none can quote a recording."""

from pathlib import Path

from ...core.files import write_text
from ...core.tables import write_table
from ..schema import Results
from .charts import learning_curve, loss_chart, noise_chart, rate_chart, validation_chart
from .comparison import Comparison
from .environment import TEMPLATES
from .stage_tables import term_details
from .summary import Summary


def write_report(path: Path, results: Results) -> None:
    summary = Summary(results)
    charts: dict[str, str] = {}
    if "validation" in results:
        charts |= {"loss": loss_chart(results["train"]["losses"]), "validation": validation_chart(summary)}
    if len(summary.distinct("condition")) > 1:
        charts["noise"] = noise_chart(summary)
    page = TEMPLATES.get_template("report.html")
    write_text(path, page.render(results=results, summary=summary, charts=charts, terms=term_details(results)))


def write_comparison_files(folder: Path, results: Results) -> None:
    """A sweep's report.html, and its tables as Markdown and as CSV."""
    summary = Comparison(results)
    charts = {"the learning rate": rate_chart(summary), "the share of the training clips": learning_curve(summary)}
    for name, template in (("report.html", "comparison.html"), ("tables.md", "comparison.md")):
        write_text(folder / name, TEMPLATES.get_template(template).render(summary=summary, charts=charts))
    tables = summary.by_model().items()
    rows = ({"Model": model, **dict(zip(t.header, row, strict=True))} for model, t in tables for row in t.rows)
    write_table(folder / "tables.csv", rows)
