"""The layers by name. An entry here is all that validation, the search, the artifact and the export need."""

from core.layers.base import LayerKind
from core.layers.greedy import Greedy
from core.layers.linear import Linear
from core.layers.rbf import Rbf
from core.layers.sigmoid import Sigmoid
from core.layers.sparse import Sparse
from core.layers.trees import Empty, WithTrees

LAYERS: dict[str, LayerKind] = {
    "linear": Linear(),
    "sigmoid": Sigmoid(),
    "sparse": Sparse(),
    "rbf": Rbf(),
    "greedy": Greedy(),
    "trees": WithTrees(Empty()),
}
COMBINED = {name: f"{name}+trees" for name in ("linear", "sigmoid", "sparse", "rbf", "greedy")}
"""For each layer that can be combined with trees, the name of the two together."""
LAYERS |= {both: WithTrees(LAYERS[name]) for name, both in COMBINED.items()}
WITH_TREES = {"trees", *COMBINED.values()}

LEADING_LAYER = "rbf"
"""The search chooses the scaling with this one, since a distance is the most sensitive to it."""
