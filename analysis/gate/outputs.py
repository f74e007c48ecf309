"""A comparison as text for a terminal, as Markdown and as JUnit XML."""

import math
from collections import Counter
from xml.etree import ElementTree

from tabulate import tabulate

from analysis.gate.rules import COUNTS, PREPARE
from analysis.gate.verdicts import PREPARE_FLOOR_S, Comparison, Finding, Verdict
from analysis.text import markdown_text, printable
from analysis.units import MISSING, with_prefix

COLUMNS = ("Verdict", "Point", "Quantity", "Base", "New", "Ratio", "95 % interval", "Detail")
MAX_MARKDOWN_ROWS = 100  # In each table, because a comment on a pull request is limited in size.
_HEADLINES = {0: "No regression", 1: "The check failed", 3: "Cannot decide"}


def _ratio(log: float) -> str:
    return f"{math.exp(log):.3f}" if log < math.log(1e6) else "inf"


def _amount(finding: Finding, value: float | None) -> str:
    if finding.metric is None or value is None:
        return MISSING
    is_floor = finding.metric is PREPARE and math.isclose(value, PREPARE_FLOOR_S)
    return ("under " if is_floor else "") + with_prefix(value, finding.metric.unit).strip()


def _row(comparison: Comparison, finding: Finding) -> list[str]:
    ratio = finding.log_ratio
    interval = " to ".join(map(_ratio, ratio.interval())) if ratio else MISSING
    return [
        finding.verdict.value,
        printable(comparison.name_of(finding.record)),
        finding.metric.name if finding.metric else "status",
        _amount(finding, finding.base),
        _amount(finding, finding.new),
        _ratio(ratio.value) if ratio else MISSING,
        MISSING if finding.metric in COUNTS else interval,
        printable(finding.detail),
    ]


def _rows(comparison: Comparison) -> list[list[str]]:
    order = list(Verdict)
    findings = sorted(comparison.findings, key=lambda finding: order.index(finding.verdict))
    return [_row(comparison, finding) for finding in findings]


def headline(comparison: Comparison) -> str:
    counts = Counter(finding.verdict for finding in comparison.findings)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    is_skipped = comparison.is_excused and comparison.status == 0
    return f"{'Not judged' if is_skipped else _HEADLINES[comparison.status]}: {tally}"


def as_table(comparison: Comparison) -> str:
    return tabulate(_rows(comparison), COLUMNS, "plain", disable_numparse=True) + "\n"


def _notes(comparison: Comparison) -> list[str]:
    causes = [f"{comparison.name_of(f.record)}: {f.cause}" for f in comparison.findings if f.cause]
    return [printable(text) for text in (*causes, *comparison.notes)]


def as_text(comparison: Comparison) -> str:
    notes = _notes(comparison)
    return "\n".join([as_table(comparison), *notes, headline(comparison), ""])


def _table(rows: list[list[str]]) -> list[str]:
    cells = [map(markdown_text, row) for row in rows[:MAX_MARKDOWN_ROWS]]
    lines = [tabulate(cells, COLUMNS, "github", stralign=None, disable_numparse=True)]
    if len(rows) > MAX_MARKDOWN_ROWS:
        lines += ["", f"{len(rows) - MAX_MARKDOWN_ROWS} more rows are in the command's output."]
    return [*lines, ""]


def as_markdown(comparison: Comparison) -> str:
    rows = _rows(comparison)
    lines = [f"### {headline(comparison)}", ""]
    lines += [*(f"- {markdown_text(note)}" for note in _notes(comparison)), ""]
    if notable := [row for row in rows if row[0] != Verdict.PASSED]:
        lines += _table(notable)
    if passed := [row for row in rows if row[0] == Verdict.PASSED]:
        lines += [f"<details><summary>{len(passed)} passed</summary>", ""]
        lines += [*_table(passed), "</details>", ""]
    return "\n".join(lines)


def as_junit(comparison: Comparison) -> str:
    """Make a test case of each finding. An undecided one is an error, so it cannot look passed."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="fringebench compare")
    others = {Verdict.UNDECIDED: "error", Verdict.NOT_COMPARED: "skipped"}
    for finding in comparison.findings:
        verdict, point, quantity, base, new, ratio, interval, detail = _row(comparison, finding)
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=printable(finding.record.kernel),
            name=f"{point}: {quantity}",
        )
        figures = f"{base} to {new}, ratio {ratio}" if finding.log_ratio else ""
        figures += "" if interval == MISSING else f" ({interval})"
        message = ": ".join(filter(None, (verdict, figures, detail)))
        if tag := "failure" if finding.verdict.fails else others.get(finding.verdict):
            ElementTree.SubElement(case, tag, message=message)
        else:
            ElementTree.SubElement(case, "system-out").text = message
    if comparison.status == 3 and comparison.doubt:
        case = ElementTree.SubElement(suite, "testcase", classname="compare", name="most points")
        ElementTree.SubElement(case, "error", message=comparison.doubt)
    suite.set("tests", str(len(suite)))
    for name, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(name, str(len(suite.findall(f"*/{tag}"))))
    ElementTree.SubElement(suite, "system-out").text = "\n".join(_notes(comparison))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
