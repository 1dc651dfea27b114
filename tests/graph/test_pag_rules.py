"""Each of Zhang's rules on the pattern that defines it, and on a near miss."""

import numpy as np
import pytest

from andrey_core.graph import pag_rules as rules
from andrey_core.graph.marks import Claim, Marks, Reason
from andrey_core.graph.mixed import MARKS, TEXTS

NODES = "abcdef"


def build(text):
    edges = [(NODES.index(e[0]), e[1:4], NODES.index(e[4])) for e in text.split()]
    pairs = np.array([(a, b) for a, _, b in edges])
    g = Marks(np.arange(len(NODES)), pairs, pairs[:0], hidden_causes=True)
    for a, kind, b in edges:
        ends = zip(((b, a), (a, b)), MARKS[kind])
        assert g.take(Claim(tuple((*end, m) for end, m in ends if m != "o"), Reason("given", ())))
    for a, b, c in g.unshielded_triples():
        if not g.at[a][b] == g.at[c][b] == ">":
            g.take_non_collider(a, b, c)
    return g


@pytest.mark.parametrize(
    ("graph", "expected", "near_miss"),
    [
        ("ao-ob co->b", "<--", "ao-ob co->b ao-oc"),
        ("ao-ob a-->c co->b", "o->", "ao-ob ao->c co->b"),
        ("ao-ob ao->c c-->b", "o->", "ao-ob ao-oc c-->b"),
    ],
)
def test_rules_1_and_2_follow_every_arrowhead(graph, expected, near_miss):
    assert after(build(graph), []) == expected
    assert after(build(near_miss), []) == "o-o"


def after(g, claims):
    g.apply(list(claims))
    return TEXTS[g.at[1][0], g.at[0][1]]


# Each rule is asked about the circle at b on the edge between a and b.
@pytest.mark.parametrize(
    ("rule", "graph", "expected", "near_miss"),
    [
        (rules.rule_3, "ao-ob co->b do->b co-oa do-oa", "o->", "ao-ob co->b do->b co-oa"),
        (rules.rule_5, "ao-ob bo-oc co-od do-oa", "---", "ao-ob bo-oc co-od do-oa ao-oc"),
        (rules.rule_6, "ao-ob b---c ao-oc", "o--", "ao-ob b--oc ao-oc"),
        (rules.rule_7, "ao-ob c--ob", "o--", "ao-ob c--ob ao-oc"),
        (rules.rule_8, "a<-ob b-->c c-->a", "<--", "a<-ob bo->c c-->a"),
        (rules.rule_8, "a<-ob b--oc c-->a", "<--", "a<-ob b--oc co->a"),
        (rules.rule_9, "a<-ob bo-oc co-od do->a", "<--", "a<-ob bo-oc c<-od do->a"),
        (
            rules.rule_10,
            "a<-ob bo-oc bo-od c-->a d-->a",
            "<--",
            "a<-ob bo-oc bo-od c-->a d-->a co-od",
        ),
    ],
)
def test_rule(rule, graph, expected, near_miss):
    g, other = build(graph), build(near_miss)
    assert after(g, rule(g, 0, 1)) == expected
    assert not list(rule(other, 0, 1))


@pytest.mark.parametrize(("verdict", "expected"), [(-1, "<--"), (1, "<->"), (0, "<-o")])
def test_rule_4_follows_the_set_that_separates_the_ends(verdict, expected):
    g, asked = build("eo->d d<->c c<-ob d-->a c-->a a<-ob"), []

    def judge(triples):
        asked.extend(triples)
        return [verdict] * len(triples)

    assert after(g, rules.rule_4(g, [(0, 1)], judge)) == expected
    assert asked == [(4, 1, 0)]
    assert not list(rules.discriminating_paths(build("eo->d d<->c c<-ob d<->a c-->a a<-ob"), 0, 1))
