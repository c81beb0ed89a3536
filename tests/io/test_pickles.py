"""What a release pickled or saved opens whole and trains on. New pickles name no class."""

import copy
import json
import pickle
import pickletools
import warnings

import joblib
import numpy as np
import pytest

import gbt
from gbt.estimators.loading import ESTIMATORS
from tests.io.test_files import FORMAT_2, KINDS, SAVED, X, Y, fitted, rows_of
from tests.saved import record
from tests.tables import assert_same_model

# Every class of gbt's that a pickle of a model by dbda2d9 can name, under its path of that time.
FIRST_RELEASE_CLASSES = """
    data.schema.Schema dropout.DART ensemble.Ensemble ensemble.Round ensemble.Setup
    objectives.losses.Huber objectives.losses.LambdaMART objectives.losses.Quantile
    objectives.losses.Tweedie part.Unsaved sampling.GOSS sampling.MVS splitters.methods.Approx
    splitters.methods.Exact splitters.methods.Hist tree.Tree
""".split()
FIRST_RELEASE_CLASSES += [
    f"estimators.{'boosting' if name.startswith('Boosting') else 'family'}.{name}"
    for name in ESTIMATORS
]
# Those that 5db3b82 names in a pickle of a result, or in cloudpickle's copy of a user's own class.
BASES_AND_RESULTS = """
    objectives.base.Objective boosters.sampling.Sampler growth.methods.Proposer
    growth.criteria.Criterion boosters.leaves.LeafRule data.summary.QuantileSummary model.tree.Tree
    experiments.comparison_result.Comparison experiments.cross_validation.CrossValidation
    experiments.benchmarking.Benchmark
""".split()


def assert_replays(model, rows):
    """At each split of the first and the last tree, a new search picks the stored split."""
    for index in {0, len(model.trees_) - 1}:
        stored = model.trees_[index].to_frame()
        for node, split in stored[stored["left"] >= 0].head(2).iterrows():
            candidates = model.explain_split(**rows, tree=index, node=node).candidates
            (chosen,) = candidates[candidates["chosen"]].to_dict("records")
            assert chosen["feature"] == split["feature"]
            assert chosen["n_left"] == stored["n"][split["left"]]
            assert chosen["gain"] == pytest.approx(split["gain"], rel=1e-12, abs=1e-12)


def assert_replays_or_advises(model, rows):
    """A model that was trained by older rules may refuse, but never shows another search."""
    try:
        assert_replays(model, rows)
    except ValueError as error:
        assert "earlier gbt" in str(error) and "fit it again" in str(error)


