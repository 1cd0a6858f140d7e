"""Sites in this process. Whatever travels is pickled, as it would be on a cluster."""

import pickle
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add


@dataclass
class LocalSites:
    held: list
    sent: list = field(default_factory=list)
    """Every answer that left a site."""

    def __len__(self):
        return len(self.held)

    def total(self, task):
        task = pickle.loads(pickle.dumps(task))
        answers = [pickle.dumps(task(own)) for own in self.held]
        self.sent += answers
        return reduce(add, map(pickle.loads, answers))

    def mapped(self, task):
        return replace(self, held=[task(at, own) for at, own in enumerate(self.held)])

    def take(self, positions):
        return replace(self, held=[self.held[at] for at in positions])
