"""Refuse text columns that are no categories, but numbers or dates. None is parsed."""

import pandas as pd

from gbt.data.types import ColumnKey

MANY = 20  # Fewer distinct values than this may well be categories, such as 1, 2 and "3+".
MOST_JUDGED = 2000  # So many of the distinct values are enough to judge by.

DIGITS = r"\d+"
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


def check_text(column: pd.Series, name: ColumnKey) -> None:
    """Refuse text that would become many categories, but looks like numbers or dates.

    Digits alone are taken for codes, such as postcodes, and so are digits with a leading zero.
    """
    distinct = pd.Series(column.dropna().unique(), dtype=object).map(str)
    if len(distinct) < MANY:
        return
    distinct = distinct.str.strip()
    values = distinct[~distinct.str.fullmatch(MARKER)]  # A marker stands for a missing value.
    code = f"X[{name!r}]"
    judged = values.iloc[:: max(1, len(values) // MOST_JUDGED)]
    if len(judged) < MANY:
        return
    is_date = judged.str.fullmatch(DATE) & ~judged.str.fullmatch(PLAIN_NUMBER)
    if is_date.mean() >= 0.9:
        what = "dates"
        value = judged[is_date].iloc[0]
        cure = f"pd.to_datetime({code})"
    elif judged.str.fullmatch(NUMBER).mean() >= 0.9 and not _are_codes(distinct, judged):
        what = "numbers"
        value, cure = _number_cure(distinct, code)
    else:
        return
    raise ValueError(
        f"column {name!r} looks like {what}, but it holds text such as {value!r}, so each of its "
        f"{len(distinct):,} values would become a category. Use {cure}; or, if they are "
        f"categories, {code}.astype('category')"
    )


def _are_codes(distinct: pd.Series, judged: pd.Series) -> bool:
    if distinct.str.fullmatch(DIGITS).all():
        return True
    is_digits = judged.str.fullmatch(DIGITS)
    return bool(is_digits.mean() >= 0.9 and judged[is_digits].str.match(r"0\d").any())
