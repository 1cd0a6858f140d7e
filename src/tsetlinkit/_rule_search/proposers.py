"""Candidate rules: from histograms of the gradient, from parities, and from the present rules.

They need only be worth a closer look. `moves` ranks them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from tsetlinkit._base.bits import Floats
from tsetlinkit._rule_search.lines import proposed_lines
from tsetlinkit._rule_search.objective import Objective, RuleSet, Solution, damping
from tsetlinkit._rule_search.problem import (
    BinnedData,
    BinnedRows,
    Conjunction,
    RuleTerm,
    are_lines,
    is_line,
)
from tsetlinkit._rule_search.space import FURTHER, RuleSpace

_SUMS_AT_ONCE = 1 << 21
_SINGLES, _LONGER, _REVISIONS = 30, 40, 40
"""How many of each kind are proposed."""
_PER_BASE = 2
_SMOOTHING = 3.0
"""Rows that draw the effect of a category towards none, for the order in which sets are tried."""
_PRODUCTS = 2e9
"""How many may be worked out, for pairs and for triples. That decides how many terms take part."""
_MOST_TERMS = {2: 1000, 3: 128}
_MOST_CATEGORIES, _MOST_OUTPUTS, _BEST = 4, 3, 3
_WEAKEST = 6


class _Proposal(NamedTuple):
    net_gain: float
    base: Conjunction
    way: tuple[int, bool]
    """The position of a split or a set, and whether it is the opposite."""
    sets: NDArray[np.intp] | None
    """The order of the categories."""


def gradient_histograms(
    objective: Objective, model: RuleSet, bases: Sequence[Conjunction], rows: BinnedRows
) -> Floats:
    """(channels, bases, cells). The channels are the gradients, the hessian and the rows."""
    counts, unit = objective.weights(rows)
    at = objective.at(model, rows)[1]
    channels = np.vstack([at.gradients, at.hessians.mean(axis=0), 0 * counts]) * (counts * unit)
    channels[-1] = counts
    return rows.histograms(rows.outputs(bases) > 0.5, channels)


def _overlaps(objective: Objective, model: RuleSet, rows: BinnedRows) -> Floats:
    """(rules, cells): the hessian where each rule holds."""
    outputs, at = objective.at(model, rows)
    hessians = at.hessians.mean(axis=0) * np.multiply(*objective.weights(rows))
    sloping = are_lines(model.rules)
    overlaps = np.empty((len(outputs), rows.features.n_cells))
    overlaps[~sloping] = rows.histograms(outputs[~sloping] > 0.5, hessians[None])[0]
    if sloping.any():
        overlaps[sloping] = rows.histograms(outputs[:1] > 0, outputs[sloping] * hessians)[:, 0]
    return overlaps


class HistogramProposer:
    """Adds a condition to a base rule, or revises one, by histograms of the gradient."""

    def __init__(self, space: RuleSpace, data: BinnedData, objective: Objective) -> None:
        self.space, self.data, self.objective = space, data, objective
        features, splits = space.features, space.splits
        # Sets are tried among the categories that have rows, in columns of four or more.
        cells = [
            features.first_cells[at] + np.flatnonzero(space.cell_weights(at))
            for at in np.flatnonzero(features.is_set).tolist()
        ]
        cells = [own for own in cells if len(own) > 3]
        sizes = np.array(list(map(len, cells)), dtype=np.intp)
        self.set_cells = np.concatenate([np.zeros(0, dtype=np.intp), *cells])
        owners = np.searchsorted(features.first_cells, self.set_cells, side="right") - 1
        self.set_firsts, n_all = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
        n_first = np.arange(1, len(owners) + 1) - self.set_firsts
        n_listed = np.minimum(n_first, n_all - n_first)
        extra = np.where(n_listed > 1, space.set_costs(np.maximum(n_listed, 1), n_all), np.inf)
        # A way is a split, or the first so many categories of a column in some order.
        self.owners = np.concatenate([splits.owners, owners])
        self.costs = space.costs[self.owners] + np.append(np.zeros(len(splits.owners)), extra)
        # The splits and the sets of a column are two groups, even where they are neighbours.
        groups = np.concatenate([splits.owners, len(features) + owners])
        self.group_firsts = np.flatnonzero(np.diff(groups, prepend=-1))
        self.set_owners = owners

    def proposed(
        self, fit: Solution, ridge: float, frontier: Sequence[Conjunction], *, anew: bool
    ) -> list[Conjunction]:
        """Extensions of the frontier; and if `anew`, all that concerns the model's own rules."""
        space, rules = self.space, fit.model.rules
        if not len(self.owners):
            return []
        parents = {rule: space.parents(rule) for rule in rules[1:] if anew and not is_line(rule)}
        near = [*parents, *(one for own in parents.values() for one in own)]
        near += [(term,) for rule in parents for term in rule]
        halves = [
            half for rule in rules if anew and is_line(rule) for half in _halves(space, rule[0])
        ]
        bases = [one for one in dict.fromkeys([*near, *halves, *frontier]) if one]
        lines: list[Conjunction] = []
        longer: list[_Proposal] = []
        revisions: list[_Proposal] = []
        singles: list[_Proposal] = []
        self.fit, self.ridge = fit, ridge
        for batch, cells in self._batches(bases, parents):
            places = {base: at for at, base in enumerate(batch)}
            whole = cells[:, 0, -1]
            fresh = [one for one in batch[1:] if space.open_features(one).any()]
            own = cells[:, [places[one] for one in fresh]]
            is_known = np.array([space.plain(one) in rules for one in fresh], dtype=bool)
            rivals = np.where(is_known, own[:, :, -1], whole[:, None])
            longer += self._proposals(fresh, own, rivals, np.zeros(len(fresh)), _PER_BASE)
            revised = [one for one in parents if all(b in places for b in (one, *parents[one]))]
            revisions += self._revisions({one: parents.pop(one) for one in revised}, places, cells)
            if anew and not singles:
                singles, lines = self._singles(cells[:, :1])
        found = [
            *map(space.plain, near),
            *self._rules(singles, _SINGLES),
            *lines,
            *self._rules(revisions, _REVISIONS),
            *self._rules(longer, _LONGER),
        ]
        return [rule for rule in dict.fromkeys(found) if rule not in rules]

    def _batches(
        self, bases: list[Conjunction], parents: dict[Conjunction, list[Conjunction]]
    ) -> Iterator[tuple[list[Conjunction], Floats]]:
        """A rule is in one batch with its parents. The empty base is first in each."""
        size = _SUMS_AT_ONCE // ((self.objective.task.n_outputs + 2) * self.space.features.n_cells)
        waiting = dict.fromkeys(bases)
        while True:
            batch: dict[Conjunction, None] = {(): None}
            while waiting and (len(batch) < size or len(batch) == 1):
                base = next(iter(waiting))
                for one in (base, *parents.get(base, ())):
                    batch[one] = waiting.pop(one, None)
            own = list(batch)
            yield (
                own,
                self.data.total(partial(gradient_histograms, self.objective, self.fit.model, own)),
            )
            if not waiting:
                return

    def _singles(self, cells: Floats) -> tuple[list[_Proposal], list[Conjunction]]:
        """These allow for what all the rules explain already."""
        fit = self.fit
        overlaps = self.data.total(partial(_overlaps, self.objective, fit.model))
        hessian = fit.sums.hessian.mean(axis=0)
        ridge = np.diag(1e-6 * hessian.diagonal() + self.ridge + 1e-12)
        root = np.linalg.cholesky(hessian + ridge).astype(np.float64)
        whitened: Floats = solve_triangular(root, overlaps, lower=True)
        wide = np.concatenate([whitened[:, None], cells], dtype=np.float64)
        lines = proposed_lines(self.space, fit, root, whitened, cells[:, 0], self.ridge)
        return self._proposals([()], wide, None, np.zeros(1), _SINGLES), lines

    def _revisions(
        self,
        parents: dict[Conjunction, list[Conjunction]],
        places: dict[Conjunction, int],
        cells: Floats,
    ) -> list[_Proposal]:
        """Each condition of a rule is chosen anew, with that rule's weight taken out."""
        pairs = [(rule, parent) for rule, own in parents.items() for parent in own]
        if not pairs:
            return []
        model = self.fit.model
        weights = model.weights[[model.rules.index(rule) for rule, _ in pairs]].T
        of_rules, of_parents = (cells[:, [places[one[at]] for one in pairs]] for at in (0, 1))
        freed = weights[:, :, None] * of_rules[-2]
        of_parents[:-2] += freed
        whole, own = np.repeat(cells[:, :1, -1], len(pairs), axis=1), of_rules[:, :, -1].copy()
        whole[:-2] += freed[:, :, -1]
        own[:-2] += freed[:, :, -1]
        gains = self._gains(own[:, :, None], whole, damped=False)[:, 0]
        to_beat = gains - [self.space.cost(rule) for rule, _ in pairs]
        bases = [parent for _, parent in pairs]
        return self._proposals(bases, of_parents, whole, to_beat, _PER_BASE + 1, damped=False)

    def _proposals(
        self,
        bases: list[Conjunction],
        cells: Floats,
        rivals: Floats | None,
        to_beat: Floats,
        n: int,
        *,
        damped: bool = True,
    ) -> list[_Proposal]:
        """For each base, the best way on each of its best few features."""
        if not bases:
            return []
        space = self.space
        inside, orders = space.splits.sums(cells), None
        if len(self.set_cells):
            sets, orders = self._sets(cells)
            inside = np.concatenate([inside, sets], axis=-1)
        outside = cells[:, :, -1:] - inside
        gains = [self._gains(side, rivals, damped=damped) for side in (inside, outside)]
        if space.directions.any():
            self._bar_wrong_signs(bases, gains, (inside, outside), rivals)
        is_opposite = gains[1] > gains[0]
        net_gains = np.maximum(*gains) - self.costs
        # A single condition and its opposite are one rule, so each needs enough rows.
        fewest = np.array([[1 if base else space.constraints.min_rows] for base in bases])
        net_gains[np.minimum(inside[-1], outside[-1]) < fewest - 0.5] = -np.inf
        best = np.maximum.reduceat(net_gains, self.group_firsts, axis=1)
        owners, ends = self.owners[self.group_firsts], [*self.group_firsts[1:], None]
        proposals = []
        for at, base in enumerate(bases):
            offsets = np.where(space.open_features(base), 0, -np.inf)
            for term in base:  # a second bound needs no choice of column
                offsets[term.feature] += space.costs[term.feature] - space.cut_costs[term.feature]
            own = best[at] + offsets[owners] - to_beat[at] - space.cost(base) - FURTHER
            for group in np.argsort(-own.astype(np.float32), kind="stable")[:n].tolist():
                if own[group] > -np.inf:
                    first = self.group_firsts[group]
                    way = int(first + net_gains[at, first : ends[group]].argmax())
                    order = None if orders is None else orders[at]
                    proposals.append(
                        _Proposal(own[group], base, (way, is_opposite[at, way]), order)
                    )
        return proposals

    def _gains(self, sums: Floats, rivals: Floats | None, *, damped: bool) -> Floats:
        """If only the weight of a rival adjusts, which holds on all these rows. Without rivals,
        the first channels are the roots of the hessian that the model's rules explain."""
        first = -2 - self.objective.task.n_outputs
        gradients, hessians = sums[first:-2], sums[-2]
        if rivals is None:
            novelty = hessians - np.einsum("jbw,jbw->bw", sums[:first], sums[:first])
        else:
            fractions = hessians / np.maximum(rivals[-2], 1e-300)[:, None]
            gradients, novelty = (
                gradients - fractions * rivals[:-2, :, None],
                hessians * (1 - fractions),
            )
        novelty = np.maximum(novelty, 1e-4 * abs(hessians)) + (self.ridge or 1e-9)
        if damped and not self.objective.loss.is_quadratic:
            gains = (gradients**2 / (novelty + damping(gradients))).sum(axis=0)
            gains /= self.fit.dispersion
        else:
            gains = np.einsum("kbw,kbw->bw", gradients, gradients) / (novelty * self.fit.dispersion)
        if self.space.constraints.min_rows > 1:
            gains[sums[-1] < self.space.constraints.min_rows] = -np.inf
        return np.asarray(gains)

    def _bar_wrong_signs(
        self,
        bases: list[Conjunction],
        gains: list[Floats],
        sides: tuple[Floats, Floats],
        rivals: Floats | None,
    ) -> None:
        forced = np.array(list(map(self.space.sign, bases)))[:, None]
        for own, sums, side in zip(gains, sides, (1, -1), strict=True):
            pulls = sums[-3]
            if rivals is not None:
                pulls = pulls - sums[-2] * (rivals[0] / np.maximum(rivals[-2], 1e-300))[:, None]
            signs = side * self.space.directions[self.owners]
            own[(signs * pulls < 0) | (forced * pulls < 0)] = -np.inf

    def _sets(self, cells: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """The sums of the categories that pull hardest one way, and their order."""
        features, n_outputs = self.space.features, self.objective.task.n_outputs
        own, whole = cells[:, :, self.set_cells], cells[:, :, -1:]
        hessians, mass = own[-2], np.maximum(whole[-2], 1e-300)
        gradients = own[-2 - n_outputs : -2] - hessians * (whole[-2 - n_outputs : -2] / mass)
        smooth = hessians + _SMOOTHING * mass / np.maximum(whole[-1], 1)
        pulls = gradients[0] / smooth
        if n_outputs > 1:
            pulls = self._class_pulls(gradients, smooth)
        orders = np.lexsort((pulls, np.broadcast_to(self.set_owners, pulls.shape)))
        running = np.cumsum(np.take_along_axis(own, orders[None], axis=-1), axis=-1)
        sums = running - np.pad(running, ((0, 0), (0, 0), (1, 0)))[..., self.set_firsts]
        if self.space.weights[missing := features.missing_cells[self.set_owners]].any():
            known = np.cumsum(self.space.weights[self.set_cells][orders], axis=-1)
            known -= np.pad(known, ((0, 0), (1, 0)))[:, self.set_firsts]
            sums += (
                cells[..., missing] * known / (self.space.weights[-1] - self.space.weights[missing])
            )
        return sums, orders

    def _class_pulls(self, gradients: Floats, hessians: Floats) -> Floats:
        """Along the main direction among the classes, by a few steps of power iteration. Where
        no direction leads, the arbitrary start stays, and parts every group of classes at once."""
        firsts, groups = np.unique(self.set_firsts, return_inverse=True)
        start = np.random.default_rng(len(self.fit.model.rules)).standard_normal(len(gradients))
        pulls = np.einsum("k,kbc->bc", start, gradients) / hessians
        for _ in range(3):
            directions = np.add.reduceat(gradients * np.sign(pulls), firsts, axis=-1)
            pulls = np.einsum("kbc,kbc->bc", directions[..., groups], gradients) / hessians
        return pulls

    def _rules(self, proposals: list[_Proposal], n: int) -> Iterator[Conjunction]:
        for proposal in sorted(proposals, key=lambda proposal: -np.float32(proposal.net_gain))[:n]:
            term = self._term(proposal.way[0], proposal.sets)
            term = term.opposite() if proposal.way[1] else term
            if rule := self.space.extended(proposal.base, term):
                yield rule

    def _term(self, way: int, order: NDArray[np.intp] | None) -> RuleTerm:
        if (place := way - len(self.space.splits.owners)) < 0 or order is None:
            return self.space.split(way)
        feature = int(self.owners[way])
        cells = self.set_cells[order[self.set_firsts[place] : place + 1]]
        return self.space.among(feature, cells - self.space.features.first_cells[feature])


def _halves(space: RuleSpace, line: RuleTerm) -> list[Conjunction]:
    """A line takes no further condition, but the rows on either side of its mean can."""
    cuts = space.features.cuts[line.feature]
    cut = cuts[abs(cuts - line.low - line.fraction * (line.high - line.low)).argmin()]
    return [(space.bounded(line.feature, low=cut),), (space.bounded(line.feature, high=cut),)]


def parities(
    space: RuleSpace, data: BinnedData, objective: Objective, model: RuleSet
) -> list[Conjunction]:
    """The corners of the pairs and triples whose product goes most with the gradient.

    Their parts say nothing alone, as in an XOR, so no step-by-step search reaches them.
    """
    terms, n_rows, rules = _even_terms(space), data.total(len), []
    n_rows *= min(objective.task.n_outputs, _MOST_OUTPUTS)
    is_full = len(model.rules) > space.constraints.max_rules
    budget = _PRODUCTS / (20 if is_full else 1)  # then a rule would have to oust another
    for length in range(2, min(space.constraints.max_conditions, 3) + 1):
        n_terms = min(int((budget * length / n_rows) ** (1 / length)), _MOST_TERMS[length])
        own = terms[:n_terms]
        if len(own) < length:
            break
        sums = data.total(partial(_parity_sums, objective, model, own, length))
        sizes = np.square(sums).sum(axis=0)
        places = np.argpartition(-sizes, min(8 * _BEST, len(sizes) - 1))[: 8 * _BEST]
        members = _members(len(own), length)
        found = (
            _corners(space, [own[at] for at in members[:, place].tolist()])
            for place in sorted(places.tolist(), key=lambda place: (-sizes[place], place))
        )
        rules += [rule for corners in list(filter(None, found))[:_BEST] for rule in corners]
    return rules


def _even_terms(space: RuleSpace) -> list[RuleTerm]:
    """The middle split of each number and flag, and the commonest categories; evenest first."""
    splits, is_set = space.splits, space.features.is_set
    distances = abs(splits.fractions - 0.5).astype(np.float32)
    order = np.lexsort((distances, splits.owners))
    ranks = np.arange(len(order)) - np.searchsorted(splits.owners, splits.owners)
    kept = order[ranks < np.where(is_set[splits.owners], _MOST_CATEGORIES, 1)]
    kept = kept[np.argsort(distances[kept], kind="stable")[: max(_MOST_TERMS.values())]]
    return list(dict.fromkeys(space.plain((space.split(at),))[0] for at in kept.tolist()))


def _corners(space: RuleSpace, terms: list[RuleTerm]) -> list[Conjunction]:
    """Each way to take the terms or their opposites. Empty if they may not share a rule."""
    for at, term in enumerate(terms):
        before = tuple(terms[:at])
        if term.feature in (one.feature for one in before):
            return []
        if not space.open_features(before)[term.feature]:
            return []
    corners = (tuple(sorted(own)) for own in product(*((one, one.opposite()) for one in terms)))
    return [rule for rule in corners if space.allows(rule)]


def _members(n_terms: int, length: int) -> NDArray[np.intp]:
    """(length, combinations), in the order of `_parity_sums`."""
    if length == 2:
        return np.array(np.tril_indices(n_terms, -1))
    pairs = _members(n_terms, 2)
    sizes = [at * (at - 1) // 2 for at in range(n_terms)]
    return np.vstack([np.repeat(range(n_terms), sizes), np.hstack([pairs[:, :n] for n in sizes])])


def _parity_sums(
    objective: Objective, model: RuleSet, terms: list[RuleTerm], length: int, rows: BinnedRows
) -> NDArray[np.float32]:
    """(a few outputs, combinations), with each term standardised."""
    gradients = objective.at(model, rows)[1].gradients * np.multiply(*objective.weights(rows))
    if len(gradients) > _MOST_OUTPUTS:
        gradients = (
            np.random.default_rng(0).normal(size=(_MOST_OUTPUTS, len(gradients))) @ gradients
        )
    factors = np.empty((len(terms), len(rows)), dtype=np.float32)
    for own, term in zip(factors, terms, strict=True):
        own[:] = (rows.meeting(term) - term.fraction) / np.sqrt(
            term.fraction * (1 - term.fraction) + 0.01
        )

    def pairs(n: int, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return ((factors[:n] * values) @ factors[:n].T)[np.tri(n, k=-1, dtype=bool)]

    return np.array(
        [
            pairs(len(terms), own)
            if length == 2
            else np.concatenate([pairs(at, own * factor) for at, factor in enumerate(factors)])
            for own in gradients.astype(np.float32)
        ]
    )


def recombined(space: RuleSpace, model: RuleSet) -> list[Conjunction]:
    """Rules that may say at once what several rules of the model say together.

    `a AND b` is `a` less `a AND NOT b`. Beside those it gains nothing, so no histogram proposes it.
    """
    rules, found = [rule for rule in model.rules[1:] if not is_line(rule)], []
    weights = model.weights[list(map(model.rules.index, rules))]
    for rule in rules:
        for at, term in enumerate(rule):
            found += [
                space.extended(rule[:at] + rule[at + 1 :], one) for one in _others(space, term)
            ]
        own = {term.feature for term in rule}
        related = (other for other in rules if own & {term.feature for term in other})
        for term in dict.fromkeys(term for other in related for term in other if term not in rule):
            found += _with(space, rule, term)
    # A small rule that was missed shows as faint rules on its parts.
    weakest = np.argsort(abs(weights).max(axis=1), kind="stable")[:_WEAKEST]
    for sign in (1, -1) if model.weights.shape[1] == 1 else ():
        turned = (_turned(rules[at], sign * weights[at, 0]) for at in weakest.tolist())
        faint = list(filter(None, turned))
        for size in (2, 3):
            found += [_joined(space, parts) for parts in combinations(faint, size)]
    return [rule for rule in dict.fromkeys(found) if rule]


def as_one(space: RuleSpace, model: RuleSet) -> RuleSet | None:
    """Of two classes: one rule that holds where all of the model's speak for the second."""
    weights = model.weights[1:, 0].tolist()
    turned = tuple(filter(None, map(_turned, model.rules[1:], weights)))
    if not 1 < len(turned) == len(weights) or not (rule := _joined(space, turned)):
        return None
    size = min(map(abs, weights))
    return RuleSet(((), rule), np.array([[-size / 2], [size]]))


def as_steps(space: RuleSpace, model: RuleSet, rule: Conjunction) -> RuleSet | None:
    """The same scores without the rule's range, if another rule has one of its bounds.

    `a < x <= b` is `x > a` less `x > b`, and also `x <= b` less `x <= a`.
    """
    for at, term in enumerate(rule if rule in model.rules else ()):
        if not term.is_range or term.is_line:
            continue
        below, above = _others(space, term)
        for bounds in ((below.opposite(), above), (above.opposite(), below)):
            wide, narrow = ((*rule[:at], one, *rule[at + 1 :]) for one in bounds)
            if wide in model.rules or narrow in model.rules:
                place = model.rules.index(rule)
                rules = (*model.rules[:place], wide, *model.rules[place + 1 :], narrow)
                weights = np.vstack([model.weights, -model.weights[place]])
                return model._replace(weights=weights).with_rules(rules)
    return None


def without_stem(space: RuleSpace, model: RuleSet, stem: Conjunction) -> RuleSet | None:
    """Nearly the same scores without a rule that others extend by one condition.

    `a AND b` is `a` less `a AND NOT b`. So turning some of those can cancel the weight of `a`.
    """
    weights, turns = dict(zip(model.rules, model.weights, strict=True)), {}
    for rule in model.rules if stem in model.rules[1:] else ():
        further = [term for term in rule if term not in stem]
        if len(further) == 1 == len(rule) - len(stem) and not further[0].is_range:
            turned = space.extended(stem, further[0].opposite())
            if turned and turned not in weights:
                turns[rule] = turned
    if not turns:
        return None
    own = weights.pop(stem)
    choices = (some for size in (1, 2, 3) for some in combinations(turns, size))
    for rule in min(choices, key=lambda some: abs(sum((weights[one] for one in some), own)).max()):
        weights[turns[rule]] = -weights.pop(rule)
    return RuleSet(tuple(weights), np.array(list(weights.values())), model.flip_rate)


def _with(space: RuleSpace, rule: Conjunction, term: RuleTerm) -> Iterator[Conjunction | None]:
    for at, same in enumerate(rule):
        if same.feature == term.feature and term.listed:
            own, other = (space.members(one) for one in (same, term))
            for members in (own | other, own & other, own & ~other):
                if 0 < members.sum() < np.count_nonzero(space.cell_weights(term.feature)):
                    merged = space.among(term.feature, np.flatnonzero(members))
                    yield space.extended(rule[:at] + rule[at + 1 :], merged)
    for base in filter(None, (rule, _turned(rule, -1))):
        if space.open_features(base)[term.feature]:
            yield from (space.extended(base, one) for one in (term, *_others(space, term)))


def _turned(rule: Conjunction, weight: float) -> Conjunction | None:
    """The same rule with a positive weight, if it can be said so."""
    if weight > 0 and not is_line(rule):
        return rule
    return (rule[0].opposite(),) if len(rule) == 1 and not rule[0].is_range else None


def _joined(space: RuleSpace, rules: tuple[Conjunction, ...]) -> Conjunction | None:
    joined: Conjunction | None = rules[0]
    for term in (term for rule in rules[1:] for term in rule):
        if joined is None or not space.open_features(joined)[term.feature]:
            return None
        joined = space.extended(joined, term)
    return joined


def _others(space: RuleSpace, term: RuleTerm) -> list[RuleTerm]:
    """What holds where the term fails."""
    if not term.is_range:
        return [term.opposite()]
    return [space.bounded(term.feature, high=term.low), space.bounded(term.feature, low=term.high)]


def parted(space: RuleSpace, model: RuleSet, rule: Conjunction, at: int) -> RuleSet:
    """With one condition of the rule, and the rest of it, as rules of their own."""
    weights = dict(zip(model.rules, model.weights, strict=True))
    weight = weights.pop(rule)
    weights[()] = weights[()] - weight
    for part in ((rule[at],), rule[:at] + rule[at + 1 :]):
        is_turned = (plain := space.plain(part)) != part
        weights[plain] = weights.get(plain, 0) + (-weight if is_turned else weight)
        weights[()] = weights[()] + is_turned * weight
    return RuleSet(tuple(weights), np.array(list(weights.values())), model.flip_rate)
