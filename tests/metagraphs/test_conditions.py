import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import metascope as ms
from oracles import brute_automorphisms, random_graph, random_metagraph, with_columns, with_conditions

ODD = ['say "hi"', "it's", "a\\b", "two\nlines", "x) WHERE 1", "研究", "", " "]
MOMENTS = ["2020-01-30 12:00", "2020-01-31 00:00", "2020-01-31 23:59", "2020-02-01 00:00", None, "1950-06-01 00:00"]


@pytest.fixture(scope="module")
def graph():
    orders = pd.DataFrame(
        {
            "id": range(6),
            "amount": [-2.5, 0, 10, 3000, np.nan, 1e20],
            "Tax Rate": np.array([0.1, 0.2, 0.1, 0.3, 0.7, 0.1], dtype=np.float32),
            "kind": ["gift", "sale", "sale", None, "SIPO", "gift"],
            "zip": ["01234", "01234", "20000", "20000", "00007", "00007"],
            "paid": [True, False, True, True, False, True],
            "flag": [0, 1, 1, 0, 0, 1],
            "sent": pd.to_datetime(MOMENTS),
        }
    )
    accounts = pd.DataFrame({"id": range(6), "name": list("aabbab"), "label": list("aabbab"), "age": range(6)})
    has = pd.DataFrame({"source": [0, 0, 0, 1, 1, 2], "target": range(6)})
    found = ms.from_tables({"account": accounts, "order": orders}, {("account", "has", "order"): has})
    more = {"a `b`.c": ms.Column("category", pd.Series(ODD[:6])), "not": ms.Column("category", pd.Series(ODD[2:]))}
    more["place"] = ms.Column("vector", np.ones((6, 2), np.float32))
    order = found.nodes["order"]
    return replace(found, nodes={**found.nodes, "order": replace(order, columns=order.columns | more)})


def one(graph, inside):
    return ms.Metagraph.parse(f"(a:account)--(x:order {inside})", graph.schema)


def assert_round_trips(metagraph, schema):
    assert ms.Metagraph.parse(metagraph.text, schema) == metagraph
    stored = ms.Metagraph.from_dict(json.loads(json.dumps(metagraph.to_dict())))
    assert stored == metagraph and stored.key == metagraph.key
    (drawing,) = ms.read_drawings(ms.write_drawings([ms.Drawing.of(metagraph)]), schema, "file")
    assert drawing.metagraph(schema) == metagraph


