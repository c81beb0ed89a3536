"""Input as people hold it gives the clean model; bad input gets an error that names the cause."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gbt
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

X, Y = numbers(200)
WHOLE = (X * 8).round() + 40
GAPS = np.where(X[:, ::-1] > 1, np.nan, WHOLE)


def fit(X, y=Y, *args, **params):
    return gbt.BoostingRegressor(**{"n_estimators": 4} | params).fit(X, y, *args)


def frozen(array):
    return np.broadcast_to(array, array.shape)


def times(X):
    """Through NumPy, since pandas 2.2 reads unset memory when it turns NaN into a time."""
    return pd.DataFrame(X.astype("datetime64[s]"))


FORMS = {
    **{
        own: (WHOLE, lambda X, own=own: X.astype(own))
        for own in ("f2", "f4", "g", "i1", "u8", ">f8", ">f4", ">i4")
    },
    **{
        own: (GAPS, lambda X, own=own: pd.DataFrame(X).astype("Float64").astype(own))
        for own in ("Int64", "UInt8", "Float32", "int64[pyarrow]", "double[pyarrow]", object)
    },
    "fortran": (GAPS, np.asfortranarray),
    "strided": (GAPS, lambda X: np.repeat(X, 2, axis=1)[:, ::2]),
    "read-only": (GAPS, frozen),
    "masked": (GAPS, lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X))),
    "None": (GAPS, lambda X: np.where(np.isnan(X), None, X)),
    "lists": (GAPS, lambda X: np.where(np.isnan(X), None, X).tolist()),
    "decimal": (WHOLE, lambda X: pd.DataFrame(X).map(decimal.Decimal)),
    "polars": (GAPS, lambda X: pl.DataFrame(X, nan_to_null=True).fill_nan(None).cast(pl.Int32)),
    "bool": ((X > 0) * 1.0, lambda X: X > 0),
    "boolean": (np.sign(GAPS - 40).clip(0), lambda X: pd.DataFrame(X).astype("boolean")),
    "bool objects": (np.sign(GAPS - 40).clip(0), lambda X: np.where(np.isnan(X), None, X > 0)),
    "datetime": (GAPS, lambda X: times(X).astype("datetime64[ns]")),
    "zoned": (
        GAPS,
        lambda X: times(X).apply(lambda c: c.dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-9")),
    ),
    "arrow time": (
        GAPS,
        lambda X: times(X).astype("timestamp[ms][pyarrow]"),
    ),
    "timedelta": (GAPS, lambda X: pd.DataFrame(X.astype("timedelta64[s]").astype("m8[ns]"))),
    "numpy time": (WHOLE, lambda X: X.astype(int).astype("M8[s]")),
}


@pytest.mark.parametrize("name", FORMS, ids=str)
def test_every_form_gives_the_clean_model(name):
    clean, convert = FORMS[name]
    expected, model = fit(clean), fit(convert(clean))
    assert_same_model(model, expected)
    np.testing.assert_array_equal(model.predict(convert(clean)), expected.predict(clean))


def test_every_form_of_text_gives_one_model():
    X, y = frame()
    expected, text = fit(X, y), X.astype({"kind": object, "town": object})
    polars = pl.from_pandas(X)
    for form in (
        text, text.convert_dtypes(), text.convert_dtypes(dtype_backend="pyarrow"), text.to_numpy(),
        text.to_numpy().tolist(), polars, polars.to_arrow(),
        polars.cast({"kind": pl.Enum(["c", "b", "a"])}),
    ):  # fmt: skip
        assert_same_model(fit(form, y), expected)
        np.testing.assert_array_equal(expected.predict(form), expected.predict(X))


@pytest.mark.parametrize(
    "names",
    [list("abcde"), [4, 3, 0, 1, 2], [(1, own) for own in "abcde"], ["[", "<", " ", "", "\n"]],
)
def test_columns_are_matched_by_name(names):
    table = pd.DataFrame(X, columns=names)
    model = fit(table)
    np.testing.assert_array_equal(model.predict(table.iloc[:, [2, 0, 4, 1, 3]]), fit(X).predict(X))
    for other, message in [
        (table.iloc[:, 1:], "Missing|features"),
        (table.set_axis([*names[:4], "new"], axis=1), "new"),
        (table.iloc[:, [0, 1, 2, 3, 3]], "more than one column"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(other)


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes"],
        [False, True],
        [-1, 1],
        [3, 70],
        [0.0, 1.0],
        pd.array([1, 2]),
        pd.Categorical(["a", "b"], ["z", "b", "a"]),
    ],
)
def test_labels(labels):
    y, expected = (
        pd.Series(labels).take(classes(Y)),
        gbt.BoostingClassifier(n_estimators=3).fit(X, classes(Y)),
    )
    for form in y, y.tolist(), pl.Series(y.tolist()):
        model = gbt.BoostingClassifier(n_estimators=3).fit(X, form)
        assert_same_model(model, expected)
        assert model.predict(X).tolist() == [labels[own] for own in expected.predict(X)]
    with pytest.warns(match="column-vector"):
        assert_same_model(model.fit(X, y.to_frame()), expected)


@pytest.mark.parametrize("dtype", [">f8", ">i4", ">U1"])
def test_big_endian_labels_and_queries(dtype):
    y, qid = classes(Y, 3), np.arange(len(Y)) % 7
    ours, clean = (gbt.BoostingClassifier(n_estimators=3) for _ in range(2))
    assert_same_model(ours.fit(X, y.astype(dtype)), clean.fit(X, y))
    ours, clean = (gbt.BoostingRanker(n_estimators=3) for _ in range(2))
    assert_same_model(ours.fit(X, y, qid=qid.astype(dtype)), clean.fit(X, y, qid=qid))


def test_an_eval_set_with_other_categories_and_classes():
    X, y = frame()
    y, model = classes(y, 3), gbt.BoostingClassifier(n_estimators=3)
    other = X[y < 2].assign(town="elsewhere")
    model.fit(X, y, eval_set=[(other, y[y < 2])])
    p = model.predict_proba(other)[np.arange(len(other)), y[y < 2]]
    assert model.history_["valid_log_loss"].iloc[-1] == pytest.approx(-np.log(p).mean())
    with pytest.raises(ValueError, match=r"eval_set.*\[3\]"):
        model.fit(X, y, eval_set=[(X, y + 1)])


CLASSIFIERS = [gbt.BoostingClassifier(split_method=own, n_estimators=30) for own in METHODS]
CLASSIFIERS += [gbt.DecisionTreeClassifier(), gbt.AdaBoostClassifier(max_depth=3)]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_the_smallest_and_emptiest_tables(model):
    assert model.fit(X, ["only"] * 200).predict(X[:1]).tolist() == ["only"]
    assert model.predict_proba(X[:1]).tolist() == [[1]]
    assert model.fit([[1.0]], [5]).predict([[2.0]]).tolist() == [5]
    y = np.append(X[:-1, 0] > 0, 2)
    assert model.fit(X[:, :1], y).score(X[:, :1], y) > 0.95 and len(model.classes_) == 3
    useless = pd.DataFrame(
        {"same": [3.0] * 200, "gone": np.nan, "none": None, "zero": 0, "word": "w"}
    )
    assert model.fit(useless, Y > -1).predict(useless).all()
    assert model.predict(useless[:0]).shape == (0,)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, -1.7e308, 1.7e308, np.inf],
        [-5e-324, 0.0, 5e-324, 1e-308],
        1 + np.arange(4) * 2.0**-52,
        (1 + np.arange(4) * 2.0**-23).astype("f4"),
        20240115 + np.arange(4),
        [-np.inf, np.nan, np.inf, 0],
    ],
    ids=str,
)
def test_thresholds_separate_any_distinct_values(method, values):
    X, y = np.tile(values, 3)[:, None], np.tile([0.0, 9, 1, 5], 3)
    model = fit(X, y, split_method=method, n_estimators=1, learning_rate=1, reg_lambda=0)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_targets_of_any_offset_and_scale(method):
    rules = {"split_method": method, "max_depth": 2, "min_samples_leaf": 9}
    expected = fit(X, Y, **rules).predict(X)
    np.testing.assert_allclose(fit(X, Y + 1e9, **rules).predict(X) - 1e9, expected, atol=1e-5)
    for scale in 1e-12, 1e100:
        np.testing.assert_allclose(fit(X, Y * scale, **rules).predict(X) / scale, expected)


def test_one_outlier_does_not_round_the_other_rows_away():
    y = np.append(Y[:-1], 1e15)
    assert np.abs(gbt.DecisionTreeRegressor().fit(X, y).predict(X) - y)[:-1].max() < 1e-3
    model = fit(X, y, n_estimators=5, learning_rate=1, reg_lambda=0, max_depth=None)
    assert np.abs(model.predict(X) - y)[:-1].max() < 1e-2


@pytest.mark.parametrize("method", METHODS)
def test_weights(method):
    counts = np.random.default_rng(0).integers(3, size=200)
    repeated = fit(np.repeat(X, counts, axis=0), np.repeat(Y, counts), split_method=method)
    np.testing.assert_allclose(
        fit(X, Y, counts, split_method=method).predict(X), repeated.predict(X)
    )
    tree = gbt.DecisionTreeRegressor(split_method="exact" if method is METHODS[1] else method)
    np.testing.assert_allclose(tree.fit(X, Y, np.logspace(-6, 6, 200)).predict(X), Y, atol=1e-3)
    with pytest.warns(UserWarning, match="too light"):
        fit(X, Y, np.append(1e-25, np.ones(199)), split_method=method)


@pytest.mark.parametrize("params", [{}, {"objective": "exponential"}, {"objective": "softmax"}])
def test_separable_classes_for_two_thousand_rounds(params):
    y = X[:, 0] > 0
    model = gbt.BoostingClassifier(
        n_estimators=2000, learning_rate=1, reg_lambda=0, min_child_weight=0, **params
    )
    assert np.isfinite(model.fit(X, y).raw_score(X)).all() and model.score(X, y) == 1
    assert np.isfinite(model.history_).all(axis=None)


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_a_depth_of_100_costs_only_the_tree_that_grows(method):
    assert_same_model(
        fit(X, max_depth=100, split_method=method), fit(X, max_depth=None, split_method=method)
    )


TABLE = pd.DataFrame(X, columns=list("abcde"))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: fit(X, np.append(Y[1:], np.nan)), "y contains NaN.*199"),
        (lambda: fit(X, np.append(Y[1:], np.inf)), "infinity"),
        (lambda: fit(X, Y[1:]), "200 rows but y has 199"),
        (lambda: fit(X[:0], Y[:0]), "empty"),
        (lambda: fit(X[:, 0]), "2D"),
        (lambda: fit(X, Y, -np.ones(200)), "negative"),
        (lambda: fit(X, Y, np.zeros(200)), "zero"),
        (lambda: fit(X).predict(X[:, 1:]), "4 features.*expecting 5"),
        (lambda: fit(X, max_depth=0), "max_depth"),
        (lambda: fit(X, learning_rate=np.nan), "learning_rate"),
        (lambda: fit(X, split_method="best"), "split_method"),
        (lambda: fit(X, split_method=gbt.Hist(10**7)), "max_bins"),
        (lambda: fit(X, sampler="goss", subsample=0.5), "subsample"),
        (lambda: fit(X, objective="poisson"), "y >= 0"),
        (lambda: fit(X, early_stopping_rounds=3), "eval_set"),
        (lambda: fit(X, base_learner="linear", max_depth=3), "max_depth"),
        (lambda: fit(GAPS, base_learner="linear"), "column 0 has NaN"),
        (lambda: fit(TABLE.assign(c=[1, "x"] * 100)), "'c' mixes"),
        (lambda: fit(TABLE.assign(c=2**60 + np.arange(200))), "'c' holds integers"),
        (lambda: fit(TABLE).predict(TABLE.assign(c="x")), "'c' held number"),
        (
            lambda: fit(
                pd.DataFrame({"id": np.arange(2**17 + 1).astype(str)}), np.zeros(2**17 + 1)
            ),
            "'id'.*limit",
        ),
        (lambda: fit(np.broadcast_to(0.0, (2**31, 1))), "rows, and the limit"),
        (lambda: gbt.BoostingClassifier().fit(X, Y), "continuous"),
        (
            lambda: gbt.BoostingClassifier().fit(np.zeros((30_003, 1)), np.arange(30_003) // 3),
            "limit",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_refused_fit_keeps_the_earlier_model():
    model = fit(X)
    with pytest.raises(ValueError):
        model.fit(X[:, :2], Y[1:])
    assert_same_model(model, fit(X))


@pytest.mark.parametrize("kind", [np.int64, np.uint8, np.float32, np.bool_])
def test_numpys_numbers_among_objects_are_the_categories_of_their_values(kind):
    levels = (np.arange(60) % 3).astype(kind)
    X = pd.DataFrame({"level": pd.Categorical(levels), "text": "a"})
    y = 5.0 * (levels == 1)
    objects = X.assign(level=pd.Series(list(levels), dtype=object))
    model = gbt.DecisionTreeRegressor().fit(X, y)
    assert model.predict(objects) == pytest.approx(y)
    assert model.predict(X.iloc[1].to_frame().T) == pytest.approx([5])
    named = gbt.DecisionTreeRegressor(categorical_features=["level"]).fit(objects, y)
    assert named.predict(objects) == pytest.approx(y)


def test_a_model_that_knows_a_number_by_its_text_still_finds_it():
    X = pd.DataFrame({"level": pd.Categorical(["a", "1", "b"] * 20)})
    model = gbt.DecisionTreeRegressor().fit(X, [0, 5, 0] * 20)
    new = pd.DataFrame({"level": pd.Series(["a", np.int64(1)], dtype=object)})
    assert model.predict(new) == pytest.approx([0, 5])
