"""What the published machines share: training by epochs, and their arrays."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._data.targets import as_votes, name_of, read_weights, warn_if_shuffled
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._fitted.state import FittedMachine
from tsetlinkit._fitted.support import literal_shares
from tsetlinkit._model.target import Target
from tsetlinkit._scanned.coded import coded_rows
from tsetlinkit._scanned.labelled import LabelledScan, labelled
from tsetlinkit._scanned.samples import CodedSamples
from tsetlinkit._training import preparation
from tsetlinkit._training.families import Family
from tsetlinkit._training.memory import check_fits
from tsetlinkit._training.parameters import default_epochs
from tsetlinkit._training.samples import Samples, TrainingRows
from tsetlinkit._training.trainer import Trainer


class MachineEstimator(TransformerMixin, ClauseEstimator):
    _family_type: ClassVar[type[Family]]

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        resume = self.warm_start and self.__sklearn_is_fitted__()
        if source := labelled(X, y, sample_weight):
            with self._prepared_scan(source, resume=resume) as prepared:
                self._state = self._trained(*prepared)
        else:
            self._state = self._trained(*self._prepare(X, y, sample_weight, None, resume=resume))
        return self

    def class_sums(self, X: Any) -> NDArray[np.int64]:
        """The integer votes, unclipped: (rows, classes), or (rows, 1) if there is one score."""
        return self._sums(X)

    def transform(self, X: Any) -> NDArray[Any]:
        """Each clause's output: 0 or 1, or from a fuzzy clause 0 to `tolerance`.

        Column k * n_clauses + j is clause j of bank k.
        """
        voter = self._fitted.voter
        outputs = self._engine().clause_outputs(voter.literals, self._bits(X), voter.matching)
        return outputs.view(np.uint8) if outputs.dtype == bool else outputs

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`."""
        self.booleanizer_.get_feature_names_out(input_features)  # checks the names
        classes, n_banks, n_clauses = (
            self._fitted.target.classes,
            1,
            len(self._fitted.voter.literals),
        )
        if self._fitted.shrinkage is None:  # shrinking merges the banks
            n_banks, n_clauses, _ = self.states_.shape
        banks = [""] if classes is None or n_banks == 1 else [f"{label}_" for label in classes]
        names = [f"{bank}clause{j}" for bank in banks for j in range(n_clauses)]
        return np.array(names, dtype=object)

    @property
    def n_iter_(self) -> int:
        """The number of epochs run so far."""
        return len(self._fitted.history)

    @property
    def history_(self) -> list[dict[str, float]]:
        """Per epoch: `epoch`, `train_accuracy` (on up to 2,000 rows) and `literals_per_clause`.

        Early stopping adds `validation_accuracy` and `validation_loss`. A regressor has `r2` in
        place of `accuracy`.
        """
        return [dict(record) for record in self._fitted.history]

    @property
    def states_(self) -> NDArray[np.uint8]:
        """(banks, clauses, literals). The literals are the bits and then any negations."""
        return _read_only(self._fitted.machine.states)

    @property
    def include_(self) -> NDArray[np.bool_]:
        """(banks, clauses, literals), true where the clause includes the literal."""
        return _read_only(self.states_ >= self._fitted.machine.boundary)

    @property
    def weights_(self) -> NDArray[np.int32]:
        """(classes, clauses). A firing clause adds its weight times its polarity to the vote."""
        return _read_only(self._fitted.machine.weights)

    @property
    def polarity_(self) -> NDArray[np.int8]:
        """(clauses,), +1 for a clause that votes for its class and -1 for one against."""
        return _read_only(self._fitted.machine.polarity)

    @property
    def thresholds_(self) -> NDArray[np.int32]:
        """(classes,), subtracted from the votes. Zero unless `learn_threshold` is on."""
        return _read_only(self._fitted.machine.thresholds)

    @property
    def _fitted(self) -> FittedMachine:
        return cast(FittedMachine, super()._fitted)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @abstractmethod
    def _targets(
        self, y: Any, weights: NDArray[np.float64], classes: Any, known: Target | None
    ) -> tuple[Target, NDArray[Any]]:
        """The target, `known` if training goes on; and y as `Samples.labels`."""

    def _family(self) -> Family:
        return self._family_type(self._checked_parameters())

    def _trained(self, trainer: Trainer, rows: TrainingRows) -> FittedMachine:
        n_epochs = int(self.n_epochs or default_epochs(len(rows)))
        if not self.early_stopping:
            return trainer.fit(rows, n_epochs)
        return trainer.fit_until_no_gain(
            rows, n_epochs, self.validation_fraction, self.n_iter_no_change
        )

    def _one_pass(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        warn_if_shuffled(X, y, sample_weight)
        resume = self.__sklearn_is_fitted__()
        trainer, samples = self._prepare(X, y, sample_weight, classes, resume=resume)
        if not resume:
            preparation.warn_if_bits_were_guessed(self.booleanizer, trainer.start, len(samples))
        self._state = trainer.one_pass(samples)
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, resume: bool
    ) -> tuple[Trainer, Samples]:
        table = as_table(X)
        weights = read_weights(sample_weight, table.shape[0])
        family, earlier = self._family_and_earlier(resume=resume)
        target, labels = self._targets(y, weights, classes, earlier.target if earlier else None)
        start = earlier or preparation.blank(
            family, preparation.counted_rows(table, weights), target
        )
        start = self._aimed(start, name_of(y), resume=resume)
        bits = start.booleanizer._encode(table, type(self).__name__)
        start, visits = preparation.weighed(family, start, labels, weights)
        samples = Samples(bits, labels, visits).visited()
        return self._trainer(family, start, samples.bits), samples

    @contextmanager
    def _prepared_scan(
        self, source: LabelledScan, *, resume: bool
    ) -> Iterator[tuple[Trainer, TrainingRows]]:
        """As `_prepare`. The target is known only when all rows have been coded."""
        family, earlier = self._family_and_earlier(resume=resume)
        if earlier:
            booleanizer, source = earlier.booleanizer, source.read_for(earlier.booleanizer)
        else:
            table = source.overview(self.booleanizer)
            patch_shape = family.parameters.get("patch_shape")
            booleanizer = preparation.fitted_booleanizer(self.booleanizer, table, patch_shape)
        with coded_rows(source, booleanizer, self) as coded:
            answers, known = coded.answers, earlier.target if earlier else None
            target, labels = self._targets(
                answers.values, np.ones(len(answers.values)), None, known
            )
            start = earlier or preparation.blank(family, table, target, booleanizer)
            start = self._aimed(start, source.target, resume=resume)
            mean_weights = answers.totals / coded.counts
            start, visits = preparation.weighed(family, start, labels, mean_weights, coded.counts)
            labels_of = labels.take if answers.are_classes else partial(as_votes, target)
            samples = CodedSamples(coded, labels_of, visits / mean_weights, bool(self.shuffle))
            rows = samples.simplest()
            some_bits = rows.at_most(coded.block_rows, start.seed).bits
            yield self._trainer(family, start, some_bits), rows

    def _family_and_earlier(self, *, resume: bool) -> tuple[Family, FittedMachine | None]:
        """The second is the state to train on from. Both are checked before any row is coded."""
        family = self._family()
        if resume:
            preparation.check_resumable(family, self._fitted)
            return family, self._fitted
        preparation.check_can_start(family)
        return family, None

    def _aimed(self, start: FittedMachine, name: str | None, *, resume: bool) -> FittedMachine:
        check_fits(start.machine, 1 + resume + bool(self.early_stopping))
        return start.changed(target=replace(start.target, name=name or start.target.name))

    def _trainer(self, family: Family, start: FittedMachine, bits: AnyBits) -> Trainer:
        if not start.history:
            start = start.changed(literal_shares=literal_shares(bits))
        family = family.suited_to(start)
        return Trainer(start, self._engine(), family, bool(self.shuffle), bool(self.verbose))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