@pytest.mark.parametrize(
    ("inside", "rows"),
    [
        ("WHERE x.amount > 10", [3, 5]),
        ("where amount>=-2.5 and amount<-0", [0]),
        ("WHERE x.amount <> 0", [0, 2, 3, 5]),
        ("WHERE NOT x.amount > 0", [0, 1]),
        ("WHERE x.amount BETWEEN 0 AND 3e3", [1, 2, 3]),
        ("WHERE x.amount IN [1e20, −2.5]", [0, 5]),
        ("{tax_rate: 0.1}", [0, 2, 5]),
        ("WHERE x.`Tax Rate` > 0.1 AND x.tax_rate < 0.7", [1, 3]),
        ("WHERE x.tax_rate ≥ 0.7 AND x.tax_rate < 1e300", [4]),
        ("{kind: 'gift', paid: true}", [0, 5]),
        ("WHERE x.kind != “sale”", [0, 4, 5]),
        ("WHERE x.kind NOT IN ('gift', SIPO)", [1, 2]),
        ("{zip: 01234}", [0, 1]),
        ("WHERE x.paid = FALSE", [1, 4]),
        ("WHERE x.flag = true", [1, 2, 5]),
        ('WHERE x.sent <= "2020-01-31"', [0, 1, 2, 5]),
        ("WHERE x.sent > 2020-01-31", [3]),
        ('WHERE x.sent = date("2020-01-31")', [1, 2]),
        ('WHERE x.sent <> "2020-01-31"', [0, 3, 5]),
        ('WHERE x.sent < "1970-01-01"', [5]),
        ('WHERE x.sent > "2020-01-31T01:00+01:00"', [2, 3]),
        ('WHERE x.sent IN ["2020-01-30", "2020-01-31", "2020-01-31 23:59"]', [0, 1, 2]),
    ],
)
def test_a_condition_picks_the_nodes_that_a_person_would(graph, inside, rows):
    metagraph = one(graph, inside)
    assert np.flatnonzero(ms.nodes_meeting(graph, metagraph.nodes[1])).tolist() == rows
    assert ms.match(graph, metagraph).role_matrix(0).indices.tolist() == rows
    assert_round_trips(metagraph, graph.schema)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        *((("a `b`.c", "=", text), [row]) for row, text in enumerate(ODD[:6])),
        (("not", "in", {"", " "}), [4, 5]),
        (("tax_rate", "==", np.float32(0.1)), [0, 2, 5]),
        (("tax_rate", "=", float(np.float32(0.1))), [0, 2, 5]),
        (("amount", "not in", range(-20, 10)), [0, 2, 3, 5]),
        (("zip", "IN", np.array([20000])), [2, 3]),
        (("paid", "<>", np.True_), [1, 4]),
        (("sent", "<=", date(2020, 1, 31)), [0, 1, 2, 5]),
        (("sent", "<=", pd.Timestamp("2020-01-31")), [0, 1, 5]),
        (("sent", "=", np.datetime64("2020-01-31")), [1, 2]),
    ],
)
def test_any_value_from_python_is_written_and_read_back(graph, condition, rows):
    node = ms.Node("x.y = z", "order", [ms.Condition(*condition)])
    metagraph = ms.Metagraph.build([ms.Node("a", "account"), node], [ms.Link("a", "has", node.name)], graph.schema)
    assert np.flatnonzero(ms.nodes_meeting(graph, node)).tolist() == rows
    assert_round_trips(metagraph, graph.schema)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("amount > 1 AND kind = 'gift'", "kind IN ['gift'] AND amount > 1.0 AND amount > 0"),
        ("amount >= 3 AND amount <> 3", "NOT amount <= 3"),
        ("amount BETWEEN 3 AND 3", "amount IN [3, 9] AND amount < 5"),
        ("kind <> 'gift' AND kind <> 'sale'", "NOT kind IN ['sale', 'gift', 'sale']"),
        ("sent > '2020-01-31'", "sent >= '2020-02-01 00:00'"),
        ("sent IN ['2020-01-30', '2020-01-31']", "sent BETWEEN '2020-01-30' AND '2020-01-31'"),
    ],
)
def test_equivalent_conditions_share_a_role_and_a_key(graph, first, second):
    both = ms.Metagraph.parse(f"(a:account)--(x:order WHERE {first}), (a)--(y:order WHERE {second})", graph.schema)
    assert both.roles == [{"x", "y"}] and "share a role: both need" in ms.explain_role(both, "x").text
    assert one(graph, f"WHERE {first}").key == one(graph, f"WHERE {second}").key != one(graph, "").key


def test_different_conditions_split_a_role_and_the_explanation_says_so(graph):
    text = "(a:account)--(x:order)--(b:account), (a)--(y:order)--(c:account) WHERE {}.{} > 3000"
    here, beyond = (ms.Metagraph.parse(text.format(*on), graph.schema) for on in (("x", "amount"), ("b", "age")))
    assert len(here.roles) == len(beyond.roles) == 4
    assert ms.explain_role(here, "x").text == "x and y differ: x needs amount > 3,000, while y has no condition."
    assert "the nodes that they lead to have different conditions" in ms.explain_role(beyond, "x").text


