"""Draw compiled graphs as SVG. `python docs/diagrams.py` redraws the pictures in the READMEs."""

import runpy
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import pygraphviz
from langchain_core.runnables.graph import Graph as Structure
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START

from patternbook.app import catalogue
from patternbook.app.catalogue import Pattern
from patternbook.app.catalogue.scaffold import TEMPLATE
from patternbook.kit import Graph, ScriptedModel

ROOT = Path(__file__).parents[1]
SVG = "http://www.w3.org/2000/svg"
TERMINALS = {START: "START", END: "END"}
FONT = "ui-monospace, SFMono-Regular, Menlo, Consolas, DejaVu Sans Mono, monospace"
FONT_SIZE = 13
POINTS_AN_INCH = 72

# A README's picture can't know the reader's theme, so these hold on white and on near-black.
# In the site, site.css replaces them.
LINE, INK, FILL, BORDER, TERMINAL_FILL = "#7d8590", "#1f2328", "#e6f4f1", "#26998a", "#e4e7eb"


def svg_of(graph: Graph) -> str:
    """An `<svg>` with no ids, so that a page can hold many.

    A node is `<g class="node" data-node="NAME">` around a `<rect>` and a `<text>`, and an edge is
    `<g class="edge" data-from="NAME" data-to="NAME">`. START and END are `__start__` and `__end__`.
    """
    structure = graph.get_graph()
    drawing = ElementTree.fromstring(_laid_out(structure).draw(format="svg", prog="dot"))
    parts = {group.get("id"): group for group in drawing.iter(f"{{{SVG}}}g")}
    _, _, width, height = drawing.attrib["viewBox"].split()
    steps = ", ".join(name for name in structure.nodes if name not in TERMINALS)

    svg = Element("svg", xmlns=SVG, viewBox=f"0 0 {width} {height}", width=width, height=height)
    svg.attrib |= {"class": "graph", "role": "img", "aria-label": f"A graph of the steps {steps}"}
    svg.attrib |= {"font-family": FONT, "font-size": str(FONT_SIZE), "text-anchor": "middle"}
    canvas = SubElement(svg, "g", transform=parts["graph0"].attrib["transform"])
    for edge in _edges(structure):
        canvas.append(_arrow(edge, parts[f"{edge.source}:{edge.target}"]))
    for name in structure.nodes:
        canvas.append(_box(name, parts[f":{name}"]))
    return ElementTree.tostring(svg, encoding="unicode")


def patterns() -> list[Pattern]:
    """Those of this checkout, whatever `PATTERNBOOK_PATH` adds."""
    return [catalogue.adopt(file.parent) for file in sorted(ROOT.glob("patterns/*/pattern.toml"))]


def graph_of(name: str) -> Graph:
    """The graph of a pattern's demo. It is never run."""
    graph: Graph = catalogue.find(name).load().build(_idle_model(), checkpointer=InMemorySaver())
    return graph


def pictures() -> dict[Path, Graph]:
    """Each committed picture, and the graph that it should show."""
    template = runpy.run_path(str(TEMPLATE / "graph.py.txt"), run_name="patternbook.new.graph")
    own = {pattern.folder / "graph.svg": graph_of(pattern.name) for pattern in patterns()}
    return own | {TEMPLATE / "graph.svg.txt": template["build_graph"](_idle_model())}


def redraw() -> None:
    for file, graph in pictures().items():
        file.write_text(svg_of(graph).replace("<g ", "\n<g ") + "\n", "utf-8", newline="\n")


def _idle_model() -> ScriptedModel:
    return ScriptedModel([], metadata={"price": (0, 0)})


def _edges(structure: Structure) -> list[Any]:
    """In the order in which the nodes were added, which is the order that dot follows."""
    position = list(structure.nodes).index
    return sorted(structure.edges, key=lambda edge: (position(edge.source), position(edge.target)))


def _laid_out(structure: Structure) -> Any:
    layout = pygraphviz.AGraph(directed=True, strict=False, ranksep=0.34, nodesep=0.3, pad=0.06)
    layout.node_attr.update(shape="box", label="", fixedsize="true")
    layout.edge_attr.update(arrowsize=0.65)
    for name in structure.nodes:
        # Sized by counting letters, so the layout doesn't depend on this machine's fonts.
        width = len(TERMINALS.get(name, name)) * FONT_SIZE * 0.6 + 24
        height = 22 if name in TERMINALS else 30
        size = {"width": width / POINTS_AN_INCH, "height": height / POINTS_AN_INCH}
        layout.add_node(name, id=f":{name}", **size)
    for edge in _edges(structure):
        # Heavier edges are drawn straighter, and an early way out should bend around the main path.
        weight = 1 if edge.conditional and edge.target == END else 8
        layout.add_edge(edge.source, edge.target, id=f"{edge.source}:{edge.target}", weight=weight)
    return layout


def _box(name: str, drawn: Element) -> Element:
    corners = [point.split(",") for point in _shape(drawn, "polygon", "points").split()]
    xs, ys = [float(x) for x, _ in corners], [float(y) for _, y in corners]
    left, top, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    terminal = name in TERMINALS

    node = Element("g", {"class": "node terminal" if terminal else "node", "data-node": name})
    rect = SubElement(node, "rect", _numbers(x=left, y=top, width=width, height=height))
    rect.attrib |= (
        {"rx": "11", "fill": TERMINAL_FILL, "stroke": LINE}
        if terminal
        else {"rx": "6", "fill": FILL, "stroke": BORDER}
    )
    baseline = top + height / 2 + FONT_SIZE / 3
    label = SubElement(node, "text", _numbers(x=left + width / 2, y=baseline), fill=INK)
    label.text = TERMINALS.get(name, name)
    return node


def _arrow(edge: Any, drawn: Element) -> Element:
    kind = "edge conditional" if edge.conditional else "edge"
    arrow = Element("g", {"class": kind, "data-from": edge.source, "data-to": edge.target})
    line = SubElement(arrow, "path", d=_shape(drawn, "path", "d"), fill="none", stroke=LINE)
    line.attrib |= {"stroke-width": "1.3"} | (
        {"stroke-dasharray": "4 3"} if edge.conditional else {}
    )
    SubElement(arrow, "polygon", points=_shape(drawn, "polygon", "points"), fill=LINE, stroke=LINE)
    return arrow


def _shape(drawn: Element, tag: str, attribute: str) -> str:
    return next(drawn.iter(f"{{{SVG}}}{tag}")).attrib[attribute]


def _numbers(**values: float) -> dict[str, str]:
    return {name: f"{value:.1f}" for name, value in values.items()}


if __name__ == "__main__":
    redraw()