def assert_goes_on(model, rows):
    """A warm start adds rounds by today's rules, and leaves the earlier trees as they were."""
    table = rows["X"]
    n_rounds = model.n_estimators_
    before = [tree.predict(table) for tree in model.trees_]
    model.set_params(warm_start=True, n_estimators=n_rounds + 2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*will swamp")  # It had λ = 1, and keeps it.
        model.fit(**rows)
    assert model.n_estimators_ > n_rounds and np.isfinite(model.raw_score(table)).all()
    for tree, predicted in zip(model.trees_, before):
        np.testing.assert_array_equal(tree.predict(table), predicted)
    if model.trees_:
        newest = model.explain_split(**rows, tree=len(model.trees_) - 1)
        assert newest.stopped or newest.candidates["chosen"].sum() == 1


@pytest.mark.parametrize("name", [*KINDS, "parts", "hist"])
def test_a_released_pickle_opens_whole(name, tmp_path):
    model = joblib.load(SAVED / "pickles" / "dbda2d9.joblib")[name]
    expected = json.loads((SAVED / "pickles" / "dbda2d9.json").read_text())[name]
    table = X.iloc[:, :3].fillna(0) if name == "linear" else X
    model.save(tmp_path / "model.json")
    for again in model, pickle.loads(pickle.dumps(model)), gbt.load(tmp_path / "model.json"):
        np.testing.assert_allclose(again.raw_score(table[:8]), expected, rtol=1e-14)
        assert repr(again) == repr(model) and len(again.history_) == again.n_estimators_


def test_a_released_pipeline_predicts_and_refits():
    pipeline, expected = joblib.load(SAVED / "pickles" / "dbda2d9-pipeline.joblib")
    assert pipeline.predict(X[:8]).tolist() == expected
    assert_replays_or_advises(pipeline[-1], {"X": X, "y": Y})
    assert pipeline.fit(X, Y).predict(X[:8]).tolist() == expected


@pytest.mark.parametrize("name", KINDS)
def test_a_pickle_names_one_function_of_gbt(name):
    model, table = fitted(name)
    packed = pickle.dumps(model, protocol=2)
    named = {arg for code, arg, _ in pickletools.genops(packed) if code.name == "GLOBAL"}
    assert {own for own in named if own.startswith("gbt")} == {"gbt _unpickle"}
    for again in pickle.loads(packed), copy.deepcopy(model), copy.copy(model):
        assert repr(again) == repr(model) and again.history_.equals(model.history_)
        np.testing.assert_array_equal(again.predict(table), model.predict(table), strict=True)


class Halved(gbt.Objective):
    def gradients(self, y, score):
        return (score - y) / 2, 0.5


class Mine(gbt.BoostingRegressor):
    pass


def test_plug_ins_subclasses_and_other_attributes_survive():
    model = Mine(objective=Halved(), n_estimators=2, random_state=np.random.default_rng(0))
    model.fit(X, Y).note = {"itself": model}
    again = pickle.loads(pickle.dumps(model))
    assert type(again) is Mine and again.note["itself"] is again and again.objective == Halved()
    assert_same_model(again, model)
    assert again.explain_split(X, Y, tree=1).candidates["chosen"].any()


@pytest.mark.parametrize("path", FIRST_RELEASE_CLASSES + BASES_AND_RESULTS)
def test_each_class_in_a_released_pickle_is_found(path):
    module, _, name = f"gbt.{path}".rpartition(".")
    assert pickle.loads(f"c{module}\n{name}\n.".encode()).__name__ == name


PICKLES = [("5cba237", name) for name in record.unfitted_models()]
PICKLES += [("5db3b82", name) for name in record.unfitted_models() | record.models_since_format_3()]


@pytest.mark.parametrize("release, name", PICKLES)
def test_a_pickle_predicts_as_it_did_and_goes_on(release, name, tmp_path):
    model = joblib.load(SAVED / "pickles" / f"{release}.joblib")[name]
    expected = json.loads((SAVED / "pickles" / f"{release}.json").read_text())[name]
    rows = record.training_rows(name)
    np.testing.assert_allclose(model.raw_score(rows["X"][:8]), expected["scores"], rtol=1e-14)

    model.save(tmp_path / "model.json")
    saved_again = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(saved_again.raw_score(rows["X"]), model.raw_score(rows["X"]))
    assert_replays_or_advises(saved_again, rows)
    if "warm_start" in model.get_params():
        assert_goes_on(model, rows)


@pytest.mark.parametrize("release", ["5cba237", "5db3b82"])
def test_parts_and_a_dataset_that_were_pickled_alone_open(release):
    """That is how a search's grid holds them."""
    *parts, dataset = pickle.loads((SAVED / "pickles" / f"{release}-parts.pickle").read_bytes())
    assert parts == [
        gbt.Exact(),
        gbt.Hist(15),
        gbt.Approx(0.2),
        gbt.GOSS(0.4, 0.3),
        gbt.MVS(0.6),
        gbt.DART(0.5),
        gbt.Huber(),
        gbt.Quantile([0.1, 0.9]),
        gbt.Tweedie(),
        gbt.LambdaMART(),
        gbt.LinearLeaves(),
        gbt.HonestLeaves(),
    ]
    assert dataset.shape == (3, 2) and dataset.y.tolist() == [1, 2, 3]


# The rows that v2/offset.json was fitted to are not known.
EARLIER_FILES = [f"v1/{name}" for name in KINDS]
EARLIER_FILES += [f"v2/{name}" for name in FORMAT_2 if name != "offset"]


@pytest.mark.parametrize("path", EARLIER_FILES)
def test_a_file_of_format_1_or_2_goes_on(path):
    model, rows = gbt.load(SAVED / f"{path}.json"), rows_of(path[3:])
    if model.trees_:
        assert_replays_or_advises(model, rows)
    if "warm_start" in model.get_params():
        assert_goes_on(model, rows)


def test_an_old_model_replays_while_the_rules_agree_and_else_says_to_fit_again(tmp_path):
    table, y = record.shops()
    table = table[["price", "size"]]
    path = tmp_path / "model.json"
    gbt.BoostingRegressor(n_estimators=2, max_depth=2).fit(table, y).save(path)
    document = json.loads(path.read_text("utf-8"))
    document["setups"][0]["version"] = 3
    path.write_text(json.dumps(document))
    assert_replays(gbt.load(path), {"X": table, "y": y})

    document["rounds"][0]["trees"][0]["gain"][0] *= 2  # as if by another rule
    path.write_text(json.dumps(document))
    for look in "explain_split", "explain_round", "regrets":
        with pytest.raises(ValueError, match="earlier gbt.*fit it again"):
            getattr(gbt.load(path), look)(table, y)
