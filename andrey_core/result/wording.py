"""What each edge claims, and what each orientation rule saw, in plain words."""

# The ends of the edge are {a} and {b}, in the order in which `Graph.edges` writes them.
CLAIMS = {
    ("cpdag", "-->"): (
        "This claims that {a} is a direct cause of {b} among these columns, provided that no "
        "hidden cause acts on two columns. It says nothing of the effect's size or sign."
    ),
    ("cpdag", "---"): (
        "This claims that one is a direct cause of the other, provided that no hidden cause acts "
        "on two columns. It does not say which, and does not mean that each causes the other."
    ),
    ("pag", "-->"): (
        "This claims that {b} is not a cause of {a}, and that {a} is a cause of {b} or, if the "
        "rows were selected, of that selection. The effect may be indirect, and the two may share "
        "a hidden cause as well."
    ),
    ("pag", "<->"): (
        "This claims that neither causes the other, and so that they share a hidden cause. It "
        "does not mean that each causes the other."
    ),
    ("pag", "o->"): (
        "This claims that {b} is not a cause of {a}. It does not claim that {a} causes {b}: a "
        "hidden cause of both fits as well."
    ),
    ("pag", "o-o"): (
        "This claims only that no set of other columns separates them. Either may cause the "
        "other, or they may share a hidden cause."
    ),
    ("pag", "---"): (
        "This claims that both influence which rows are in the data (selection). It does not "
        "claim that either causes the other."
    ),
    ("pag", "--o"): (
        "This claims that {a} is a cause of {b} or of which rows are in the data (selection). "
        "Whether {b} is such a cause too is left open."
    ),
}

_NO_COLLIDER = (
    "the edge from {0} points into {1}, and the tests show that {1} is no collider between {0} "
    "and {2}, so the edge from {1} to {2} points away from it"
)
_TWO_PARENTS = (
    "{1} and {2} both point into {3}, and {0} is no collider between them, so an edge from {3} "
    "into {0} would force one or close a cycle"
)

# The numbers are places in `Reason.nodes`.
RULES = {
    "required": "the knowledge requires {0} --> {1}",
    "forbidden": "the knowledge rules out {0} --> {1}",
    "collider": (
        "{0} and {2} are not adjacent, and are best separated without {1}, so {1} is a collider "
        "between them"
    ),
    "forced_collider": (
        "no test makes {1} a collider between {0} and {2}, but no legal graph holds the stronger "
        "claims without it"
    ),
    "independent_change": (
        "across the context, the distribution of {0} and that of {1} given {0} change more "
        "independently than the other way round"
    ),
    "meek1": _NO_COLLIDER,
    "meek2": "{0} --> {1} --> {2}, so the other direction would close a cycle",
    "meek3": _TWO_PARENTS,
    "meek4": (
        "{1} --> {2} --> {3}, and {0} is no collider between {1} and {3}, so {3} --> {0} would "
        "force one or close a cycle"
    ),
    "fci1": _NO_COLLIDER,
    "fci2": "the path from {0} through {1} to {2} shows that {2} cannot be a cause of {0}",
    "fci3": _TWO_PARENTS,
    "fci4": (
        "a discriminating path runs from {0} through {1} and {2} to {3}, so whether {2} is "
        "needed to separate {0} and {3} settles whether it is a collider"
    ),
    "fci5": "{0} and {1} lie on a cycle with no chord or arrowhead, which only selection explains",
    "fci6": "{0} --- {1} shows that {1} bears on selection, so no edge points into it",
    "fci7": "{0} --o {1}, and {1} is no collider between {0} and {2}, so nothing points into it",
    "fci8": "the path from {0} through {1} to {2} shows that {0} is a cause of {2} or of selection",
    "fci9": "an arrowhead at {0} would run on round another path and make it a cause of {1}",
    "fci10": (
        "{0} is no collider between {1} and {2}, and the paths through both lead to causes of {3}"
    ),
}
SCORED_RULES = RULES | {
    "collider": "{0} and {2} are not adjacent, and the score is best with both pointing into {1}",
    "forced_collider": "no legal graph holds the knowledge unless {0} and {2} point into {1}",
    "meek1": _NO_COLLIDER.replace("the tests show", "the score shows"),
}
GFCI_COLLIDER = (
    "{0} and {2} are not adjacent, and the greedy search or, where it joined them, the tests "
    "make {1} a collider between them"
)


def rule_name(rule: str) -> str:
    """A short name for a `Reason.rule`, such as "Meek's rule 1"."""
    for prefix, name in (("meek", "Meek's rule "), ("fci", "FCI rule ")):
        if rule.startswith(prefix):
            return name + rule.removeprefix(prefix)
    return "knowledge" if rule in ("required", "forbidden") else rule.replace("_", " ")
