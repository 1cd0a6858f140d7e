"""The page, from top to bottom."""

from importlib.resources import files

from tsetlinkit._assessment.scores import Spread, score_text
from tsetlinkit._assessment.validation import MODEL, Validation
from tsetlinkit._base.version import __version__
from tsetlinkit._report import figures
from tsetlinkit._report.markup import Markup, joined, table, tag
from tsetlinkit._report.rule_table import rule_section
from tsetlinkit._report.subject import Subject

# The policy makes a browser refuse scripts and the network, whatever the page holds.
_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_MEANINGS = {
    "ROC AUC": "ROC AUC is 0.5 for guessing and 1 for a perfect ranking.",
    "average precision": (
        "Average precision is the rare class's share among the rows that rank as high as one of its"
        " own; guessing gives its share of all rows."
    ),
    "balanced accuracy": "Balanced accuracy is the mean over the classes of the share found.",
    "log-loss": "Log-loss judges the probabilities; lower is better.",
    "R2": "R2 is the share of the variance that is explained.",
    "RMSE": "RMSE and MAE are typical errors, in the target's units.",
}


def page(subject: Subject) -> str:
    title = f"Predicting {subject.target}"
    style = Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    task = f"one of {len(subject.classes)} classes" if subject.classes else "a quantity"
    model = "A Tsetlin machine" if subject.is_machine else "A rule model"
    lead = f"{model} that predicts {task}, learnt from {subject.source}."
    columns = table(["column", "read as"], subject.readings, "columns")
    settings = table(["setting", "value"], subject.settings, "columns")
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", lead)),
        tag(
            "main",
            _tiles(subject),
            _warnings(subject),
            rule_section(subject),
            _scores(subject.validation),
            tag("div", *_figures(subject), class_="figures"),
            tag("section", tag("h2", "Settings"), settings, id="settings"),
            tag("section", tag("h2", "How the columns were read"), columns, id="columns"),
        ),
        tag("footer", f"Made by tsetlinkit {__version__}. Rules show association, not cause."),
    )
    head = tag("head", _META, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _tiles(subject: Subject) -> Markup:
    facts = {
        "rule" + "s" * (subject.n_rules != 1): f"{subject.n_rules:,}",
        "rows": f"{subject.n_rows:,}",
    }
    if subject.validation:
        scores = list(subject.validation.scores[MODEL].items())[:2]
        facts = {f"held-out {name}": score_text(name, s.mean) for name, s in scores} | facts
    tiles = (tag("div", tag("b", value), name) for name, value in facts.items())
    return tag("div", *tiles, class_="tiles")


def _warnings(subject: Subject) -> Markup:
    if not subject.warnings:
        return Markup()
    items = tag("ul", *(tag("li", warning) for warning in subject.warnings))
    return tag("section", tag("h2", "Warnings"), items, id="warnings")


def _scores(validation: Validation | None) -> Markup:
    if validation is None:
        content = [tag("p", "The model was not cross-validated, so its accuracy is unknown.")]
    else:
        measures = list(validation.scores[MODEL])
        rows = [
            (model, *(_score(name, scores[name]) for name in measures))
            for model, scores in validation.scores.items()
        ]
        how = f"Mean and standard deviation on held-out rows, over {validation.folds.description}."
        how = " ".join([how, *validation.notes])
        meanings = " ".join(_MEANINGS[name] for name in measures if name in _MEANINGS)
        content = [table(["model", *measures], rows, "scores"), tag("p", f"{how} {meanings}")]
    return tag("section", tag("h2", "Scores"), *content, id="scores")


def _score(name: str, score: Spread) -> Markup:
    mean, _, deviation = score_text(name, *score[:2]).partition(" +/- ")
    return joined([tag("span", mean), " ", tag("small", f"± {deviation}" * bool(deviation))])


def _figures(subject: Subject) -> list[Markup]:
    found = [figures.importance(subject.importance)]
    if (validation := subject.validation) is None:
        return found
    partial = subject.is_machine or len(subject.rules) < subject.n_rules
    return [
        *found,
        figures.confusion_matrix(validation, subject.classes)
        if subject.classes
        else figures.residuals(validation),
        figures.calibration(validation, subject.target, subject.classes),
        figures.by_size(subject.by_size, validation, with_model=partial),
    ]
