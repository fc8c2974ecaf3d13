"""Probe an encoder with the model answers. Arguments: its name, then any chosen layers."""

import sys

from assignment2 import load_treebank
from assignment2.encoder import DEFAULT_MODEL, encoder_layers
from assignment2.probing import Probe, sample
from benchmarks.common import model_answers


def main(model: str = DEFAULT_MODEL, *only: str) -> None:
    a = model_answers("6_probe")
    train, dev = sample(load_treebank("ewt", "train"), 3000), load_treebank("ewt", "dev")
    distance = Probe(a.tree_distances, a.distance_probe, a.distance_loss)
    depth = Probe(a.tree_depths, a.depth_probe, a.depth_loss)
    for layer, vectors in enumerate(encoder_layers(train + dev, model)):
        if only and str(layer) not in only:
            continue
        distances, depths = (probe.fit_and_predict(train, vectors) for probe in (distance, depth))
        print(
            f"hidden_states[{layer}]: UUAS {100 * a.uuas(distances, dev):.1f}, "
            f"DSpr {a.dspr(distances, dev):.2f}, root {100 * a.root_accuracy(depths, dev):.1f}, "
            f"NSpr {a.nspr(depths, dev):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
