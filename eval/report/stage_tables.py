"""Tables for a pipeline that names terms, fills slots, or has a corrector or a denoiser."""

from collections import Counter
from collections.abc import Iterator

from ..results import select
from ..schema import BASE, Record, Results
from ..scoring import name_in
from ..terms import MEASURES
from .tables import Table, percent, with_interval

MATRIX_TERMS, LISTED_CONFUSIONS = 25, 25  # with more terms, confusions are listed instead
NO_TERM = "(none)"


def stage_overview(results: Results) -> Iterator[tuple[str, Table]]:
    """Each table with its title."""
    if "served" not in results:
        return
    terms, headline = results["terms"], results["headline"]
    for language in _languages(results):
        own = select(terms, language=language)
        cells = [f"{with_interval(r['f1'], r['f1_interval'])}; {_alarms(r)}" for r in own]
        title = f"Terms in {language}: F1 % (95% interval); sentences without a term that were given one"
        yield title, _by_condition(results, own, cells)
    scores = select(results["scores"], language="all", normalizer=headline["normalizer"])
    if rewriting := [record for record in scores if not terms or record["corrector"] == "none"]:
        cells = [percent(record[headline["metric"]]) for record in rewriting]
        yield f"{headline['metric'].upper()} % with each stage", _by_condition(results, rewriting, cells)
    if times := results["stage_seconds"]:
        stages = [name for name in times[0] if name not in ("model", "clips")]
        rows = [[record["model"], *(f"{1000 * record[stage]:.0f}" for stage in stages)] for record in times]
        yield "Milliseconds a clip, one at a time, in the loudest condition", Table(["Model", *stages], rows)


def command_tables(results: Results) -> Iterator[tuple[str, Table]]:
    if not (records := results.get("commands")):
        return
    cells = [f"{with_interval(r['rate'], r['interval'])}; {_alarms(r)}" for r in records]
    title = "Commands with every slot right, % (95% interval); other sentences that filled a slot"
    yield title, _by_condition(results, records, cells)
    name = name_in(results.get("served") or records[-1])
    own = [record for record in records if name_in(record) == name]
    columns = zip(*(record["by_slot"] for record in own), strict=True)
    rows = [[cells[0]["slot"], *(percent(cell["rate"]) for cell in cells)] for cells in columns]
    yield f"Slots that {name} got right, %", Table(["Slot", *(record["condition"] for record in own)], rows)


def term_details(results: Results) -> Iterator[tuple[str, list[Table]]]:
    """For each language and condition: the measures by term, and what the served system took each term for."""
    for served in select(results.get("terms", []), **results.get("served", {})):
        if served["language"] in _languages(results):
            where = {key: served[key] for key in ("language", "condition")}
            alike = select(results["terms"], denoiser="none", **where)
            shown = [record for record in alike if record["model"] == BASE and record["corrector"] != "fuzzy"]
            shown += [served] if served not in shown else []
            yield f"Terms in {served['language']}, {served['condition']}", [_by_term(shown), _confusions(served)]


def _languages(results: Results) -> list[str]:
    return sorted({record["language"] for record in results["terms"] if record["f1"] is not None} - {"all"})


def _alarms(record: Record) -> str:
    return f"{record['false_alarms']['count']} of {record['false_alarms']['of']}"


def _by_condition(results: Results, records: list[Record], cells: list[str]) -> Table:
    rows: dict[str, list[str]] = {}
    for record, cell in zip(records, cells, strict=True):
        rows.setdefault(name_in(record), []).append(cell)
    served = name_in(results["served"]) if "served" in results else ""
    conditions = dict.fromkeys(record["condition"] for record in records)
    return Table(["System", *conditions], [[name + " (served)" * (name == served), *row] for name, row in rows.items()])


def _by_term(records: list[Record]) -> Table:
    header = ["Precision / recall / F1 %", *map(name_in, records)]
    columns = [[*record["by_term"], {"term": "Macro average", **record}] for record in records]
    rows = [
        [row[0]["term"], *(" / ".join(percent(cell[measure]) for measure in MEASURES) for cell in row)]
        for row in zip(*columns, strict=True)
    ]
    return Table(header, rows)


def _confusions(record: Record) -> Table:
    counts = Counter({(r["said"] or NO_TERM, r["answer"] or NO_TERM): r["clips"] for r in record["confusion"]})
    terms = [*sorted({term for pair in counts for term in pair} - {NO_TERM}), NO_TERM]
    if len(terms) > MATRIX_TERMS:
        wrong = [[said, answer, str(count)] for (said, answer), count in counts.most_common() if said != answer]
        return Table(["Said", "Answered", "Clips"], wrong[:LISTED_CONFUSIONS])
    rows = [[f"{n}. {said}", *(str(counts[said, answer] or "") for answer in terms)] for n, said in enumerate(terms, 1)]
    return Table(["Said, and the number answered", *map(str, range(1, len(terms) + 1))], rows)
