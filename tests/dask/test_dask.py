"""On real worker processes, which listen on loopback only."""

import os
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.metrics import root_mean_squared_error

import gbt
from tests.combinations import KINDS as KINDS_DRAWN
from tests.combinations import Meddling, fitted_draws, is_refused
from tests.data.test_dataset import SIDE, Shifted
from tests.objectives.test_scores import KINDS, given
from tests.tables import assert_same_model, classes, frame, numbers

X, Y = frame(1200)
LABELS = np.array(["a", "b", "c"])[classes(Y, 3)]
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dask")]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as own, Client(own) as client:
        yield client


def sized(client, count):
    client.cluster.scale(count)
    client.wait_for_workers(count)
    deadline = time.monotonic() + 120
    while len(client.nthreads()) > count and time.monotonic() < deadline:  # Some are still closing.
        time.sleep(0.1)
    assert len(client.nthreads()) == count
    return client


@pytest.fixture
def four_workers(cluster):
    return sized(cluster, 4)


def cut(values, bounds):
    parts = [values[a:b] for a, b in zip([0, *bounds], [*bounds, values.shape[0]])]
    if sparse.issparse(values):
        pieces = [da.from_delayed(dask.delayed(part), part.shape, meta=part[:0]) for part in parts]
        return da.concatenate(pieces)
    if isinstance(values, np.ndarray):
        return da.concatenate([da.from_array(own, -1) for own in parts])
    return dd.from_map(
        lambda k: parts[k], range(len(parts)), meta=values[:0], enforce_metadata=False
    )


MODELS = [
    (gbt.BoostingClassifier(subsample=0.7, colsample_bynode=0.6, min_samples_leaf=3), LABELS),
    (
        gbt.BoostingClassifier(
            sampler="goss", growth="leafwise", max_leaves=6, class_weight="balanced"
        ),
        LABELS,
    ),
    (gbt.BoostingRegressor(objective="absolute", sampler="mvs", validation_fraction=0.2), Y),
]


