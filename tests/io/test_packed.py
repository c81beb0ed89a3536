"""The trees of a large model, or of a pickle, as one run of bytes."""

import base64
import json
import pickle
import struct

import numpy as np
import pytest

import gbt
from gbt.io import model_file, packed_trees
from gbt.io.packed_trees import NODE, SPLIT
from gbt.kernels.records import TREE_NODE
from tests.io.test_files import SAVED, mutations
from tests.tables import frame

X, Y = frame(200)
MODELS = sorted(path for path in SAVED.glob("v*/*.json") if path.stem != "expected")


def as_listed(model, path, monkeypatch):
    monkeypatch.setattr(model_file, "MOST_LISTED", 10**9)
    model.save(path)
    return json.loads(path.read_text("utf-8"))


@pytest.mark.parametrize("source", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_packing_loses_nothing(source, tmp_path, monkeypatch):
    model, path = gbt.load(source), tmp_path / "model.json"
    monkeypatch.setattr(packed_trees, "AT_ONCE", 7)
    monkeypatch.setattr(model_file, "MOST_LISTED", -1)
    model.save(path)
    spliced = gbt.load(path)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")), indent=1, sort_keys=True))
    reformatted = gbt.load(path)
    expected = as_listed(model, path, monkeypatch)
    for other in spliced, reformatted, pickle.loads(pickle.dumps(model)):
        assert as_listed(other, path, monkeypatch) == expected


@pytest.fixture
def packed(tmp_path, monkeypatch):
    """A model with sets and shares, and the document of its file."""
    monkeypatch.setattr(model_file, "MOST_LISTED", 0)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=4, subsample=0.9, random_state=0)
    model.fit(X, Y).save(tmp_path / "model.json")
    return model, json.loads((tmp_path / "model.json").read_text("utf-8"))


def test_the_bytes_are_what_the_manual_says(packed):
    model, document = packed
    content, tree = base64.b64decode(document["packed"]), model.trees_[0]
    outlines = [each["trees"][0] for each in document["rounds"]]
    n_nodes = sum(each["size"] for each in outlines)
    nodes = list(struct.iter_unpack("<iqddd", content[: 36 * n_nodes]))
    assert nodes[: len(tree.nodes)] == tree.nodes[["left", "n", "G", "H", "value"]].tolist()

    root = tree.nodes[["feature", "categories", "missing_left", "threshold", "gain"]][0].tolist()
    split = struct.unpack_from("<iiBdddd", content, 36 * n_nodes)
    np.testing.assert_array_equal(split, [*root, *tree._neighbours[0]])

    rest = content[36 * n_nodes + 41 * sum(left >= 0 for left, *_ in nodes) :]
    assert outlines[0]["sets"] == [len(tree.sets), 1]
    words = struct.unpack_from(f"<{len(tree.sets)}q{len(tree.nodes)}d", rest)
    assert list(words) == [*tree.sets[:, 0], *tree._shares]


@pytest.mark.parametrize(
    "part, field, value, message",
    [
        ("nodes", "left", 999, "child index"),
        ("nodes", "left", 0, "cycle"),
        ("nodes", "left", -1, "splits do not match"),
        ("nodes", "value", np.inf, "not finite"),
        ("splits", "feature", 99, "feature is out"),
        ("splits", "feature", -2, "feature is out"),
        ("splits", "categories", 7, "set"),
        ("splits", "missing_left", 2, "default direction"),
        ("splits", "above", -1e9, "outside its gap"),
        ("sets", ..., 2**40, "category code"),
        ("sets", ..., -1, "category code"),
    ],
)
def test_damaged_bytes_are_named(part, field, value, message, packed, tmp_path):
    model, document = packed
    content = bytearray(base64.b64decode(document["packed"]))
    nodes = np.frombuffer(content, NODE, sum(len(tree.nodes) for tree in model.trees_))
    splits = np.frombuffer(content, SPLIT, (nodes["left"] >= 0).sum(), nodes.nbytes)
    sets = np.frombuffer(content, "<i8", 1, nodes.nbytes + splits.nbytes)
    {"nodes": nodes, "splits": splits, "sets": sets}[part][field][0] = value
    damaged = document | {"packed": base64.b64encode(content).decode()}
    (tmp_path / "model.json").write_text(json.dumps(damaged))
    with pytest.raises(ValueError, match=message):
        gbt.load(tmp_path / "model.json")


def test_a_mutated_file_is_refused_or_safe(packed, tmp_path):
    """Interpreted kernels check their bounds, so a stray index would raise an IndexError."""
    path, outcomes = tmp_path / "model.json", set()
    text = path.read_text("utf-8")
    start, first_digit = text.index('"rounds"'), text.rindex(':"') + 2
    texts = [text[:start] + tail for tail in mutations(text[start:], 200)]
    for at in np.random.default_rng(0).integers(first_digit, len(text), 100):
        texts.append(text[:at] + "f17"[at % 3] + text[at + 1 :])
    for mutated in texts:
        path.write_text(mutated, "utf-8")
        try:
            model = gbt.load(path)
        except ValueError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        with gbt.interpreted():
            assert np.isfinite(model.raw_score(X[:3])).all()
    assert outcomes == {"read", "refused"}


def test_the_base64_of_earlier_formats_is_checked(tmp_path):
    document = json.loads((SAVED / "v2" / "packed.json").read_text("utf-8"))
    tree = document["rounds"][0]["trees"][0]
    faults = [(tree["nodes"][:-8], "multiple"), ("*" + tree["nodes"], "base64"), ("", "no nodes")]
    for name, message in ("left", "child index"), ("feature", "feature is out"):
        nodes = np.frombuffer(base64.b64decode(tree["nodes"]), TREE_NODE).copy()
        nodes[name][0] = 10**6
        faults.append((base64.b64encode(nodes).decode(), message))
    for tree["nodes"], message in faults:  # noqa: B020
        (tmp_path / "model.json").write_text(json.dumps(document))
        with pytest.raises(ValueError, match=message):
            gbt.load(tmp_path / "model.json")
