"""The answers to each notebook's exercises, worked by hand."""

SOLUTIONS = {
    "01": [
        'model.explain_split(X, y).candidates.groupby("feature").gain.max().nlargest(2).index[1]',
        'np.log((y == "good").sum() / (y == "bad").sum())',
    ],
    "02": ["2", "36.3"],
    "03": ["0.5", "[0.2, 1.386]"],
    "04": ["8", "0.2"],
    "05": ["-3.25", "[7 / 3, -7 / 4]"],
    "06": ["1.5", "[1, 3]"],
    "07": ['"left"', "24"],
    "08": ["4.5", "-5"],
    "09": ["16_320", "11.4"],
    "10": ["7.75", "1"],
    "11": ["1 / 8", "5"],
    "12": ["[1, 1.25, 1]", "100"],
}
