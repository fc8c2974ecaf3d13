"""Word vectors from a pretrained Hugging Face model. Grading never uses this.

A model cuts words into pieces, and gives each piece a vector at each layer. The pieces' vectors are
cached, so a student can fix the function that pools them into words without encoding again.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import copy, deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from assignment2.checks.blame import checking_answers_on_error
from assignment2.exceptions import BadInput
from assignment2.inputs import Vectors
from assignment2.installation import cache_folder
from assignment2.notebook.files import digest
from assignment2.progress import progress
from assignment2.threads import torch_threads
from assignment2.treebank import Sentence

#: A function that pools pieces into words. It takes a sentence's (pieces, size) vectors, each
#: piece's word or None, and the number of words.
Pool = Callable[[torch.Tensor, list[int | None], int], torch.Tensor]
_BATCH = 16


class NoEncoder(BadInput):
    """The model, or the package that runs it, is not on this machine."""


def first_piece(pieces: torch.Tensor, word_ids: list[int | None], n: int) -> torch.Tensor:
    """Give each word the vector of its first piece.

    A word with no piece gets the vector of the sentence's first piece.
    """
    return pieces[[word_ids.index(word) if word in word_ids else 0 for word in range(n)]]


def _copy_of(name: str) -> Path:
    """Return the cache folder into which `take_encoder` copies the model called `name`."""
    return cache_folder() / "encoders" / digest(name)[:16]


def _load(source: str, fetch: bool) -> tuple[Any, Any]:
    try:
        import transformers
        from huggingface_hub import try_to_load_from_cache
    except ImportError:
        raise NoEncoder("The encoder needs one more package: pip install transformers") from None
    transformers.logging.set_verbosity_error()
    if not fetch:
        transformers.logging.disable_progress_bar()
    if not fetch and not Path(source).is_dir():
        # Given a name, Hugging Face's client goes online even when told to use only local files.
        if not isinstance(config := try_to_load_from_cache(source, "config.json"), str):
            raise FileNotFoundError(source)
        source = str(Path(config).parent)
    where = {"pretrained_model_name_or_path": source, "local_files_only": not fetch}
    model = transformers.AutoModel.from_pretrained(**where).float().eval()
    return transformers.AutoTokenizer.from_pretrained(**where, add_prefix_space=True), model


def take_encoder(name: str, folder: Path) -> None:
    """Copy a model's folder into the cache, where it stands for the model called `name`."""
    try:
        _load(str(folder), fetch=False)
    except (OSError, ValueError):
        raise BadInput(f"{folder}: no model is here, with its config.json and weights") from None
    shutil.copytree(folder, _copy_of(name), dirs_exist_ok=True)


