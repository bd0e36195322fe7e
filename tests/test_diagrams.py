"""The pictures in the READMEs show the graphs as they are now."""

from xml.etree import ElementTree

from langgraph.graph import END, START, MessagesState, StateGraph

from docs.diagrams import pictures, svg_of
from tests.command import ROOT


def shown_in(svg):
    """Nodes and edges without their positions, which vary with the version of Graphviz."""
    groups = list(ElementTree.fromstring(svg).iterfind(".//{*}g[@class]"))
    nodes = {g.get("data-node") for g in groups if g.find("{*}text") is not None}
    edges = {
        (g.get("data-from"), g.get("data-to"), "stroke-dasharray" in line.attrib)
        for g in groups
        if (line := g.find("{*}path")) is not None
    }
    return nodes, edges


def structure_of(graph):
    drawn = graph.get_graph()
    return set(drawn.nodes), {(edge.source, edge.target, edge.conditional) for edge in drawn.edges}


def test_no_picture_is_stale():
    stale = [
        str(file.relative_to(ROOT))
        for file, graph in pictures().items()
        if not file.exists() or shown_in(file.read_text("utf-8")) != structure_of(graph)
    ]
    assert not stale, "Redraw them: python docs/diagrams.py"


def test_every_readme_shows_its_picture():
    readmes = [
        *ROOT.glob("patterns/*/README.md"),
        ROOT / "shared/app/catalogue/template/README.md.txt",
    ]
    assert [file for file in readmes if "](graph.svg)" not in file.read_text("utf-8")] == []


def test_a_drawing_has_every_node_and_edge_and_dashes_the_conditional_ones():
    odd = 'check <b> & "co"'
    graph = StateGraph(MessagesState)
    graph.add_node("node", lambda state: {})  # a keyword of Graphviz's
    graph.add_node(odd, lambda state: {})
    graph.add_edge(START, "node")
    graph.add_edge("node", odd)
    graph.add_conditional_edges(odd, lambda state: END, [odd, END])

    svg = svg_of(graph.compile())

    assert shown_in(svg) == (
        {START, "node", odd, END},
        {(START, "node", False), ("node", odd, False), (odd, odd, True), (odd, END, True)},
    )
    assert " id=" not in svg  # many share a page
