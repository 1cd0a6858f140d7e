"""The flags of `tsetlin fit` for the settings that the library's messages name."""

import re

_FLAGS = {
    "sample_weight": "--weight",
    "weight_type": "--weight-type",
    "min_samples_leaf": "--min-rows",
    "interaction_cst": "--interactions",
    "monotonic_cst": "--increasing or --decreasing",
    "n_resamples": "--resamples",
    "max_rules": "--max-rules",
    "max_conditions": "--max-conditions",
}
# In quotes it is the name of a column.
_SETTING = re.compile(rf"""(?<![\w'"])({"|".join(_FLAGS)})\b(?:=(?:["'](\w+)["']|(\w+)))?""")


def with_flags(message: str) -> str:
    """As the reader of tables words it: `weight_type="counts" (--weight-type counts)`."""

    def both(found: re.Match[str]) -> str:
        flag, value = _FLAGS[found[1]], found[2] or found[3]
        if re.search(rf"{flag.split()[0]}(?![\w-])", message) or value == "None":
            return found[0]
        return f"{found[0]} ({flag} {value})" if value else f"{found[0]} ({flag})"

    return _SETTING.sub(both, message)
