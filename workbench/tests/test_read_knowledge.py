"""Knowledge files."""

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
