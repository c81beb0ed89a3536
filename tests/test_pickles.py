"""Pickles of released versions open, new ones name no inner class, and old import paths lead on."""

import copy
import json
import pickle
import pickletools
import pkgutil

import joblib
import numpy as np
import pytest

import gbt
from tests.tables import assert_same_model
from tests.test_files import KINDS, SAVED, X, Y, fitted

RELEASED_PATHS = """boosters.adaboost boosters.bagging.Bagging data.presort.presort
    data.summary.QuantileSummary dropout.DART grower.Grower.columns_for kernels.binning.bin_entries
    kernels.bundling.colour kernels.gain.leaf_weight kernels.gain.loss_drop kernels.gain.split_gain
    kernels.histogram.add_narrow kernels.histogram_step.plan_builds kernels.impurity
    kernels.intrinsics.prefetch kernels.losses.evaluate kernels.nodes.write_tree
    kernels.predict.predict kernels.proposals.propose_globally kernels.quantiles.choose_cuts
    kernels.ranking.lambdas kernels.scan.order_categories kernels.scan.scan_buckets
    kernels.shap.tree_shap kernels.sorted_step.gather_buckets kernels.sorted_step.propose_locally
    kernels.sorted_step.search_node objectives.minimise.best_steps queues.Leafwise sampling.GOSS
    sampling.MVS splitters.distributed splitters.oblivious.share_split tree.Tree""".split()


@pytest.mark.parametrize("name", [*KINDS, "parts", "hist"])
def test_a_released_pickle_opens_whole(name, tmp_path):
    model = joblib.load(SAVED / "pickles" / "dbda2d9.joblib")[name]
    expected = json.loads((SAVED / "pickles" / "dbda2d9.json").read_text())[name]
    table = X.iloc[:, :3].fillna(0) if name == "linear" else X
    model.save(tmp_path / "model.json")
    for again in model, pickle.loads(pickle.dumps(model)), gbt.load(tmp_path / "model.json"):
        np.testing.assert_allclose(again.raw_score(table[:8]), expected, rtol=1e-14)
        assert repr(again) == repr(model) and len(again.history_) == again.n_estimators_


def test_a_released_pipeline_predicts_explains_and_refits():
    pipeline, expected = joblib.load(SAVED / "pickles" / "dbda2d9-pipeline.joblib")
    assert pipeline.predict(X[:8]).tolist() == expected
    assert pipeline[-1].explain_split(X, Y, tree=2).candidates["chosen"].sum() == 1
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


def test_the_import_paths_of_released_docs_lead_on():
    for path in RELEASED_PATHS:
        assert pkgutil.resolve_name(f"gbt.{path}")
