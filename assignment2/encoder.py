"""Word vectors from each layer of a Hugging Face model. Grading never uses this."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from assignment2.exceptions import BadInput
from assignment2.installation import cache_folder
from assignment2.progress import progress
from assignment2.treebank import Sentence

DEFAULT_MODEL = "google-bert/bert-base-cased"
_BATCH = 32


@torch.no_grad()
def _encode(name: str, sentences: Sequence[Sentence], path: Path) -> None:
    """Write a (layers, words, size) array, averaging each word's subword pieces."""
    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError:
        raise BadInput("This section needs one more package: pip install transformers") from None
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    # A left-to-right model has no mark for the start, and would use the first word as one.
    start = [] if tokenizer.num_special_tokens_to_add() else [*filter(None, [tokenizer.bos_token])]
    tokenizer.pad_token, tokenizer.padding_side = (
        tokenizer.pad_token or tokenizer.eos_token,
        "right",
    )
    model = AutoModel.from_pretrained(name).to(device).eval()
    starts = np.cumsum([0, *map(len, sentences)]).tolist()
    shape = (model.config.num_hidden_layers + 1, starts[-1], model.config.hidden_size)
    stored = np.lib.format.open_memmap(path, "w+", np.float16, shape)
    texts = [start + s.words for s in sentences]
    lengths = [*map(len, tokenizer(texts, is_split_into_words=True)["input_ids"])]
    order = sorted(range(len(texts)), key=lengths.__getitem__)  # like lengths need little padding
    for first in progress(range(0, len(order), _BATCH), name):
        rows = order[first : first + _BATCH]
        words = [texts[i] for i in rows]
        pieces = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        if pieces["input_ids"].shape[1] > model.config.max_position_embeddings:
            raise BadInput(f"sentence {rows[-1] + 1} has more pieces than {name} can read")
        states = torch.stack(model(**pieces.to(device), output_hidden_states=True).hidden_states)
        for row, i in enumerate(rows):
            owners = torch.tensor([-1 if word is None else word for word in pieces.word_ids(row)])
            weights = (owners - len(start) == torch.arange(len(sentences[i]))[:, None]).float()
            weights /= weights.sum(dim=1, keepdim=True).clamp(min=1)
            stored[:, starts[i] : starts[i + 1]] = (weights @ states[:, row].float().cpu()).numpy()
    stored.flush()


def encoder_layers(
    sentences: Sequence[Sentence], name: str = DEFAULT_MODEL
) -> Iterator[list[torch.Tensor]]:
    """For each layer, from the embeddings up, one (n, size) tensor a sentence. Cached on disk."""
    key = hashlib.sha256(json.dumps([name, [s.words for s in sentences]]).encode()).hexdigest()
    path = cache_folder() / f"encoder-1-{key[:16]}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _encode(name, sentences, path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    for layer in np.load(path, mmap_mode="r"):
        yield list(torch.from_numpy(np.array(layer, np.float32)).split(list(map(len, sentences))))