class Encoder:
    """A frozen model, given by its name on Hugging Face or by its folder."""

    def __init__(self, name: str, fetch: bool = False) -> None:
        """Load the model, or raise NoEncoder. The network is used only if `fetch` is true."""
        self.name = name
        try:
            source = str(_copy_of(name)) if _copy_of(name).exists() else name
            self._tokenizer, self._model = _load(source, fetch)
        except (OSError, ValueError) as error:
            cause = f"could not be fetched ({str(error).splitlines()[0]})"
            raise NoEncoder(
                f"The encoder {name} {cause if fetch else 'is not on this machine'}. Run "
                "`assignment2 encoder` to download it, or `assignment2 encoder --from FOLDER`."
            ) from None
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._tokenizer.padding_side = "right"
        self._shorter: dict[int, Any] = {}
        #: The layers are numbered from 0, the embeddings, up to this.
        self.depth: int = self._model.config.num_hidden_layers
        self.size: int = self._model.config.hidden_size
        #: The layers that a parser reads, unless it is told others.
        self.usual_layers = tuple(
            sorted({max(1, self.depth * sixths // 6) for sixths in (1, 3, 5)})
        )

    def untrained(self, seed: int = 0) -> "Encoder":
        """Return a copy of the encoder with random weights, as it was before it read any text."""
        twin = copy(self)
        twin._shorter = {}
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            twin._model = type(self._model)(self._model.config).eval()
        return twin

    @property
    def fingerprint(self) -> str:
        """A digest that changes with the model's weights.

        The pooler is left out, as its weights are often drawn at random on loading.
        """
        weights = (p for name, p in self._model.named_parameters() if "pooler" not in name)
        return digest([p.flatten()[-8:].tolist() for p in weights])

    def _tokenize(self, sentences: Sequence[Sentence], **options: Any) -> tuple[Any, int]:
        """Return the pieces, and how many words were put in front of each sentence."""
        # A left-to-right model has no mark for the start, and would use the first word as one.
        is_marked = self._tokenizer.num_special_tokens_to_add() or not self._tokenizer.bos_token
        start = [] if is_marked else [self._tokenizer.bos_token]
        words = [start + s.words for s in sentences]
        return self._tokenizer(words, is_split_into_words=True, **options), len(start)

    def word_ids(self, sentences: Sequence[Sentence]) -> list[list[int | None]]:
        """Return the word of each piece of each sentence, counting from 0.

        A mark such as [CLS] has None. A sentence that is too long for the model raises BadInput.
        """
        found: list[list[int | None]] = []
        most = min(self._model.config.max_position_embeddings, self._tokenizer.model_max_length)
        for number, s in enumerate(sentences, 1):
            pieces, added = self._tokenize([s])
            found.append([None if w is None or w < added else w - added for w in pieces.word_ids()])
            if len(found[-1]) > most:
                raise BadInput(
                    f"sentence {number}, which begins {' '.join(s.words[:5])[:60]!r}, has "
                    f"{len(s):,} words in {len(found[-1]):,} pieces, and the encoder reads at most "
                    f"{most} pieces. Cut it into shorter sentences."
                )
        return found

    def _up_to(self, layer: int) -> Any:
        """Return the model without the layers after `layer`, whose work would be wasted."""
        if layer not in self._shorter:
            config = deepcopy(self._model.config)
            config.num_hidden_layers = layer
            with torch.random.fork_rng():
                self._shorter[layer] = model = type(self._model)(config).eval()
            model.load_state_dict(self._model.state_dict(), strict=False, assign=True)
        return self._shorter[layer]

    @torch_threads()
    @torch.no_grad()
    def _encode(
        self, sentences: Sequence[Sentence], lengths: list[int], paths: Mapping[int, Path]
    ) -> None:
        """Write a file for each layer, with every piece of every sentence, in 16 bits."""
        model, starts = self._up_to(max(*paths, 1)), np.cumsum([0, *lengths])
        order = np.argsort(lengths)  # sentences of like length need little padding
        batches = np.split(order, range(_BATCH, len(order), _BATCH))
        np.random.default_rng(0).shuffle(batches)  # so that the progress shown is even
        with ExitStack() as stack:
            files = {layer: stack.enter_context(path.open("wb")) for layer, path in paths.items()}
            for batch in progress(batches, "encoding"):
                some = [sentences[i] for i in batch]
                pieces, _ = self._tokenize(some, padding=True, return_tensors="pt")
                states = model(**pieces, output_hidden_states=True).hidden_states
                for layer, file in files.items():
                    for i, padded in zip(batch, states[layer].half().numpy(), strict=True):
                        file.seek(starts[i] * padded[0].nbytes)
                        file.write(padded[: lengths[i]].tobytes())

    def each_layer(
        self, sentences: Sequence[Sentence], pool: Pool, layers: Sequence[int], cache: bool = True
    ) -> Iterator[Iterator[torch.Tensor]]:
        """Yield, for each of `layers`, an iterator with an (n, size) tensor for each sentence."""
        if not layers or not set(layers) <= set(range(self.depth + 1)):
            raise ValueError(f"{self.name} has the layers 0 to {self.depth}, not {list(layers)}")
        owners = self.word_ids(sentences)

        def pooled(path: Path) -> Iterator[torch.Tensor]:
            with (
                path.open("rb") as file,
                checking_answers_on_error(pool_pieces=pool),
                torch_threads(),
            ):
                for word_ids, s in zip(owners, sentences, strict=True):
                    pieces = np.fromfile(file, np.float16, len(word_ids) * self.size)
                    words = pool(
                        torch.from_numpy(pieces).float().view(-1, self.size), [*word_ids], len(s)
                    )
                    if words.shape != (len(s), self.size) or not words.isfinite().all():
                        raise ValueError("the pooling did not give one vector for each word")
                    yield words

        key = digest(self.fingerprint, [s.words for s in sentences])[:16]
        (folder := cache_folder() / "pieces").mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as new:
            paths = {layer: (folder if cache else Path(new)) / f"{key}-{layer}" for layer in layers}
            if missing := {
                n: Path(new, path.name) for n, path in paths.items() if not path.exists()
            }:
                self._encode(sentences, [*map(len, owners)], missing)
            for layer, path in missing.items():
                path.replace(paths[layer])
            yield from (pooled(paths[layer]) for layer in layers)

    def vectors(
        self,
        sentences: Sequence[Sentence],
        pool: Pool,
        layers: Sequence[int] | None = None,
        cache: bool = True,
    ) -> Vectors:
        """Return each word's vectors from `layers`, concatenated. The default is `usual_layers`."""
        layers, lengths = self.usual_layers if layers is None else layers, [*map(len, sentences)]
        rows = torch.empty(sum(lengths), len(layers), self.size, dtype=torch.half)
        for i, layer in enumerate(self.each_layer(sentences, pool, layers, cache)):
            for place, words in zip(progress(rows.split(lengths), "pooling"), layer, strict=True):
                place[:, i] = words
        return Vectors(sentences, rows.flatten(1))


def find_encoder(name: str, skipped: str) -> Encoder | None:
    """Return the encoder or, if it is not here, say how to get it and what is `skipped`."""
    try:
        return Encoder(name)
    except NoEncoder as error:
        print(f"{error}\nUntil then, this notebook skips {skipped}.")
        return None


def encoder_layers(
    sentences: Sequence[Sentence],
    name: str = "google-bert/bert-base-cased",
    pool: Pool = first_piece,
) -> Iterator[list[torch.Tensor]]:
    """Yield, for each layer of a model, a list with an (n, size) tensor for each sentence.

    The model is downloaded if need be.
    """
    encoder = Encoder(name, fetch=True)
    yield from map(list, encoder.each_layer(sentences, pool, range(encoder.depth + 1)))
