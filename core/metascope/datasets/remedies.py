"""The sentences that send a user to a key of the mapping. A form puts its own words in their place."""

from collections.abc import Mapping

REMEDIES = {
    "classes": "To keep it as a class, list it under classes in the mapping.",
    "columns": "To read it another way, set its kind under columns in the mapping.",
    "day_first": "Set day_first = true or false in the mapping.",
    "decimal": 'Set decimal = "." or decimal = "," in the mapping.',
    "edge_rows": "To do without, set edge_rows = false in the mapping.",
    "edges": "To link them, give links or edges in the mapping, or name a table <type>__<relation>__<type>.",
    "encoding": 'To choose, set encoding in the mapping, such as encoding = "cp1252" for Western European Windows.',
    "header_rows": "If the header is elsewhere, give its row, or 0 for none, under header_rows in the mapping.",
    "id": "Name the column that holds the ids as id in the mapping.",
    "links": "To link by it, list it under links in the mapping.",
    "predict": "Choose what to predict, as [predict] in the mapping.",
    "separator": 'Set separator in the mapping to the mark between classes, or to "" if there is none.',
    "task": 'To choose, set task = "regression" or "classification" under [predict] in the mapping.',
    "time": "To change that, import with --time TYPE=COLUMN or load with times={TYPE: COLUMN}; an empty one is none.",
    "type_key": "If there are several types, name the key that holds them as type_key in the mapping.",
    "unknown_nodes": 'Add the node, or set unknown_nodes = "add" or "skip" in the mapping.',
}


def reworded(message: str, words: Mapping[str, str]) -> str:
    """``words`` has a sentence for each key of ``REMEDIES``."""
    for key, sentence in REMEDIES.items():
        message = message.replace(sentence, words[key])
    return message
