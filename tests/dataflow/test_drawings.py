"""The drawings of a plan, and the table that compares clusterings."""

import random
import subprocess
import sys
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from graphs import Fifo, completes, needs_xml, plan, random_graph, save, sdf3
from program import ENVIRONMENT, PROGRAM, ROOT, fringebench, refusal

pytestmark = needs_xml


SVG = "{http://www.w3.org/2000/svg}"


def shapes(path, kind):
    """In the order of their making, which Graphviz keeps in ids such as `node12`."""
    groups = ElementTree.parse(path).iter(f"{SVG}g")
    found = [group for group in groups if kind in group.get("class", "").split()]
    return sorted(found, key=lambda group: int(group.get("id")[4:]))


def extent(shape):
    corners = shape.find(f".//{SVG}polygon").get("points").split()
    xs, ys = zip(*(map(float, corner.split(",")) for corner in corners), strict=True)
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def texts(path):
    return [text.text for text in ElementTree.parse(path).iter(f"{SVG}text")]


def assert_apart(boxes):
    for i, a in enumerate(boxes):
        for b in boxes[:i]:
            assert any(a[k] + a[k + 2] <= b[k] or b[k] + b[k + 2] <= a[k] for k in (0, 1))


def test_bars_lie_where_their_tasks_do(tmp_path):
    fifos = [Fifo("s", 8, "w", 1), Fifo("w", 1, "t", 8)]
    plan(save(tmp_path, sdf3(fifos, {"s": 10, "w": 20, "t": 10})), "--cores=2", "--draw", tmp_path)
    first, here, last, there = map(extent, shapes(tmp_path / "gantt.svg", "task"))
    unit = first[2] / 10
    for bar, start, time in (here, 10, 80), (there, 10, 80), (last, 90, 10):
        assert (bar[0] - first[0], bar[2]) == pytest.approx((start * unit, time * unit), abs=0.1)
    assert first[1] == here[1] == last[1] < there[1]
    tops = [extent(box)[1] for box in shapes(tmp_path / "graph.svg", "cluster")]
    assert tops[0] < tops[1] < tops[2]
    assert len(shapes(tmp_path / "graph.svg", "fifo")) == 2


def test_the_boxes_of_random_graphs_do_not_overlap(tmp_path):
    drawn = 0
    for seed in range(20):
        q, fifos = random_graph(seed)
        if not completes(fifos, [([actor], count) for actor, count in q.items()]):
            continue
        clusters = plan(save(tmp_path, sdf3(fifos)), "--draw", tmp_path)["clusters"]
        boxes = [extent(box) for box in shapes(tmp_path / "graph.svg", "cluster")]
        assert len(boxes) == len(clusters)
        assert_apart(boxes)
        drawn += 1
    assert drawn > 5
    assert not (tmp_path / "gantt.svg").exists()


def test_a_large_tangled_graph_is_drawn_too(tmp_path):
    draw = random.Random(1)
    pairs = [sorted(draw.sample(range(150), 2)) for _ in range(400)]
    fifos = [Fifo(f"a{i}", 1, f"a{j}", 1) for i, j in pairs]
    clusters = plan(save(tmp_path, sdf3(fifos)), "--draw", tmp_path)["clusters"]
    boxes = [extent(box) for box in shapes(tmp_path / "graph.svg", "cluster")]
    assert (len(boxes), len(shapes(tmp_path / "graph.svg", "fifo"))) == (len(clusters), 400)
    assert_apart(boxes)


@pytest.mark.parametrize("name", ["<b>&µ", "&lt;&what;&#65;", 'a"] b [c="', "\\N\\n{x|y}\\"])
def test_names_stay_text(tmp_path, name):
    written = escape(name, {'"': "&quot;"})
    path = save(tmp_path, sdf3([Fifo(written, 1, "t", 1)], {written: 0, "t": 0}))
    fringebench("plan", path, "--draw", tmp_path)
    for file in "graph.svg", "gantt.svg":
        assert name in texts(tmp_path / file)


def test_only_drawing_needs_graphviz(tmp_path):
    words, bare = ["plan", save(tmp_path, sdf3([Fifo("a", 1, "b", 1)]))], {"PATH": str(tmp_path)}
    fringebench(*words, env=bare)
    assert "install Graphviz" in refusal(*words, "--draw", tmp_path / "figures", env=bare)
    assert not (tmp_path / "figures").exists()


def test_the_table_counts_tasks_beside_the_published_figures():
    sweep = ["--antennas", "2", "--ffts", "8", "--rounds", "1", "--program", PROGRAM]
    tool = [sys.executable, ROOT / "tools/dataflow_table.py", *sweep]
    text = subprocess.run(tool, check=True, capture_output=True, text=True, env=ENVIRONMENT).stdout
    rows = {line.split("|")[1].strip(): line.split("|")[2:] for line in text.split("\n") if line}
    # Six stages for each of 16 blocks, 4 slices and two ends; clustered, one task for each.
    assert [int(cell.split()[0]) for cell in rows["2 x 8"][:5]] == [102, 102, 4, 14, 4]
    assert [float(cell) for cell in rows["Unclustered, 1 core"][:2]] == [102 / 4, 93.67]
