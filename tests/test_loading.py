"""Saved files: the same bits back, old files still read, and damage refused."""

import copy
import dataclasses
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

import fastcal
from fastcal.calibrators._saving import _KINDS, MAX_FILE_BYTES
from tests.support import FITS, NEW_SCORES, assert_matches, forecasts, run_python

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
    with pytest.raises(OSError, match="folder"):
        fitted.save(tmp_path)
    assert not list(tmp_path.parent.glob(".*.tmp"))


@pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and mode bits")
def test_saving_keeps_links_pipes_and_permissions(tmp_path):
    path, link, pipe = (tmp_path / name for name in ("fitted.json", "link.json", "pipe"))
    path.touch(0o600)
    link.symlink_to(path)
    os.mkfifo(pipe)
    fitted = fastcal.fit_platt(Y, P)
    fitted.save(link)
    assert fastcal.load(path) == fitted
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(OSError, match="not a file"):
        fitted.save(pipe)
    assert pipe.is_fifo()


@pytest.mark.parametrize("change", [{"slope": np.nan}, {"eps": 0.0}, {"names": ("a" * 1000,)}])
def test_what_would_not_load_is_not_saved(change, tmp_path, monkeypatch):
    monkeypatch.setattr("fastcal.calibrators._saving.MAX_FILE_BYTES", 1000)
    path, fitted = tmp_path / "fitted.json", fastcal.fit_platt(Y, P)
    fitted.save(path)
    with pytest.raises(ValueError, match="cannot save"):
        dataclasses.replace(fitted, **change).save(path)
    assert fastcal.load(path) == fitted


def test_every_kind_keeps_a_version_1_file_that_loads():
    loaded = [fastcal.load(path) for path in SAVED.glob("*.json")]
    assert {fitted.kind for fitted in loaded} == set(_KINDS)


def test_every_kind_unpickles_and_loads_in_a_new_process(tmp_path):
    for path in SAVED.glob("*.json"):
        (tmp_path / path.name).write_bytes(pickle.dumps(fastcal.load(path)))
    run_python(f"""
        import pathlib, pickle
        pickles = pathlib.Path({str(tmp_path)!r}).iterdir()
        unpickled = {{path.name: pickle.loads(path.read_bytes()) for path in pickles}}
        import fastcal
        for name, fitted in unpickled.items():
            assert fastcal.load(pathlib.Path({str(SAVED)!r}, name)) == fitted
    """)


def test_version_1_files_keep_their_meaning():
    """The formulas of docs/file-format.md, on the numbers in the files."""
    s = np.array([0, 0.01, 0.15, 0.2, 0.5, 0.85, 1])
    platt, batch, beta = map(document, ["platt", "platt_batch", "beta"])
    p, q = np.clip([s, 1 - s], beta["eps"], 1 - beta["eps"])
    expected = {
        "platt": expit(platt["slope"] * logit(s.clip(0.02, 0.98)) + platt["intercept"]),
        "platt_batch": expit(np.outer(s, batch["slope"]) + batch["intercept"]).T,
        "beta": expit(beta["a"] * np.log(p) - beta["b"] * np.log(q) + beta["c"]),
        "isotonic": np.array([1, 1, 2, 3, 3, 5, 5]) / 6,
        "venn_abers": [1 / 4, 1 / 3, 3 / 8, 9 / 19, 10 / 19, 2 / 3, 3 / 4],
    }
    for name, predictions in expected.items():
        assert_matches(fastcal.load(SAVED / f"{name}.json").predict(s), predictions)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_every_truncation_is_refused(path, tmp_path):
    text = path.read_text(encoding="utf-8").rstrip()
    for length in range(len(text)):
        with pytest.raises(ValueError, match="truncated"):
            load_text(tmp_path, text[:length])


def places_in(value):
    """Every (container, key) in a document, however deep."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_integers_may_be_written_as_floats(path, tmp_path):
    rewritten = json.loads(path.read_bytes(), parse_int=float)
    assert load_text(tmp_path, json.dumps(rewritten)) == fastcal.load(path)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_nonsense_in_any_field_is_refused(path, tmp_path):
    saved = document(path.stem)
    for holder, key in list(places_in(saved)):
        original = holder[key]
        for nonsense in (np.nan, np.inf, 10**400, {}, [], [[1], [1, 2]], [None]):
            holder[key] = nonsense
            is_a_label = holder is saved.get("labels") and nonsense == 10**400
            if not is_a_label:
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
        ("platt", {"version": 1.5}, "integer; got 1.5"),
        ("platt", {"version": 2.0}, "newer"),
        ("platt", {"axis": -1.5}, "axis"),
        ("platt", {"format": "Fastcal"}, "not a saved.*'format'"),
        ("platt", {"slope": np.nan}, "'slope' must be finite$"),
        ("platt", {"kind": "os.system"}, "unknown"),
        ("platt", {"slope": "2.0"}, "slope"),
        ("platt", {"slope": True}, "slope"),
        ("platt", {"slope": 10**400}, "slope"),
        ("platt", {"slope": json.loads("[" * 200 + "1" + "]" * 200)}, "slope"),
        ("platt", {"axis": 0}, "axis"),
        ("platt_batch", {"names": ["one"]}, "names"),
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
    ["[]", "null", "9" * 10_000, pickle.dumps({"kind": "platt"}), bytes(range(256))],
    ids=["list", "null", "long integer", "pickle", "binary"],
)
def test_other_files_are_refused(content, tmp_path):
    with pytest.raises(ValueError, match="cannot load"):
        load_text(tmp_path, content)


@pytest.mark.parametrize("opening", ["[", '{"kind": '])
def test_deep_nesting_is_refused(opening, tmp_path):
    with pytest.raises(ValueError, match="nested too deeply"):
        load_text(tmp_path, opening * 1_000_000)


@pytest.mark.parametrize("field", ["kind", "version", "x" * 10_000], ids=["kind", "version", "new"])
def test_a_long_value_does_not_flood_the_message(field, tmp_path):
    with pytest.raises(ValueError, match="cannot load") as error:
        load_text(tmp_path, json.dumps(document("platt") | {field: "x" * 10_000}))
    assert len(str(error.value)) < 500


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
