"""ELMo (Peters and others, 2018), read from its published HDF5 files. Grading never uses this."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from assignment2.exceptions import BadInput, read_text
from assignment2.progress import progress

#: The symbols after the 256 bytes. _START and _END each spell a made-up word, which marks that
#: end of a sentence.
_START, _END, _WORD_START, _WORD_END, _PADDING = range(256, 261)
_BATCH = 64


@dataclass(frozen=True)
class _Model:
    weights: dict[str, torch.Tensor]
    #: The two halves of options.json.
    cnn: dict[str, Any]
    lstm: dict[str, Any]

    def words(self, spellings: Sequence[Sequence[int]]) -> torch.Tensor:
        """Return each word's vector, computed from its spelling alone."""
        w, longest = self.weights, self.cnn["max_characters_per_token"]
        rows = [[_WORD_START, *symbols[: longest - 2], _WORD_END] for symbols in spellings]
        ids = torch.tensor([row + [_PADDING] * (longest - len(row)) for row in rows])
        letters, filters = w["char_embed"][ids].transpose(1, 2), []
        for i in range(len(self.cnn["filters"])):
            kernel = w[f"CNN/W_cnn_{i}"][0].permute(2, 1, 0)
            filters.append(torch.conv1d(letters, kernel, w[f"CNN/b_cnn_{i}"]).amax(dim=2))
        activation = torch.tanh if self.cnn.get("activation") == "tanh" else torch.relu
        x = activation(torch.cat(filters, dim=1))
        for name in (f"CNN_high_{i}" for i in range(self.cnn["n_highway"])):
            carry = torch.sigmoid(x @ w[f"{name}/W_carry"] + w[f"{name}/b_carry"])
            changed = torch.relu(x @ w[f"{name}/W_transform"] + w[f"{name}/b_transform"])
            x = carry * changed + (1 - carry) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def _layer(self, name: str, x: torch.Tensor) -> torch.Tensor:
        """Run one LSTM layer with a projection over `x`, of shape (steps, sentences, size)."""
        W, b, projection = (self.weights[f"{name}/{part}"] for part in ("W_0", "B", "W_P_0"))
        from_inputs, from_output = x @ W[: x.shape[2]] + b, W[x.shape[2] :]
        cell, outputs = torch.zeros(x.shape[1], len(projection)), [torch.zeros_like(x[0])]
        most, widest = self.lstm["cell_clip"], self.lstm["proj_clip"]
        for gates in from_inputs:
            admit, candidate, forget, show = (gates + outputs[-1] @ from_output).chunk(4, dim=1)
            cell = (forget + 1).sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            cell = cell.clamp(-most, most)
            outputs.append(((show.sigmoid() * cell.tanh()) @ projection).clamp(-widest, widest))
        return torch.stack(outputs[1:])

    def read(self, direction: int, sentences: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Run one direction's LSTMs, and return (layers, n, size) states for each sentence.

        Words are read in the order given, so the caller reverses them for the backward direction.
        """
        states = [pad_sequence(list(sentences))]
        for i in range(self.lstm["n_layers"]):
            output = self._layer(f"RNN_{direction}/RNN/MultiRNNCell/Cell{i}/LSTMCell", states[-1])
            states.append(
                output + states[-1] if i and self.lstm["use_skip_connections"] else output
            )
        stacked = torch.stack(states)
        return [stacked[:, : len(words), row] for row, words in enumerate(sentences)]


def _read(weights: Path, options: Path) -> _Model:
    try:
        import h5py
    except ImportError:
        raise BadInput("ELMo needs one more package: pip install h5py") from None
    tensors = {}

    def keep(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            tensors[name] = torch.as_tensor(item[()], dtype=torch.float32)

    try:
        with weights.open("rb") as file, h5py.File(file) as stored:
            stored.visititems(keep)
    except OSError as error:
        raise BadInput(f"{weights}: {error.strerror or 'not an HDF5 file of weights'}") from None
    try:
        settings = json.loads(read_text(options))
        return _Model(tensors, settings["char_cnn"], settings["lstm"])
    except (json.JSONDecodeError, KeyError, TypeError):
        raise BadInput(f"{options}: not ELMo's options, with char_cnn and lstm in JSON") from None


def _batch(model: _Model, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
    number = {word: i for i, word in enumerate({w: 0 for s in sentences for w in s}, 2)}
    vectors = model.words([[_START], [_END], *(word.encode(errors="ignore") for word in number)])
    wrapped = [vectors[[0, *map(number.__getitem__, words), 1]] for words in sentences]
    forwards, backwards = model.read(0, wrapped), model.read(1, [x.flip(0) for x in wrapped])
    pairs = zip(forwards, backwards, strict=True)
    return [torch.cat([ahead, behind.flip(1)], dim=2)[:, 1:-1].numpy() for ahead, behind in pairs]


@torch.no_grad()
def layers(
    weights: str | Path, options: str | Path, sentences: Sequence[Sequence[str]]
) -> list[np.ndarray]:
    """Return ELMo's states for each list of words, as (3, n, size) with the forward half first.

    Layer 0 is the word's own vector, twice over. Each sentence is read from a state of zero.
    """
    if any(isinstance(words, str) for words in sentences):
        raise BadInput("give each sentence as a list of its words")
    model, found = _read(Path(weights), Path(options)), dict[int, np.ndarray]()
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    try:
        for first in progress(range(0, len(order), _BATCH), "ELMo"):
            rows = order[first : first + _BATCH]
            found.update(zip(rows, _batch(model, [sentences[i] for i in rows]), strict=True))
    except KeyError as error:
        raise BadInput(f"{weights} and {options} are not one ELMo: {error} is missing") from None
    return [found[i] for i in range(len(sentences))]
