"""Data that is small enough to work by hand."""

import pandas as pd

__all__ = ["five_people"]


def five_people() -> tuple[pd.DataFrame, pd.Series]:
    """Five invented rows, sorted by age: how many hours a week each spends on video games.

    With squared loss, the second of the four candidate splits on age wins.

    Returns
    -------
    X : DataFrame
        One column, `age`.
    y : Series
        `hours`, whose mean is 6.
    """
    return pd.DataFrame({"age": [12, 18, 30, 46, 70]}), pd.Series([11.0, 10, 4, 3, 2], name="hours")
