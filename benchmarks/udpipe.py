"""A baseline for speed: UDPipe 1's parser alone, with gold tags, default options and one pass."""

import tempfile
import time
from pathlib import Path

from ufal import udpipe


def _sentences(path: Path) -> udpipe.Sentences:
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(path.read_text(encoding="utf-8"))
    sentences, sentence = udpipe.Sentences(), udpipe.Sentence()
    while reader.nextSentence(sentence):
        sentences.append(sentence)
        sentence = udpipe.Sentence()
    return sentences


def train(path: Path) -> tuple[udpipe.Model, float, float]:
    """Train UDPipe, and return the model, the seconds spent reading, and those spent training."""
    start = time.perf_counter()
    sentences = _sentences(path)
    read = time.perf_counter()
    model = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), "none", "none", "iterations=1"
    )
    trained = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.udpipe")
        file.write_bytes(model)
        return udpipe.Model.load(str(file)), read - start, trained - read


def parse(model: udpipe.Model, path: Path) -> str:
    """Parse a CoNLL-U file, keeping its tags, and return CoNLL-U."""
    pipeline = udpipe.Pipeline(
        model, "conllu", udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT, "conllu"
    )
    return str(pipeline.process(path.read_text(encoding="utf-8")))