def test_roles_and_keys_agree_with_brute_force():
    rng, split = np.random.default_rng(0), 0
    for _ in range(60):
        schema = with_columns(rng, random_graph(rng)).schema
        plain = random_metagraph(rng, schema, int(rng.integers(3, 7)))
        metagraph = with_conditions(rng, plain, schema)
        maps = brute_automorphisms(metagraph)
        assert metagraph.automorphisms == len(maps)
        assert set(metagraph.roles) == {frozenset(m[name] for m in maps) for name in list(metagraph.types)[1:]}
        nodes = [node._replace(conditions=node.conditions[::-1]) for node in metagraph.nodes[::-1]]
        assert ms.Metagraph.build(nodes, metagraph.links, schema, target=metagraph.target).key == metagraph.key
        split += metagraph.automorphisms < plain.automorphisms
    assert split >= 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("WHERE x.amuont > 3", "no order column 'amuont'. Did you mean 'amount'"),
        ("WHERE x.kind = 'gfit'", "no kind 'gfit'. Did you mean 'gift'"),
        ("WHERE x.kind = 'sipo'", "Did you mean 'SIPO'"),
        ("WHERE x.kind > 'gift'", "'kind' is a category, which has no order"),
        ("WHERE x.place = 1", "'place' is a vector"),
        ("WHERE x.amount > 'big'", "'amount' is a number, and 'big' is not"),
        ("WHERE x.amount > nan", "'amount' is a number"),
        ("WHERE x.amount > 3,000", r"Expected AND or \) at ',000"),
        ("WHERE x.sent > 2020", "'sent' is a date"),
        ("WHERE x.sent > '01/02/2020'", "'sent' is a date"),
        ("WHERE x.amount > 5 AND x.amount < 5", "No value can meet amount > 5 and amount < 5"),
        ("WHERE x.kind = null", "A missing value meets no condition"),
        ("WHERE x.kind IS NULL", "A missing value meets no condition"),
        ("WHERE x.amount > 1 OR x.amount < 0", "AND only"),
        ("WHERE x.amount > a.age", "one column with a value"),
        ("WHERE 3 < x.amount", "the column comes first"),
        ("WHERE x.tax rate > 3", "needs `backticks`"),
        ("WHERE z.amount > 3", "no node 'z'"),
        ("WHERE x.kind IN []", "Expected a value"),
        ("WHERE x.kind = 'gift", "Expected a value"),
        ("WHERE x.amount > abs(3)", "Expected AND"),
        ("WHERE a.label = 'a'", "The predicted column cannot be used"),
        ("WHERE a.name = 'a'", "their names cannot be used"),
    ],
)
def test_a_wrong_condition_gets_a_message(graph, text, message):
    with pytest.raises(ms.InputError, match=message):
        one(graph, text)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (ms.Condition("amount", ">", 3), "as a list"),
        ([("amount", "=>", 3)], "no operator '=>'"),
        ([("amount", "=", [3])], "one value"),
        ([("kind", "in", "gift")], "IN takes a list"),
        ([("amount", "in", range(501))], "from 1 to 500"),
        ([("amount", "in", [[1]])], "not a number, a date or a text"),
        ("amount > 3", "as a list"),
    ],
)
def test_a_wrong_condition_from_python_gets_a_message(graph, conditions, message):
    nodes = [ms.Node("a", "account"), ms.Node("x", "order", conditions)]
    with pytest.raises(ms.InputError, match=message):
        ms.Metagraph.build(nodes, [ms.Link("a", "has", "x")], graph.schema)


def test_a_column_that_is_predicted_later_cannot_be_used_either(graph):
    metagraph = one(graph, "WHERE a.age > 3")
    by_age = replace(graph, labels=ms.Labels("account", ("age",), np.arange(6.0)[:, None]))
    assert ms.condition_columns(by_age, "account") == []
    for use in (
        lambda: ms.match(by_age, metagraph),
        lambda: ms.nodes_meeting(by_age, metagraph.nodes[0]),
        lambda: ms.Drawing.of(metagraph).metagraph(by_age.schema),
        lambda: ms.read_drawings(ms.write_drawings([ms.Drawing.of(metagraph)]), by_age.schema, "file"),
    ):
        with pytest.raises(ms.InputError, match="The predicted column cannot be used"):
            use()


