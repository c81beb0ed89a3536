"""Save a model as versioned JSON, and pickle it in the same form (see docs/model-file.md).

documents            the keys of the file, as types
ensemble_documents   a model to and from those keys, with `tree_documents` and `values`
packed_trees         the trees of a pickle, or of a large model, as bytes
validation           the checks that stand between a file and the kernels
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import pybase64

from gbt.boosters.parameters import Params
from gbt.io.atomic_write import replace_file
from gbt.io.documents import EnsembleDocument, Header, ModelDocument
from gbt.io.ensemble_documents import (
    ensemble_document,
    params_document,
    read_ensemble,
    read_params,
    with_params_of_version_3,
)
from gbt.io.validation import check_ensemble, reading, require
from gbt.io.values import encode_array, index_or_count
from gbt.model.ensemble import VERSION, Ensemble

# A model of more nodes has them packed as bytes, since writing numbers as text is slow.
MOST_LISTED = 20_000
# Those bytes are the last value of the file, on a line of their own. Their base64 needs no escapes,
# so it is spliced in and cut out, which takes a tenth of the time that `json` would.
BEFORE_PACKED = b',\n"packed":"'
AFTER_PACKED = b'"}'


def _is_large(ensemble: Ensemble) -> bool:
    return sum(len(tree.nodes) for tree in ensemble.trees) > MOST_LISTED


def _read_version(header: Header) -> int:
    version = index_or_count(header["version"])
    require(version > 0, "there is no format version 0")
    require(
        version <= VERSION, f"its format version {version} is newer than this gbt's: upgrade gbt"
    )
    return version


def _as_json(document: dict[str, object]) -> list[bytes]:
    packed = document.pop("packed", None)
    text = json.dumps(document, allow_nan=False, separators=(",", ":"), default=encode_array)
    if not isinstance(packed, bytes):
        return [text.encode()]
    return [text[:-1].encode(), BEFORE_PACKED, pybase64.b64encode(packed), AFTER_PACKED]


def _from_json(content: bytes) -> object:
    start = content.find(BEFORE_PACKED)
    if start < 0 or not content.endswith(AFTER_PACKED):
        return json.loads(content)
    digits = memoryview(content)[start + len(BEFORE_PACKED) : -len(AFTER_PACKED)]
    packed = pybase64.b64decode(digits, validate=True)
    return json.loads(content[:start] + b"}") | {"packed": packed}


def write(
    path: str | os.PathLike[str], estimator: str, params: Mapping[str, object], ensemble: Ensemble
) -> None:
    """Save a model. `estimator` is the name of its class."""
    header: Header = {
        "format": "gbt",
        "version": VERSION,
        "estimator": estimator,
        "params": params_document(params, for_pickle=False),
    }
    content = ensemble_document(ensemble, for_pickle=False, packed=_is_large(ensemble))
    parts = _as_json({**header, **content})
    try:
        replace_file(Path(path).resolve(), *parts)
    except OSError as error:  # The message should name the user's path, and not the partial file.
        message = f"cannot save the model: {error.strerror or error}"
        raise OSError(error.errno, message, str(path)) from error


def read(path: str | os.PathLike[str]) -> tuple[str, Params, Ensemble]:
    """The name of a saved model's class, its parameters, and what it has learnt."""
    content = Path(path).read_bytes()
    with reading(f"{str(path)!r} as a gbt model"):
        try:
            document = cast(ModelDocument, _from_json(content))
        except ValueError as error:
            raise ValueError(f"it is truncated, or is not JSON ({error})") from None
        require(
            isinstance(document, dict) and document.get("format") == "gbt",
            "it is another kind of file; a model of XGBoost or LightGBM needs gbt.from_xgboost or "
            "gbt.from_lightgbm",
        )
        version = _read_version(document)
        ensemble = check_ensemble(read_ensemble(document, version))
        return str(document["estimator"]), read_params(document["params"], version), ensemble


def to_state(attributes: Mapping[str, object]) -> dict[str, object]:
    """An estimator's attributes for a pickle. Those that a user has added count as parameters."""
    params = dict(attributes)
    ensemble = params.pop("_ensemble", None)
    header: Header = {
        "format": "gbt",
        "version": VERSION,
        "params": params_document(params, for_pickle=True),
    }
    if not isinstance(ensemble, Ensemble):  # The estimator is not fitted.
        return {**header}
    return {**header, **ensemble_document(ensemble, for_pickle=True, packed=True)}


def from_state(state: Mapping[str, object]) -> dict[str, object]:
    """The way back from `to_state`. A pickle can run any code anyway, so it is not checked."""
    if state.get("format") != "gbt":
        return _from_first_release(state)
    header = cast(Header, state)
    version = _read_version(header)
    attributes = read_params(header["params"], version)
    if "rounds" in state:
        attributes["_ensemble"] = read_ensemble(cast(EnsembleDocument, state), version)
    return attributes


def _from_first_release(state: Mapping[str, object]) -> dict[str, object]:
    """Release 0.1 pickled the attributes themselves. `gbt.moved` has found their classes."""
    attributes = with_params_of_version_3(state)
    attributes.pop("_sklearn_version", None)
    ensemble = attributes.get("_ensemble")
    if isinstance(ensemble, Ensemble):
        for fitted_round in ensemble.rounds:
            if fitted_round.setup is not None:
                fitted_round.setup.params = with_params_of_version_3(fitted_round.setup.params)
    return attributes
