"""Models for tables: a few rules that beat chance, or the fuzzy clauses of guided machines."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

from tsetlinkit._base.errors import InputError
from tsetlinkit._data.dataset import LocalDataset
from tsetlinkit._data.profile import profile_of
from tsetlinkit._data.targets import TargetReader
from tsetlinkit._data.validation import ValidationRows
from tsetlinkit._estimators.editing import EditableEstimator
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._guided.learner import train_guided
from tsetlinkit._model.task import Task
from tsetlinkit._rule_search.learner import find_rules
from tsetlinkit._rule_search.preparation import RuleFit, RuleSettings


class RuleEstimator(EditableEstimator):
    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        validation: ValidationRows | None,
        exposure: str | None = None,
    ) -> Self:
        settings, is_limited = self._settings(), not self._is_unlimited
        if not is_limited:
            self._check_unlimited()
        elif validation is not None:
            raise InputError(
                "A model of a few rules uses no validation rows: it keeps a rule by the evidence "
                "in the training rows. Add X_val to X, or set max_rules=None and "
                "max_conditions=None."
            )
        reader = self._target_reader(is_limited=is_limited, exposure=exposure)
        dataset = self._dataset(X, y, sample_weight, reader)
        settings = self._for_task(settings, dataset.task)
        loss = dataset.task.loss
        if is_limited:
            return self._adopt_profiled(find_rules(dataset, loss, settings), dataset)
        return self._adopt_profiled(train_guided(dataset, loss, settings, validation), dataset)

    @property
    def _is_unlimited(self) -> bool:
        return self.max_rules is None and self.max_conditions is None and self.given_rules is None

    def _settings(self) -> RuleSettings:
        self._checked_parameters()
        return RuleSettings(
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            min_samples_leaf=self.min_samples_leaf,
            monotonic_cst=self.monotonic_cst,
            interaction_cst=self.interaction_cst,
            n_resamples=self.n_resamples,
            class_weight=getattr(self, "class_weight", None),
            booleanizer=self.booleanizer,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
            verbose=bool(self.verbose),
            owner=type(self).__name__,
            start=self._start(),
        )

    def _target_reader(self, *, is_limited: bool, exposure: str | None = None) -> TargetReader:
        task, weight_type = self._task(exposure), self.weight_type
        if weight_type == "counts" and exposure is not None:
            raise InputError(
                'weight_type="counts" cannot be used with exposure. Add up the y and the exposure '
                "of equal rows instead."
            )
        if weight_type == "auto" and task and task.has_rates:
            weight_type = "rates"
        return TargetReader(
            task,
            class_weight=getattr(self, "class_weight", None),
            weight_type=weight_type if is_limited else None,
        )

    def _task(self, exposure: str | None) -> Task | None:
        """None if y decides it."""
        return None

    def _for_task(self, settings: RuleSettings, task: Task) -> RuleSettings:
        return settings

    def _adopt_profiled(self, fit: RuleFit, dataset: LocalDataset) -> Self:
        new = copy(self)._adopt_fit(fit)  # so that Ctrl-C still leaves the old model
        model = replace(new._model, profile=profile_of(new, dataset.fair_sample))
        return self._adopt_fit(fit._replace(model=model, booleanizer=new.booleanizer_))

    def _adopt_fit(self, fit: RuleFit) -> Self:
        if fit.model.task.is_regression:
            self.outliers_ = fit.outliers
        return self._adopt(fit.model, fit.booleanizer)

    def _check_unlimited(self) -> None:
        defaults = {"min_samples_leaf": 1, "interaction_cst": None, "n_resamples": 0}
        for name, default in defaults.items():
            if getattr(self, name) != default:
                raise InputError(
                    f"{name} needs a limit on the rules. Set max_rules, or leave it out."
                )
