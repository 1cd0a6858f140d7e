"""Why a model gave a row its score, and what would change it.

Each way of reading a model lists here those of `Model.requirements` that it meets, so a model with
a new one is refused by name until the code has been taught it.
"""

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._model.model import Model

_STRICT_ON_TABLES = {"numbers", "categories", "free text", "dates"}
_STRICT_ON_TABLES |= {"identity link", "logit link", "softmax link", "clipped sums"}
_STRICT = _STRICT_ON_TABLES | {"multilabel", "images", "adaptive pixels"}
_MEETS = {
    "rules": _STRICT | {"fuzzy clauses", "patches"},
    "contributions": _STRICT | {"fuzzy clauses", "patches"},
    "Shapley values": _STRICT,
    "counterfactuals": _STRICT_ON_TABLES | {"fuzzy clauses"},
    "formulas": _STRICT - {"multilabel"},
}

_BY_VOTES = (
    "A convolutional or fuzzy machine is explained by its votes, not against other rows. "
    "Leave reference out."
)
_REFUSALS = {
    ("Shapley values", "patches"): _BY_VOTES,
    ("Shapley values", "fuzzy clauses"): _BY_VOTES,
    ("counterfactuals", "images"): "A counterfactual is for a table, but this model takes images "
    "or signals. Use explain or plots.pixel_votes, or fit on X.reshape(len(X), -1) without "
    "patch_shape.",
    ("counterfactuals", "multilabel"): "A counterfactual flips one prediction, but this model "
    "gives each row several labels. Use explain, or fit a model for the one label.",
    ("formulas", "patches"): "Clauses over patches have no formula in a row's bits. Use rules().",
}
"""For the unmet requirements that have a hint. The first that applies is given."""


def check_has(model: Model, reading: str) -> None:
    """Raise InputError unless the model can be read in this way, which is a key of `_MEETS`."""
    if unmet := model.requirements - _MEETS[reading]:
        for (refused, requirement), refusal in _REFUSALS.items():
            if refused == reading and requirement in unmet:
                raise InputError(refusal)
        raise InputError(f"There are no {reading} for a model with {listed(sorted(unmet))}.")
