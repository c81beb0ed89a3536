"""`model.to_onnx()`: the model as a graph of ONNX's standard operators, all in double precision.

    the user's columns ──inputs──> table ──trees──> raw scores ──this file──> the outputs

Only this package imports `onnx`, and it is imported only when a model is exported.
"""

import numpy as np
import onnx
from onnx import helper

from gbt.io.onnx_export.graph import DOUBLE, INT64, Graph
from gbt.io.onnx_export.inputs import read_table
from gbt.io.onnx_export.trees import sum_of_rounds
from gbt.model.ensemble import FLOOR, SCALE, SHIFT, Ensemble
from gbt.objectives.links import FOR_TWO_CLASSES, LARGEST_LOG, LINKS, log_odds_factor


def _raw_scores(graph: Graph, ensemble: Ensemble) -> str:
    """[row, score]"""
    table = read_table(graph, ensemble.schema)
    score = graph("Add", sum_of_rounds(graph, ensemble, table), ensemble.base)
    calibration = ensemble.calibration
    if calibration is not None:
        is_of_shares = len(calibration) > FLOOR
        if is_of_shares:
            score = graph("Log", graph("Add", graph("Max", score, 0.0), calibration[FLOOR]))
        score = graph("Add", graph("Mul", score, calibration[SCALE]), calibration[SHIFT])
        if is_of_shares:
            score = graph("Softmax", score, axis=1)
    if ensemble.has_offset:
        score = graph("Add", score, graph.input("offset", DOUBLE, len(ensemble.base)))
    return score


def _linked(graph: Graph, link: str, score: str, n_scores: int) -> str:
    """The functions of `gbt.objectives.links`."""
    factor = log_odds_factor(link, n_scores)
    if link == "log":
        return graph("Exp", graph("Clip", score, -LARGEST_LOG, LARGEST_LOG))
    if link == "first":
        return graph("Gather", score, [0], axis=1)
    if link == "sorted":
        ascending, _ = graph.call("TopK", score, [n_scores], n_outputs=2, largest=0)
        return ascending
    if link in ("softmax", "samme"):
        return graph("Softmax", graph("Mul", score, factor), axis=1)
    if link in ("identity", "shares"):
        return score
    p = graph("Div", 1.0, graph("Add", 1.0, graph("Exp", graph("Mul", score, -factor))))
    return graph("Concat", graph("Sub", 1.0, p), p, axis=1) if link in FOR_TWO_CLASSES else p


def _as_tensor(classes: np.ndarray) -> np.ndarray:
    """The labels as strings, booleans, int64 or doubles."""
    labels = np.array(classes.tolist())
    if classes.dtype.kind in "Mm" or labels.dtype.kind not in "Ubif":
        raise ValueError(f"ONNX has no labels of the dtype {classes.dtype}: fit on text or numbers")
    return labels.astype(object) if labels.dtype.kind == "U" else labels


def to_onnx(ensemble: Ensemble) -> onnx.ModelProto:
    if not ensemble.rounds:
        raise ValueError("to_onnx needs a model that has some rounds")
    graph = Graph(list(map(str, ensemble.schema.input_labels)))
    n_scores = len(ensemble.base)
    score = _raw_scores(graph, ensemble)
    predicted = _linked(graph, ensemble.link, score, n_scores)
    width = len(LINKS[ensemble.link](ensemble.base[:, None]))

    if ensemble.labels is not None:
        graph.output("label", graph("Cast", graph("Greater", score, 0.0), to=INT64), INT64, width)
        graph.output("probabilities", predicted, DOUBLE, width)
    elif ensemble.classes is None:
        graph.output("prediction", predicted, DOUBLE, None if width == 1 else width)
    elif len(ensemble.classes) == 1:
        raise ValueError("to_onnx needs a classifier of two classes or more")
    else:
        if n_scores == 1:
            places = graph("Cast", graph("Greater", score, 0.0), to=INT64)
        else:
            places = graph("ArgMax", score, axis=1)
        labels = _as_tensor(ensemble.classes)
        kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
        graph.output("label", graph("Gather", labels, places), kind, None)
        graph.output("probabilities", predicted, DOUBLE, width)
    return graph.model()
