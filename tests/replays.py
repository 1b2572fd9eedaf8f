"""The replay of single events, as `diff` does it for many."""

import numpy as np

from diaggen.flow.computation import Computation
from diaggen.flow.moves import Moves
from diaggen.flow.occasions import Occasions
from diaggen.flow.operations import LEAF


class Replay:
    def __init__(self, flow):
        everything = np.arange(len(flow.events))
        wanted = everything[flow.is_store]
        self._graph = Computation(flow, Moves(flow, Occasions(flow)), wanted)
        self._graph.evaluate(self._graph.given, np.zeros(len(self._graph)))
        self._nodes = self._graph.nodes_of(everything).tolist()

    def value(self, event):
        return self._graph.values[self._nodes[event]]

    def derivatives(self, event):
        """By each event whose value went into it."""
        is_it = np.arange(len(self._graph)) == self._nodes[event]
        weights = self._graph.weights(is_it.astype(float))
        return {
            e: weights[node] for e, node in enumerate(self._nodes) if node >= 0 and weights[node]
        }

    def is_source(self, event):
        return self._graph.op[self._nodes[event]] == LEAF
