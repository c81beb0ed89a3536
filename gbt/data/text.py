"""Notice text columns that are no categories: numbers, dates and identifiers. None is parsed."""

from typing import Any

import pandas as pd

from gbt.core.notices import warn

MANY = 20  # fewer distinct values than this may well be categories, such as 1, 2 and "3+"
PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
DECIMAL_COMMA = r"[-+]?(\d{1,3}(\.\d{3})+|\d*),\d+"
THOUSANDS = r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?"
NUMBER = rf"{PLAIN_NUMBER}|[-+−(]?[$€£¥]? ?\d[\d.,'’\s]*[$€£¥%)]?"
MARKER = r"(?i)[-?.*_–—]*|n\.?/?a\.?|#.*|nan|null|none|missing|unknown"
DATE = (
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|(\d\d?[ -])?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -][\d, ]*\d\d)"
    r"([ T,]+\d\d?:\d\d.*)?|\d\d?:\d\d(:\d\d)?"
)


def _number_cure(values: pd.Series, column: str) -> tuple[str, str]:
    """The value that kept a column from being read as numbers, and the call that mends it."""
    odd = values[~values.str.fullmatch(PLAIN_NUMBER)]
    spelled = odd[odd.str.fullmatch(NUMBER)]
    if spelled.empty:
        return (values if odd.empty else odd).iloc[0], f"pd.to_numeric({column}, errors='coerce')"
    if spelled.str.fullmatch(THOUSANDS).all():
        cure = "pd.read_csv(..., thousands=','), or decimal=',' if that is what the comma means"
    elif spelled.str.fullmatch(DECIMAL_COMMA).any():
        cure = "pd.read_csv(..., decimal=',')"
    else:
        cure = f"pd.to_numeric({column}.str.replace(r'[^-.0-9]', '', regex=True), errors='coerce')"
    return spelled.iloc[0], cure


def review_text(column: pd.Series, name: Any) -> None:
    """Warn if the text that is about to become categories looks like something else."""
    present = column.dropna()
    distinct = pd.Series([str(own).strip() for own in present.unique()[:2000]], dtype=object)
    values, code = distinct[~distinct.str.fullmatch(MARKER)], f"X[{name!r}]"
    if values.empty:
        return
    numeric, is_date = values.str.fullmatch(NUMBER), values.str.fullmatch(DATE)
    is_date &= ~values.str.fullmatch(PLAIN_NUMBER)
    spoilt = len(values) < len(distinct) or values.str.fullmatch(DECIMAL_COMMA).any()
    if is_date.mean() >= 0.9 and len(values) > 2:
        what, value, cure = "dates", values[is_date].iloc[0], f"pd.to_datetime({code})"
    elif (numeric.all() and spoilt) or (numeric.mean() >= 0.9 and len(values) >= MANY):
        what, (value, cure) = "numbers", _number_cure(distinct, code)
    elif len(present) >= 2 * MANY and present.nunique() > 0.9 * len(present):
        what, value, cure = "identifiers", values.iloc[0], f"X.drop(columns=[{name!r}])"
    else:
        return
    warn(
        f"column {name!r} looks like {what}, but it holds text such as {value!r}, so each of its "
        f"{present.nunique():,} values becomes a category. Use {cure}; or, if they are "
        f"categories, {code}.astype('category')"
    )
