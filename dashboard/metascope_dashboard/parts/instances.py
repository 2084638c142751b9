"""Instances of a metagraph around one node, as a graph with names."""

import json

import networkx as nx
import pandas as pd

import metascope as ms
from metascope_dashboard import canvas


def draw(field: ms.Field, found: pd.DataFrame, colour: str, key: str, on_click: canvas.Handler | None = None) -> None:
    """``found`` holds ids. A node that several instances share is drawn once; its ``name`` is [type, id] as JSON."""
    graph, metagraph = field.graph, field.metagraph
    steps = nx.single_source_shortest_path_length(nx.Graph([link[:3:2] for link in metagraph.links]), metagraph.target)
    columns: dict[int, list[str]] = {}
    nodes, links = {}, {}
    for instance in found.to_dict("records"):
        names = {slot: json.dumps([node_type, instance[slot]]) for slot, node_type in metagraph.types.items()}
        for slot, node_type in metagraph.types.items():
            if names[slot] not in nodes:
                caption = graph.nodes[node_type].names[graph.position(node_type, instance[slot])]
                is_target = slot == metagraph.target
                nodes[names[slot]] = {"name": names[slot], "type": node_type, "caption": caption, "isTarget": is_target}
                nodes[names[slot]] |= {"colour": None if is_target else colour}
                columns.setdefault(steps[slot], []).append(names[slot])
        for link in metagraph.links:
            ends = {"source": names[link.source], "target": names[link.target], "directed": link.directed}
            links[(*ends.values(), link.relation)] = ends
    tallest = max(map(len, columns.values()))
    for across, x in enumerate(sorted(columns)):
        for down, name in enumerate(columns[x]):
            nodes[name] |= {"x": (across + 0.5) / len(columns), "y": (down + 0.38) / len(columns[x])}
    height = max(76, tallest * (64 if len(nodes) <= 7 else 48))
    canvas.picture(
        list(nodes.values()), list(links.values()), graph.schema.node_types, key, height=height, on_click=on_click
    )
