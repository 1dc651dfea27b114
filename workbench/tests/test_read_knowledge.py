"""Knowledge files."""

import numpy as np
import pytest
from andrey_ci_workbench import read_knowledge
from shared_data import shared

import andrey_core as ac

KNOWN = ac.Knowledge(
    tiers=[["a", "b"], ["c", "leaf area"]],
    required=[("a", "c")],
    forbidden=[("c", "leaf area"), ("a", "b"), ("b", "a")],
)
TETRAD = (
    '/knowledge\naddtemporal\n\n2 c "leaf area"\n1*  a b \n\n'
    'forbiddirect\nc "leaf area"\n\nrequiredirect\na c'
)
DELIMITED = (
    "/knowledge {0}\naddtemporal\n1*{1}a{1}b\n2{1}c{1}leaf area\n"
    "forbiddirect\nc{1}leaf area\nrequiredirect\na{1}c"
)
FIELDS = {
    "tiers": '[["a", "b"], ["c", "leaf area"]]',
    "required": '[["a", "c"]]',
    "forbidden": '[["c", "leaf area"], ["a", "b"], ["b", "a"]]',
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.txt", TETRAD),
        ("k.txt", "\ufeff" + TETRAD.replace("\n", "\r\n")),
        ("k.txt", DELIMITED.format("comma", ",")),
        ("k.txt", DELIMITED.format("comma", ", ").replace("1*,", "1*")),
        ("k.txt", DELIMITED.format("TAB", "\t")),
        ("k.txt", DELIMITED.format("pipe", "|")),
        ("k.json", "{" + ",".join(f'"{key}": {value}' for key, value in FIELDS.items()) + "}"),
        ("k.toml", "\n".join(f"{key} = {value}" for key, value in FIELDS.items())),
    ],
)
def test_each_form_gives_the_same_knowledge(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_knowledge(tmp_path / name) == KNOWN


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("k.txt", "addtemporal\n1 a\nforbidirect\na b", "Line 3 should be a tier"),
        ("k.txt", "requiredirect\na b c", "Line 2 should be two names"),
        ("k.txt", "requiredirect\na b\nb a", "contradicts itself"),
        ("k.txt", "forbiddirect\na b\nrequiredirect\na b", "both requires and rules out"),
        ("k.txt", "forbiddengroup\na b\nc\nd", "Line 4 lists causes, but no effects"),
        ("k.txt", "/knowledge dots\naddtemporal", "line 1 must be one of .*'comma'"),
        pytest.param("k.json", '{"tiers": ' + "[" * 5000 + "]" * 5000 + "}", "deep", id="json"),
        pytest.param("k.toml", "tiers = " + "[" * 5000 + "]" * 5000, "deep", id="toml"),
        pytest.param("k.json", '{"tiers": [[' + "1" * 5000 + "]]}", "not valid", id="long"),
        ("k.json", '{"tiers": [[["a"]]]}', "lists of names"),
        ("k.json", '{"forbidden": [[null, "a"]]}', "lists of names"),
        ("k.txt", "", "none of the sections"),
        ("k.json", '{"teirs": []}', "no option 'teirs'"),
        ("k.json", '{"tiers": ["a", "b"]}', "lists of names"),
        ("k.json", '{"required": [["a", "b"]], "required": []}', "more than once"),
        ("k.toml", "tiers = [", "not valid TOML"),
    ],
)
def test_a_fault_is_named(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ac.InputError, match=f"{name}: .*{cause}"):
        read_knowledge(tmp_path / name)


def test_a_published_file():
    known = read_knowledge(shared("airfoil/airfoil-self-noise.knowledge.txt"))
    assert [len(tier) for tier in known.tiers] == [3, 2, 1]
    assert len(known.forbidden) == 6


def stated(knowledge, labels):
    """The forbidden and the required edges, each as its two one-letter names."""
    known = knowledge.on(ac.as_table(dict.fromkeys(labels, (0, 1))))
    return [
        " ".join(labels[a] + labels[b] for a, b in np.argwhere(matrix))
        for matrix in (known.forbidden, known.required)
    ]


@pytest.mark.parametrize(
    ("text", "forbidden", "required"),
    [
        ("addtemporal|1- a|2 b|3 c|4 d", "ac ad ba ca cb da db dc", ""),
        ("addtemporal|0*- a b|1 c|2 d", "ab ad ba bd ca cb da db dc", ""),
        ("forbiddengroup|a b||c d|d|c|requiredgroup|a b|e", "ac ad bc bd dc", "ae be"),
        ("addtemporal|1* a b c|requiredirect|a b", "ac ba bc ca cb", "ab"),
        ("forbiddirect|* e|requiredirect|a e", "be ce de", "ae"),
    ],
)
def test_tetrads_flags_groups_and_wildcards(text, forbidden, required, tmp_path):
    (tmp_path / "k.txt").write_text(text.replace("|", "\n"))
    assert stated(read_knowledge(tmp_path / "k.txt", "abcde"), "abcde") == [forbidden, required]


def test_only_a_star_is_wild_and_not_in_a_columns_own_name(tmp_path):
    (tmp_path / "k.txt").write_text("addtemporal\n1 [Ca]* a*b\n2 z*")
    known = read_knowledge(tmp_path / "k.txt", ["[Ca]0", "C0", "a*b", "axb"])
    assert known.tiers == (("[Ca]0", "a*b"), ("z*",))


def test_a_wide_starred_tier_stays_small_through_a_search_and_a_save(tmp_path):
    names = [f"g{i}" for i in range(300)]
    text = f"addtemporal\n1* {' '.join(names)}\n2 y\nrequiredirect\ng0 g1"
    (tmp_path / "k.txt").write_text(text)
    known = read_knowledge(tmp_path / "k.txt")
    assert len(repr(known)) < 6 * len(text)
    shared_cause, *noise = np.random.default_rng(0).normal(size=(302, 400))
    data = dict(zip([*names, "y"], [*(shared_cause + noise[:300]), noise[300]]))
    result = ac.pc(data, "fisherz", knowledge=known, alpha=1e-6)
    assert result.graph.edges() == [("g0", "-->", "g1")]
    result.save(tmp_path / "run.json")
    assert ac.load(tmp_path / "run.json").provenance == result.provenance


def test_groups_forbid_what_their_pairs_do_and_lose_only_what_is_left_out(tmp_path):
    (tmp_path / "k.toml").write_text(
        'tiers = [["e"], ["d"]]\nrequired = [["a", "b"], ["a", "e"]]\n'
        'forbidden = [[["a", "b"], ["a", "b", "c"]], ["c", ["d"]], ["e", "b"]]'
    )
    known = read_knowledge(tmp_path / "k.toml")
    assert stated(known, "abcde") == ["ac ba bc cd de eb", "ab ae"]
    assert stated(known.without("d", "b"), "ace") == ["ac", "ae"]
    with pytest.raises(ac.InputError, match="unknown column"):
        stated(known.without("d"), "ace")
