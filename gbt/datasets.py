"""Tables that are small enough to work through by hand."""

import pandas as pd

__all__ = ["five_people"]


def five_people() -> tuple[pd.DataFrame, pd.Series]:
    """Five invented people, sorted by age, and the hours a week that each spends on video games.

    There are four candidate splits on age. With the squared loss, the second of them wins.

    Returns
    -------
    X : DataFrame
        It has one column, `age`.
    y : Series
        The `hours`, whose mean is 6.
    """
    X = pd.DataFrame({"age": [12, 18, 30, 46, 70]})
    y = pd.Series([11.0, 10.0, 4.0, 3.0, 2.0], name="hours")
    return X, y
