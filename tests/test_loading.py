"""Saved files: the same bits back, old files still read, and damage refused."""

import copy
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastcal
from fastcal.calibrators._saving import MAX_FILE_BYTES
from tests.support import FITS, NEW_SCORES, forecasts

SAVED = Path(__file__).with_name("saved")
Y, P = forecasts(200, decimals=2)
MODELS = {"a": P, "β": P**2}


def document(kind):
    return json.loads((SAVED / f"{kind}.json").read_text(encoding="utf-8"))


def load_text(folder, text):
    path = folder / "fitted.json"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return fastcal.load(path)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    ("scores", "options"), [(P, {}), (MODELS, {}), (np.c_[P, P**2], {"axis": 0}), (0 * P, {})]
)
def test_the_same_bits_after_saving_pickling_or_copying(name, scores, options, tmp_path):
    fitted = getattr(fastcal, name)(Y, scores, **options)
    expected = fitted.predict(scores)
    fitted.save(str(tmp_path / "fitted.json"))
    loaded = fastcal.load(tmp_path / "fitted.json")
    for other in (loaded, pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert other == fitted
        assert other.predict(scores).tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["fit_isotonic", "fit_venn_abers"])
def test_knots_cannot_be_changed(name):
    fitted = getattr(fastcal, name)(Y, P)
    for each in (fitted, pickle.loads(pickle.dumps(fitted))):
        with pytest.raises(ValueError, match="read-only"):
            each.x[0] = 0.5


def test_a_batch_finds_its_models_by_name():
    fitted = fastcal.fit_platt(Y, MODELS)
    np.testing.assert_array_equal(fitted.predict({"β": P**2, "a": P}), fitted.predict(MODELS))
    with pytest.raises(ValueError, match="β"):
        fitted.predict({"a": P, "c": P})


def test_saving_replaces_a_file_whole_or_not_at_all(tmp_path, monkeypatch):
    path, old = tmp_path / "fitted.json", fastcal.fit_platt(Y, P)
    fastcal.fit_isotonic(Y, P).save(path)
    old.save(path)

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fastcal.fit_beta(Y, P).save(path)
    assert fastcal.load(path) == old
    assert list(tmp_path.iterdir()) == [path]


def test_paths_that_cannot_be_used(tmp_path):
    fitted = fastcal.fit_platt(Y, P)
    with pytest.raises(FileNotFoundError, match="absent"):
        fitted.save(tmp_path / "absent" / "fitted.json")
    with pytest.raises(FileNotFoundError, match="absent"):
        fastcal.load(tmp_path / "absent.json")
    with pytest.raises(OSError):
        fitted.save(tmp_path)
    assert not list(tmp_path.parent.glob(".*.tmp"))


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_every_truncation_is_refused(path, tmp_path):
    text = path.read_text(encoding="utf-8").rstrip()
    for length in range(len(text)):
        with pytest.raises(ValueError, match="truncated"):
            load_text(tmp_path, text[:length])


def places_in(value):
    """Every (container, key) in a document, however deep."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_nonsense_in_any_field_is_refused(path, tmp_path):
    saved = document(path.stem)
    for holder, key in list(places_in(saved)):
        original = holder[key]
        for nonsense in (np.nan, np.inf, 10**400, {}, [], [[1], [1, 2]], [None]):
            holder[key] = nonsense
            if (key, nonsense) != ("labels", [None]) and not (isinstance(key, int) and nonsense == 10**400 and holder is saved.get("labels")):
                with pytest.raises(ValueError, match="cannot load"):
                    load_text(tmp_path, json.dumps(saved))
        holder[key] = original
    for key in saved:
        with pytest.raises(ValueError, match="cannot load"):
            load_text(tmp_path, json.dumps({k: v for k, v in saved.items() if k != key}))


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("platt", {"version": 2}, "newer"),
        ("platt", {"version": "1"}, "version"),
        ("platt", {"format": "other"}, "not a saved"),
        ("platt", {"kind": "os.system"}, "unknown"),
        ("platt", {"slope": "2.0"}, "slope"),
        ("platt", {"slope": True}, "slope"),
        ("platt", {"slope": [1, 2]}, "one shape"),
        ("platt", {"eps": 0}, "eps"),
        ("platt", {"transform": "probit"}, "transform"),
        ("platt", {"comment": "x"}, "comment"),
        ("beta", {"a": -1}, "'a'"),
        ("isotonic", {"x": [0.5, 0.1], "y": [0, 1]}, "decreases"),
        ("isotonic", {"x": [0.1, 0.5], "y": [1, 0]}, "decreases"),
        ("isotonic", {"x": [0.1, 0.5], "y": [0, 2]}, "'y'"),
        ("isotonic", {"x": [0.1, 0.5], "y": [0]}, "one shape"),
        ("isotonic", {"x": 0.1, "y": 0.1}, "list"),
        ("venn_abers", {"x": [0], "lower": [0.9], "upper": [0.1]}, "exceed"),
    ],
)
def test_a_field_that_no_fit_could_give_is_named(kind, changes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load_text(tmp_path, json.dumps(document(kind) | changes))


@pytest.mark.parametrize(
    "content",
    ["[]", "null", "[" * 100_000, "9" * 10_000, pickle.dumps({"kind": "platt"}), bytes(range(256))],
    ids=["list", "null", "deep", "long integer", "pickle", "binary"],
)
def test_other_files_are_refused(content, tmp_path):
    with pytest.raises(ValueError, match="cannot load"):
        load_text(tmp_path, content)


def test_a_field_given_twice_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"'slope'.*twice"):
        load_text(tmp_path, json.dumps(document("platt"))[:-1] + ', "slope": 5}')


def test_an_oversized_file_is_refused(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="larger than"):
        fastcal.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor(encoding, tmp_path):
    text = json.dumps(document("isotonic"), indent=2, sort_keys=True).replace("\n", "\r\n")
    again = load_text(tmp_path, text.encode(encoding))
    expected = fastcal.load(SAVED / "isotonic.json").predict(NEW_SCORES)
    np.testing.assert_array_equal(again.predict(NEW_SCORES), expected)
