"""Draw the README's picture into the file that is named, by default readme.png."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from tsetlinkit import RuleClassifier, plots

wine = load_wine(as_frame=True)
X = wine.data[["flavanoids", "color_intensity"]]
y = wine.target.map(dict(enumerate("ABC"))).rename("cultivar")
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
model = RuleClassifier(max_rules=3, random_state=0).fit(X, y)

right = (model.predict(X_test) == y_test).sum()
rules = str(model.rules()).split("\nOn an empty cell")[0]  # no wine has one
caption = f"{rules}\n\nRight on {right} of {len(y_test)} wines that it has not seen."
print(caption)

figure, (regions, words) = plt.subplots(
    1, 2, figsize=(11, 2.7), width_ratios=(1, 2.3), layout="constrained"
)
plots.decision_regions(model, X, y, ax=regions)
words.text(0, 0.5, caption, family="monospace", size=10, va="center")
words.set_axis_off()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "readme.png", dpi=90)
