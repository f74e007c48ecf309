"""What a telescope would take: the first page's table, and its section."""

from analysis.size import wording
from analysis.size.answer import Answer
from analysis.study.document import Block, Fold, Heading, Paragraph, Table
from analysis.units import MISSING, counted, rounded

ANCHOR = "sizing"


def _name(answer: Answer) -> str:
    figures = answer.telescope.figures
    is_changed = any(getattr(answer.assumed, name) != value for name, value in figures.items())
    name = answer.telescope.name + " (changed)" * is_changed
    return f"{name} on {answer.host.name}" if answer.host.name else name


def _row(answer: Answer) -> list[str]:
    total = answer.jobs[-1]
    costs = [cost.value for cost in (total.purchase_cost, total.energy_cost) if cost]
    return [
        _name(answer),
        *(wording.in_range(job.nodes) if job.nodes else "not measured" for job in answer.jobs),
        rounded(total.nodes.value * answer.cores) if total.nodes else MISSING,
        wording.watts(total.power_w.value) if total.power_w else MISSING,
        rounded(sum(costs)) if len(costs) == 2 else MISSING,
    ]


def first_page(answers: list[Answer]) -> list[Block]:
    if not any(job.nodes for answer in answers for job in answer.jobs):
        return [Paragraph("These records lack the stages that would size a telescope.")]
    header = ("Telescope", "Correlator", "Imaging cycle", "All nodes", "Cores", "Power", "Cost")
    table = Table(header, [_row(answer) for answer in answers], range(1, len(header))).trimmed()
    nodes = {a.host.name: counted(round(a.cores), "core") for a in answers}
    node = "; ".join(f"{name} has {cores}" if name else cores for name, cores in nodes.items())
    text = "Modelled nodes to keep up in real time, with their range. "
    text += f"A node is a whole machine: {node}."
    if all(answer.jobs[-1].power_w is None for answer in answers):
        text += " No power was measured or stated."
    return [table, Paragraph(text, "aside")]


def section(answers: list[Answer]) -> list[Block]:
    blocks: list[Block] = [Heading(2, "Sizing a telescope", ANCHOR), *map(Paragraph, wording.RULES)]
    for answer in answers:
        stages = Table(*wording.stage_rows(answer), range(1, 3))
        rest: list[Block] = [Table(*wording.job_rows(answer), range(1, 6))]
        rest.append(Table(*wording.assumption_rows(answer), range(1, 2)))
        if answer is answers[0] and any(each.point for each in answer.stages):
            blocks += [Heading(4, _name(answer)), stages, Fold("Its jobs and assumptions", rest)]
        else:
            blocks.append(Fold(_name(answer), [stages, *rest]))
    return blocks
