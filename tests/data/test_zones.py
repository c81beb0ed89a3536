"""Dates are shown in their column's zone, and may neither lose nor gain one after training."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import gbt

CLOCK = pd.Series(pd.date_range("2024-07-01", periods=8, freq="3h"))
TOKYO = CLOCK.dt.tz_localize("Asia/Tokyo")
Y = np.arange(8.0) // 4


def table(dates):
    return pd.DataFrame({"at": dates})


def fitted(X):
    return gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(X, Y)


def in_polars():
    polars = pytest.importorskip("polars")
    naive = polars.DataFrame({"at": CLOCK.to_numpy()})
    return naive.with_columns(polars.col("at").dt.replace_time_zone("Asia/Tokyo"))


def in_arrow():
    pyarrow = pytest.importorskip("pyarrow")
    return table(TOKYO.astype(pd.ArrowDtype(pyarrow.timestamp("us", "Asia/Tokyo"))))


FORMS = {
    "named": lambda: table(TOKYO),
    "objects": lambda: table(TOKYO.astype(object)),
    "dateutil": lambda: table(CLOCK.dt.tz_localize("dateutil/Asia/Tokyo")),
    "fixed": lambda: table(CLOCK.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=9)))),
    "polars": in_polars,
    "arrow": in_arrow,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_date_is_printed_in_its_own_zone_even_after_saving(form, tmp_path):
    model = fitted(FORMS[form]())
    model.save(tmp_path / "model.json")
    for copy in model, gbt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.trees_[0].describe(0) == "at ≤ 2024-07-01 10:30:00+09:00"
        with pytest.raises(ValueError, match=r"had the time zone .* but now has none"):
            copy.predict(table(CLOCK))


def test_summer_time_is_followed():
    for day, offset in ("2024-01-01", "-07:00"), ("2024-07-01", "-06:00"):
        hours = pd.date_range(day, periods=8, freq="h", tz="America/Denver")
        assert fitted(table(hours)).trees_[0].threshold_text(0) == f"{day} 03:30:00{offset}"


def test_any_zone_stands_for_another_and_missing_dates_need_none():
    model = fitted(table(TOKYO))
    elsewhere = table(TOKYO.dt.tz_convert("America/Denver"))
    np.testing.assert_array_equal(model.predict(elsewhere), model.predict(table(TOKYO)))
    assert np.isfinite(model.predict(table([pd.NaT]))).all()


def test_dates_may_not_gain_a_zone_or_have_one_in_some_rows():
    with pytest.raises(ValueError, match="no time zone in training, but now has Asia/Tokyo"):
        fitted(table(CLOCK)).predict(table(TOKYO))
    with pytest.raises(ValueError, match="mixes dates that have a time zone"):
        fitted(table([*CLOCK[:4], *TOKYO[4:]]))


def test_a_file_without_zones_reads_any_dates_and_an_unknown_zone_prints_in_utc(tmp_path):
    model, path = fitted(table(TOKYO)), tmp_path / "model.json"
    model.save(path)
    document = json.loads(path.read_text())

    def loaded(**zones):
        columns = {key: value for key, value in document["columns"].items() if key != "zones"}
        path.write_text(json.dumps(document | {"columns": columns | zones}))
        return gbt.load(path)

    for dates in TOKYO, TOKYO.dt.tz_convert(None):
        np.testing.assert_array_equal(loaded().predict(table(dates)), model.predict(table(TOKYO)))
    on_mars = loaded(zones={"0": "Mars/Olympus"})
    assert on_mars.trees_[0].threshold_text(0) == "2024-07-01 01:30:00+00:00"
    with pytest.raises(ValueError, match="time zones do not match"):
        loaded(zones={"1": "UTC"})
