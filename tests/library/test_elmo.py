"""The reader of ELMo's files, on the tiny model that its authors test with."""

import json

import h5py
import numpy as np
import pytest
from helpers import SHARED

from assignment2 import elmo
from assignment2.exceptions import BadInput

pytestmark = pytest.mark.needs("the tiny ELMo")
FOLDER = SHARED / "elmo-test-model"
WEIGHTS, OPTIONS = FOLDER / "lm_weights.hdf5", FOLDER / "options.json"


def first_sentences():
    """The authors carried the state on, so only these start from zero."""
    lists = json.loads((FOLDER / "lm_embeddings_sentences.json").read_bytes())
    return [sentences[0].split() for sentences in lists]


def test_the_top_layer_is_the_authors():
    for k, found in enumerate(elmo.layers(WEIGHTS, OPTIONS, first_sentences())):
        with h5py.File(FOLDER / f"lm_embeddings_{k}.hdf5") as file:
            forward, backward = file["0"][()]
        assert found.shape == (3, len(forward), 32)
        assert abs(found[2] - np.hstack([forward, backward])).max() < 1e-4
        assert np.array_equal(found[0, :, :16], found[0, :, 16:])


def test_a_sentence_is_the_same_whatever_is_read_with_it():
    odd = [[], ["é" * 40, "字", ""], ["x" * 48], ["x" * 90]]
    together = elmo.layers(str(WEIGHTS), str(OPTIONS), odd + first_sentences() * 30)
    for words, found in zip(odd, together, strict=False):
        assert found.shape == (3, len(words), 32)
        assert np.allclose(found, elmo.layers(WEIGHTS, OPTIONS, [words])[0], atol=1e-5)
    assert np.allclose(together[2], together[3], atol=1e-5)
    assert elmo.layers(WEIGHTS, OPTIONS, []) == []


def test_a_skip_connection_adds_to_the_output_and_not_to_the_state(tmp_path):
    options = json.loads(OPTIONS.read_bytes())
    options["lstm"]["use_skip_connections"] = True
    (path := tmp_path / "options.json").write_text(json.dumps(options), "utf-8")
    plain, skipping = (elmo.layers(WEIGHTS, p, first_sentences()[:1])[0] for p in (OPTIONS, path))
    assert np.allclose(skipping, [plain[0], plain[1], plain[2] + plain[1]], atol=1e-6)


@pytest.mark.parametrize(
    "weights, options, said",
    [
        (OPTIONS, OPTIONS, "options.json: not an HDF5"),
        (FOLDER / "none.hdf5", OPTIONS, "none.hdf5: No such file"),
        (WEIGHTS, FOLDER / "README.md", "README.md: not ELMo's options"),
        (FOLDER / "lm_embeddings_0.hdf5", OPTIONS, "'char_embed' is missing"),
    ],
)
def test_a_wrong_file_is_named(weights, options, said):
    with pytest.raises(BadInput, match=said):
        elmo.layers(weights, options, [["a"]])
