"""The `history` command."""

import json
import math
from pathlib import Path
from typing import Any

from analysis.command import Options
from analysis.fields import SCHEMA, InputError
from analysis.folder import has_records, read_folder, stored_files
from analysis.gate.rules import Rules, read_rules
from analysis.gate.sides import BUDGETS
from analysis.history.pages import findings, over_commits, over_dates
from analysis.history.series import Series, series_in
from analysis.output_kinds import HISTORY_DATA, HISTORY_PAGE
from analysis.records import grouped
from analysis.study.document import Block, Heading, Paragraph, render
from analysis.text import printable
from analysis.units import counted
from analysis.writing import Output, write_outputs

MOST_PLOTTED = 100


def _places(paths: list[Path]) -> list[Path]:
    places: dict[Path, Path] = {}
    for path in paths:
        inner = sorted(records.parent for records in path.rglob("records.jsonl"))
        if not (own := [p for p in inner if has_records(p) and p.parent.name != BUDGETS]):
            raise InputError(f"{path}: holds no records; name folders that `run` or `gate` wrote")
        places |= {place.resolve(): place for place in own}
    return list(places.values())


def _data(series: Series) -> dict[str, Any]:
    record, versions = series.entries[0].runs[0].record, [e.version for e in series.entries]
    return {
        "machine": series.machine,
        "kernel": record.kernel,
        "variant": record.variant,
        "params": record.params,
        "commits": [
            {
                "name": entry.version.name,
                "commit": entry.version.commit or None,
                "started": entry.version.started or None,
                "seconds": math.exp(entry.level),
                "runs": entry.seconds,
            }
            for entry in series.entries
        ],
        "steps": [
            {
                "before": versions[step.index - 1].commit or versions[step.index - 1].name,
                "after": versions[step.index].commit or versions[step.index].name,
                "ratio": step.ratio,
            }
            for step in series.steps
        ],
        "outliers": [versions[index].name for index in series.outliers],
        "newest_regressed": series.newest_regressed,
    }


def _page(all_series: list[Series], summary: str) -> bytes:
    blocks: list[Block] = [Heading(1, "History of kernel times"), Paragraph(summary)]
    plotted = sorted(all_series, key=lambda s: (not s.steps, -len(s.entries)))[:MOST_PLOTTED]
    for machine, own in grouped(all_series, lambda series: series.machine).items():
        blocks += [Heading(2, machine), findings(own)]
        for series in (series for series in plotted if series.machine == machine):
            blocks += [Heading(3, series.name), over_commits(series), *over_dates(series)]
    if len(plotted) < len(all_series):
        blocks.append(Paragraph(f"It draws {MOST_PLOTTED} points. history.json has all.", "aside"))
    return render(blocks)["index.html"]


def main(options: Options) -> int:
    thresholds, places = options.paths("--thresholds"), _places(options.paths("results"))
    rules = read_rules(thresholds[0]) if thresholds else Rules()
    if not (found := series_in([read_folder(place) for place in places], rules)):
        raise InputError("no record has an undisturbed time; measure again")
    commits = max(len(series.entries) for series in found)
    regressed = sum(series.newest_regressed for series in found)
    summary = f"{counted(len(found), 'point')} over up to {counted(commits, 'commit')}, with "
    summary += f"{counted(sum(len(series.steps) for series in found), 'step')}."
    summary += f" The newest commit regressed at {counted(regressed, 'point')}." * bool(regressed)
    data = json.dumps({"schema": SCHEMA, "history": [_data(series) for series in found]}, indent=1)
    out = Path(options["--out"])
    outputs = [
        Output(out / "index.html", HISTORY_PAGE, _page(found, summary)),
        Output(out / "history.json", HISTORY_DATA, f"{data}\n".encode()),
    ]
    inputs = [*thresholds, *(file for place in places for file in stored_files(place))]
    write_outputs(outputs, inputs, bool(options["--force"]))
    has_several = len({series.machine for series in found}) > 1
    for series in found:
        for text in series.sentences():
            print(printable(f"{series.name}{f' on {series.machine}' * has_several}: {text}"))
    print(f"{summary}\nThe history is {out / 'index.html'}")
    return int(regressed > 0)