def test_default_names_read_well(graph):
    assert one(graph, "WHERE amount >= 3000 AND kind IN [gift, sale]").name == (
        "account–order (amount ≥ 3,000 and kind = gift or sale)"
    )
    assert one(graph, "WHERE sent < 2020-02-01").name == "account–order (sent before 2020-02-01)"
    assert one(graph, "WHERE amount IN [1, 2, 3, 4, 5]").name == "account–order (amount = 1, 2 or 3 more)"


def test_only_what_has_conditions_is_stored_as_version_2(graph):
    first = {
        "version": 1,
        "nodes": [{"name": "a", "type": "account"}, {"name": "x", "type": "order"}],
        "links": [{"source": "a", "relation": "has", "target": "x", "directed": True}],
        "name": "account–order",
        "target": "a",
        "context": "x",
        "induced": False,
    }
    plain, conditioned = one(graph, ""), one(graph, "{flag: 1}")
    assert plain.to_dict() == first and ms.Metagraph.from_dict(first) == plain
    (drawing,) = ms.read_drawings(json.dumps({"version": 1, "metagraphs": [first]}), graph.schema, "file")
    assert drawing.metagraph(graph.schema) == plain

    workspace = ms.Workspace()
    edited = drawing.model_copy(update={"nodes": ms.Drawing.of(conditioned).nodes})
    for each, version in ((edited, 2), (drawing, 1)):
        workspace.save_drawing("versions", each)
        assert workspace.drawings("versions") == [each]
        assert json.loads(each.model_dump_json())["version"] == version
        assert json.loads(ms.write_drawings([drawing, each]))["version"] == version
    assert conditioned.to_dict()["version"] == 2
    with pytest.raises(ms.InputError, match="Upgrade"):
        drawing.but(version=4)


def test_columns_are_offered_with_their_values(graph):
    offered = {choices.column: choices for choices in ms.condition_columns(graph, "order")}
    assert list(offered) == ["amount", "tax_rate", "kind", "zip", "paid", "flag", "sent", "a `b`.c", "not"]
    kind = offered["kind"]
    assert (kind.values, kind.counts, kind.missing, kind.distinct) == (("gift", "sale", "SIPO"), (2, 2, 1), 1, 3)
    assert (offered["flag"].edges, offered["flag"].counts) == ((0, 1, 2), (3, 3))
    assert [choices.column for choices in ms.condition_columns(graph, "account")] == ["age"]


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(3, 3, 500),
        np.r_[-1e9, np.random.default_rng(0).normal(size=498), np.nan],
        np.arange(-10, 30, dtype=np.float32) / np.float32(100),
        np.arange(70) / 100,
        np.r_[np.zeros(499), 7e29],
        np.array([0.3, 0.3]),
        np.array([1e18, 1e18]),
        np.array([1e-300, 3e-300]),
        pd.to_datetime(MOMENTS).to_numpy("datetime64[us]"),
        np.array(["0001-01-01", "2020-05-05", "9999-12-31"], "datetime64[us]"),
    ],
)
def test_each_bar_of_a_histogram_holds_what_its_condition_picks(values):
    ids = pd.Index(range(len(values))).astype("str")
    column = ms.Column("date" if values.dtype.kind == "M" else "number", pd.Series(values))
    graph = ms.Graph("one", {"t": ms.Nodes(ids, ids, {"v": column})}, {})
    (choices,) = ms.condition_columns(graph, "t")
    assert sum(choices.counts) + choices.missing == len(values) and len(choices.counts) <= 55
    from_each = [ms.nodes_meeting(graph, ms.Node("n", "t", [("v", ">=", edge)])).sum() for edge in choices.edges[:-1]]
    assert (-np.diff([*from_each, 0])).tolist() == list(choices.counts)