@pytest.mark.parametrize("workers", [1, 2, 3, 4])
def test_every_strategy_gives_the_single_machine_model(cluster, workers):
    """The rows are sorted by label, some partitions are empty, and one row has its own category."""
    client, order = sized(cluster, workers), np.argsort(LABELS, kind="stable")
    table, weights = X.iloc[order].reset_index(drop=True), np.linspace(0, 2, 1200)
    table.loc[1199, "town"] = "rare"
    for k, (model, y) in enumerate(MODELS):
        model, y = (
            model._unfitted().set_params(n_estimators=2, max_depth=3, random_state=0),
            y[order],
        )
        bounds = [[0, 400, 400, 800], [7], [100, 333, 600, 601, 1000]][(k + workers) % 3]
        local = model._unfitted().fit(table, y, weights, [(table[:50], y[:50])])
        top_k = len(local._ensemble.schema.kinds)  # So voting elects every column, derived or not.
        for strategy in "data", "feature", "voting":
            found = gbt.dask.fit(
                model, cut(table, bounds), cut(y, bounds), strategy, top_k, client,
                sample_weight=weights, eval_set=[(cut(table[:50], []), y[:50])],
            )  # fmt: skip
            assert_same_model(found, local)
            pd.testing.assert_frame_equal(found.history_, local.history_)
            assert (found.communication_["bytes"] > 0).all() == (workers > 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_drawn_models_are_those_of_one_machine(cluster):
    client, compared = sized(cluster, 2), {"data": 0, "feature": 0}
    seeds = [
        seed
        for seed in range(4000, 4130)
        if KINDS_DRAWN[seed % len(KINDS_DRAWN)].startswith("Boosting")
    ]
    for seed, local, rows in fitted_draws(seeds, most_rows=400):
        table, strategy = rows.pop("X"), ["data", "feature"][seed % 3 == 0]
        parts = cut(table, [table.shape[0] // 3])
        found = []

        def fit(found=found, local=local, parts=parts, strategy=strategy, rows=rows):
            model = local._unfitted()
            found.append(gbt.dask.fit(model, parts, strategy=strategy, client=client, **rows))

        if is_refused(fit):
            continue
        if strategy == "data" and local.split_method == "approx":
            continue  # Merged summaries depend on the partitions.
        assert_same_model(found[0], local)
        offset = rows.get("offset")
        np.testing.assert_array_equal(
            found[0].raw_score(table, offset), local.raw_score(table, offset)
        )
        assert [str(tree) for tree in found[0].trees_] == [str(tree) for tree in local.trees_]
        if local.leaf != gbt.LinearLeaves():
            np.testing.assert_array_equal(found[0].contributions(table), local.contributions(table))
        compared[strategy] += 1
    assert min(compared.values()) >= 5


@pytest.mark.parametrize("strategy", ["data", "voting", "feature"])
def test_rare_categories_calibration_and_new_categories(cluster, strategy):
    client, table = sized(cluster, 2), X.assign(shop=[f"s{k % 150}" for k in range(1200)])
    y = Y + np.sin(np.arange(1200) % 150)
    model = gbt.BoostingRegressor(objective="normal", n_estimators=2, max_depth=3, warm_start=True)
    found = gbt.dask.fit(model, cut(table, [500]), y, strategy, client=client)
    assert model.fit(table, y).trees_[0].schema.orders
    np.testing.assert_array_equal(found.raw_score(table), model.raw_score(table))

    table.loc[1000:, "town"] = "new"
    found = gbt.dask.fit(
        found.set_params(n_estimators=4, calibration=None),
        cut(table, [500]),
        y + 9 * (table.town == "new"),
        strategy,
        client=client,
    )
    model.set_params(n_estimators=4, calibration=None).fit(table, y + 9 * (table.town == "new"))
    np.testing.assert_array_equal(found.raw_score(table), model.raw_score(table))
    others = set(table["town"].dropna()) - {"new"}
    assert any(set(tree.categories_left(0) or ()) in ({"new"}, others) for tree in found.trees_)


def test_copies_on_other_workers_and_a_slope_for_each_shop(cluster):
    shop = np.arange(1200) % 60
    rows = np.r_[np.arange(1200), np.arange(0, 1200, 3)]
    price = np.cos(np.arange(1200))
    table = X.assign(shop=pd.Categorical(shop), price=price).iloc[rows].reset_index(drop=True)
    y = (Y + 4 * np.sin(shop) * price)[rows]
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=3)
    found = gbt.dask.fit(model, cut(table, [500]), y, client=sized(cluster, 2))
    assert "slope on price" in model.fit(table, y).trees_[0].schema.orders[0].names
    np.testing.assert_array_equal(found.raw_score(table), model.raw_score(table))


@pytest.mark.parametrize("strategy", ["data", "feature"])
def test_intervals_several_labels_and_gaps_in_y(cluster, strategy):
    def on_both(kind, y, **params):
        model = kind(n_estimators=3, max_depth=3, random_state=0, **params)
        found = gbt.dask.fit(model, cut(X, [500]), y, strategy, client=sized(cluster, 2))
        np.testing.assert_array_equal(found.raw_score(X), model.fit(X, y).raw_score(X))
        return found, model

    found, local = on_both(gbt.BoostingRegressor, Y, calibration=True)
    np.testing.assert_array_equal(found.predict_interval(X), local.predict_interval(X))
    on_both(gbt.BoostingClassifier, np.column_stack([Y > 0, Y > 1]), calibration=True)
    on_both(gbt.BoostingRegressor, np.column_stack([Y, np.where(Y > 1, np.nan, Y**2)]))


def test_a_warm_start_notes_a_new_offset_and_rounds_share_their_means(cluster):
    client, table = sized(cluster, 2), X.assign(shop=[f"s{k % 150}" for k in range(1200)])
    y, offset = Y + 3 * np.sin(np.arange(1200) % 150), np.linspace(0, 1, 1200)
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=3, warm_start=True).fit(table, y)
    model.set_params(n_estimators=3)
    found = gbt.dask.fit(model, cut(table, [500]), y, client=client, offset=offset)
    assert found.trees_[1].schema.orders[-1] is found.trees_[2].schema.orders[-1]
    with pytest.raises(ValueError, match="trained with an offset"):
        gbt.dask.predict(found, cut(table, [500]))
    left_out = gbt.dask.predict(found, cut(table, [500]), offset=0).compute()
    np.testing.assert_array_equal(left_out, found.predict(table, offset=0))


def test_sampled_edges_and_other_parts(four_workers):
    X, y = numbers(150_000, 3, gaps=0.1)
    for extra in (
        {},
        {"growth": "oblivious"},
        {"gradient_bits": 4},
        {"dropout": gbt.DART(0.9), "monotone_constraints": [1, 0, 0]},
    ):
        model = gbt.BoostingRegressor(n_estimators=2, max_depth=3, random_state=0, **extra)
        found = gbt.dask.fit(model, da.from_array(X, (17_001, 2)), da.from_array(y, 40_000))
        assert_same_model(found, model.fit(X, y))


@pytest.mark.parametrize("method", ["exact", "local", "approx"])
def test_feature_parallel_works_with_every_method(four_workers, method):
    model = gbt.BoostingRegressor(split_method=method, n_estimators=3)
    assert_same_model(gbt.dask.fit(model, cut(X, [500]), Y, "feature"), model.fit(X, Y))


def test_merged_summaries_propose_as_well_as_one_machine(four_workers):
    model = gbt.BoostingRegressor(split_method="approx", n_estimators=10, max_depth=3)
    found = gbt.dask.fit(model, cut(X, [300, 600, 900]), Y)
    assert found.history_.iloc[-1, 0] == pytest.approx(
        model.fit(X, Y).history_.iloc[-1, 0], rel=0.02
    )


def test_voting_on_20_of_500_columns(four_workers):
    X, y = numbers(16_000, 500)
    X, y = X.astype("f4"), y + X[:, 100:130].sum(axis=1) / 4
    model = gbt.BoostingRegressor(
        n_estimators=10, max_depth=4, learning_rate=0.3, split_method=gbt.Hist(63)
    )
    voting, data = (
        gbt.dask.fit(model, da.from_array(X[:12_000], (3000, -1)), y[:12_000], own)
        for own in ("voting", "data")
    )
    losses = [
        root_mean_squared_error(y[12_000:], own.predict(X[12_000:])) for own in (voting, data)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.005)
    assert voting.communication_["bytes"].sum() < data.communication_["bytes"].sum() / 4
    assert len(gbt.plot_communication({"voting": voting, "data": data}).lines) == 2


@pytest.mark.parametrize("seed", [0, 5])
def test_a_warm_start_goes_on_as_it_does_on_one_machine(four_workers, seed):
    model = gbt.BoostingRegressor(
        n_estimators=2, subsample=0.6, validation_fraction=0.2, category_penalty=1, random_state=0
    )
    model.fit(X, Y).set_params(warm_start=True, n_estimators=4, random_state=seed)
    assert_same_model(gbt.dask.fit(model, cut(X, [300, 700]), Y), model.fit(X, Y))


def test_predict_returns_a_collection(cluster):
    model = gbt.BoostingClassifier(n_estimators=2).fit(X, LABELS)
    assert gbt.dask.predict(model, cut(X, [0, 500])).compute().tolist() == model.predict(X).tolist()
    array = numbers(1200)[0]
    found = gbt.dask.predict(
        model.fit(array, LABELS), da.from_array(array, (500, 2)), "predict_proba"
    )
    np.testing.assert_array_equal(found.compute(), model.predict_proba(array))


@pytest.mark.parametrize("strategy", ["data", "feature"])
def test_a_killed_worker_is_survived(cluster, strategy, tmp_path):
    client, mark = sized(cluster, 4), tmp_path / "killed"

    def die_once(run):
        if run.n_rounds == 4 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    model = gbt.BoostingRegressor(
        n_estimators=8, subsample=0.7, random_state=0, callbacks=[die_once]
    )
    found = gbt.dask.fit(model, cut(X, [300, 600, 900]), Y, strategy, client=client)
    assert mark.exists()
    assert_same_model(found, model.fit(X, Y))


def test_an_error_on_one_worker_ends_all_with_its_cause(four_workers):
    def fail(run):
        if run.n_rounds == 3:
            raise ZeroDivisionError("the real cause")

    model, parts = gbt.BoostingRegressor(n_estimators=5), cut(X, [300, 600, 900])
    with pytest.raises(ZeroDivisionError, match="real cause") as caught:
        gbt.dask.fit(model._unfitted().set_params(callbacks=[fail]), parts, Y)
    assert_same_model(caught.value.model, gbt.BoostingRegressor(n_estimators=2).fit(X, Y))
    with pytest.raises(ValueError, match="y contains NaN"):
        gbt.dask.fit(model, parts, np.append(Y[1:], np.nan))
    assert_same_model(gbt.dask.fit(model, parts, Y), model.fit(X, Y))


def test_data_that_cannot_be_rebuilt_ends_the_fit(cluster):
    client, (X, y) = sized(cluster, 4), numbers(400)
    parts = [
        client.scatter(own, workers=[at]) for own, at in zip(np.split(X, 4), client.nthreads())
    ]
    table = da.concatenate([da.from_delayed(own, (100, 5), float) for own in parts])

    def die(run):
        if run.n_rounds == 3:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(RuntimeError, match="cannot rebuild") as caught:
        gbt.dask.fit(gbt.BoostingRegressor(callbacks=[die]), table, y)
    assert caught.value.model.n_estimators_ == 2
    assert client.submit(abs, -1).result() == 1


@pytest.mark.parametrize(
    "params, name",
    [
        ({"split_method": "exact"}, "exact"),
        ({"eval_metric": "r2"}, "r2"),
        ({"crosses": True}, "crosses"),
        ({"cv": 3}, "cv"),
        ({"base_learner": "linear"}, "linear"),
        ({"chooser": Meddling()}, "a chooser"),
    ],
)
def test_what_a_strategy_cannot_do_is_refused(params, name):
    with pytest.raises(ValueError, match=name):
        gbt.dask.fit(gbt.BoostingRegressor(**params), cut(X, []), Y)


def test_a_paused_worker_is_left_out_and_no_queue_stays_behind(four_workers):
    def set_status(name, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = type(dask_worker.status)[name]

    paused, model = [min(four_workers.nthreads())], gbt.BoostingRegressor(n_estimators=3)
    four_workers.run(set_status, "paused", workers=paused)
    try:
        found = gbt.dask.fit(model, cut(X, [300, 600, 900]), Y)
    finally:
        four_workers.run(set_status, "running", workers=paused)
    assert_same_model(found, model.fit(X, Y))
    assert not four_workers.run_on_scheduler(
        lambda dask_scheduler: list(dask_scheduler.extensions["queues"].queues)
    )


def test_a_worker_that_is_lost_just_before_the_scatter(cluster, monkeypatch):
    client, model, lost = sized(cluster, 4), gbt.BoostingRegressor(n_estimators=3), []
    scatter = client.scatter

    def lose_a_worker(*args, workers, **options):
        if not lost:
            lost.append(workers[0])
            client.restart_workers(lost)
        return scatter(*args, workers=workers, **options)

    monkeypatch.setattr(client, "scatter", lose_a_worker)
    assert_same_model(gbt.dask.fit(model, cut(X, [300, 600, 900]), Y), model.fit(X, Y))
    assert lost


def test_a_workers_warning_reaches_the_client(four_workers):
    with pytest.warns(UserWarning, match="will swamp"):
        model = gbt.BoostingRegressor(n_estimators=1, reg_lambda=1.0)
        gbt.dask.fit(model, cut(X, [600]), Y, sample_weight=0 * Y + 1e-6)


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"forest"}))
def test_each_new_kind_is_distributed_or_refused(name, four_workers):
    model, data = KINDS[name][0]._unfitted().set_params(random_state=0), given(name, 300)
    if name in ("honest", "linear", "cox"):
        with pytest.raises(ValueError, match="use strategy='feature'"):
            gbt.dask.fit(model, data)
    strategy = "feature" if name in ("honest", "linear", "cox") else "data"
    assert_same_model(gbt.dask.fit(model, data, strategy=strategy), model.fit(data))


