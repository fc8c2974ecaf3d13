"""Probe each layer of some Hugging Face models with the model answers, for data/layers.json."""

import json
import sys

from assignment2 import load_treebank
from assignment2.encoder import encoder_layers
from assignment2.installation import DATA
from assignment2.probing import Probe, sample
from benchmarks.common import model_answers

MODELS = ("google-bert/bert-large-cased", "openai-community/gpt2")


def measure(model: str) -> list[dict[str, float]]:
    """Return the four probe metrics on EWT's dev set, for each layer of a model."""
    a, rows = model_answers("6_probe"), []
    train, dev = sample(load_treebank("ewt", "train"), 3000), load_treebank("ewt", "dev")
    pool = model_answers("5b_words").pool_pieces
    distance = Probe(a.tree_distances, a.distance_probe, a.distance_loss)
    depth = Probe(a.tree_depths, a.depth_probe, a.depth_loss)
    for layer, vectors in enumerate(encoder_layers(train + dev, model, pool)):
        distances, depths = (probe.fit_and_predict(train, vectors) for probe in (distance, depth))
        row = {"UUAS": a.uuas(distances, dev), "DSpr": a.dspr(distances, dev)}
        row |= {"root": a.root_accuracy(depths, dev), "NSpr": a.nspr(depths, dev)}
        rows.append({name: round(float(value), 4) for name, value in row.items()})
        print(f"{model}, hidden_states[{layer}]: {rows[-1]}", flush=True)
    return rows


if __name__ == "__main__":
    for model in sys.argv[1:] or MODELS:
        rows, path = measure(model), DATA / "layers.json"
        stored = json.loads(path.read_bytes())
        stored["models"][model] = rows
        path.write_text(json.dumps(stored).replace("}, ", "},\n") + "\n", "utf-8")
