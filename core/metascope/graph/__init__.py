"""Typed graphs: schema, nodes, attributes, labels and splits."""