def test_offsets_and_side_columns_follow_their_partitions(four_workers):
    table, y = numbers(600)
    model = gbt.BoostingRegressor(objective=Shifted(), n_estimators=3, random_state=0)
    parts, side = (
        da.from_array(table, (170, -1)),
        {k: da.from_array(v, 99) for k, v in SIDE.items()},
    )
    held = gbt.Dataset(parts, y, offset=table[:, 0], side=side)
    found = gbt.dask.fit(model, parts, y, offset=table[:, 0], side=side, eval_set=[held])
    assert_same_model(found, model.fit(table, y, offset=table[:, 0], side=SIDE))
    np.testing.assert_allclose(found.history_["valid_loss"], model.history_["train_loss"])
    spread = gbt.dask.predict(found, parts, offset=parts[:, 0]).compute()
    np.testing.assert_array_equal(spread, model.predict(table, table[:, 0]))


def test_losses_that_measure_their_rows_and_a_far_value(cluster):
    table, y = numbers(1200)
    table[:2, 0] = -999
    y[-1] = 500
    for objective in "poisson", "huber", "normal":
        model = gbt.BoostingRegressor(objective=objective, n_estimators=3, max_depth=3)
        model.set_params(random_state=0)
        found = gbt.dask.fit(model, cut(table, [500]), np.abs(y), "data", client=sized(cluster, 2))
        assert_same_model(found, model.fit(table, np.abs(y)))
