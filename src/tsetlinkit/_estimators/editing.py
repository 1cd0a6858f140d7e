"""What lets people change a model of a few rules: given rules, a refit, and a warm start."""

from dataclasses import replace
from typing import Any, Self

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._estimators.base import ClauseEstimator, with_settings
from tsetlinkit._model.task import Regression
from tsetlinkit._model_file import SavedModel
from tsetlinkit._rule_search.given import GivenRules, Start, as_columns, read_rules


class EditableEstimator(ClauseEstimator):
    """Each of these is an ordinary `fit`, from a `Start`."""

    @classmethod
    def from_rules(cls, rules: Any, X: Any, y: Any, **parameters: Any) -> Self:
        """A model of just these rules. Short for `cls(given_rules=rules, ...).fit(X, y)`."""
        return cls(given_rules=rules, **parameters).fit(X, y)

    def refit(self, X: Any, y: Any, sample_weight: Any = None, **arguments: Any) -> Self:
        """The same rules with new weights and support, in place. It takes the arguments of `fit`.

        A rule that has no effect in these rows stays, with a weight near 0. After an error, the
        model is as it was.
        """
        old = self._model.task
        if isinstance(old, Regression) and old.exposure and arguments.get("exposure") is None:
            raise InputError(
                f"The model predicts for one unit of {old.exposure!r}. Pass refit an exposure too."
            )
        given = GivenRules.of_model(self._model)
        new = with_settings(
            self, {"given_rules": given, "keep_weights": False, "warm_start": False}
        )
        task = new.fit(X, y, sample_weight, **arguments)._model.task
        if task.classes.tolist() != old.classes.tolist():
            raise InputError(
                f"y holds {listed(task.classes.tolist())}, but the model's classes are "
                f"{listed(old.classes.tolist())}. Give rows of each, or fit a new model."
            )
        new._adopt(replace(new._model, task=task.named(task.name or old.name)))
        parameters = self.get_params(deep=False)
        self.__dict__.update(
            {name: own for name, own in vars(new).items() if name not in parameters}
        )
        return self

    def _start(self) -> Start | None:
        if self.keep_weights and (self.given_rules is None or self.warm_start):
            raise InputError(
                "keep_weights is for given_rules that stay as they are, without warm_start. "
                "Leave it out."
            )
        if self.warm_start and self.max_rules is None and self.max_conditions is None:
            raise InputError(
                "The unlimited model has no warm_start. Set max_rules, or leave it out."
            )
        if self.warm_start and self.__sklearn_is_fitted__():
            return Start(GivenRules.of_model(self._state.model), "what pays")
        if self.given_rules is None:
            return None
        given, pos_label = read_rules(self.given_rules), getattr(self, "pos_label", None)
        if self.warm_start:
            return Start(given, "what pays")
        return Start(given, "rules and weights" if self.keep_weights else "rules", pos_label)

    def _saved(self) -> SavedModel:
        """A file names no other file, so the given rules are saved as the model has them."""
        saved = super()._saved()
        is_given = self.given_rules is not None and not (
            self.warm_start or saved.model.is_unlimited
        )
        given = as_columns(self.rules()) if is_given else None
        return saved._replace(parameters={**saved.parameters, "given_rules": given})
