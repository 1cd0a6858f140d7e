"""Learn digits from 4 x 4 patches, and draw what was learnt into the folder given, or this one."""

import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tsetlinkit import TsetlinClassifier, plots

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)

model = TsetlinClassifier(100, patch_shape=(4, 4), n_epochs=10, random_state=0).fit(X, y)
print(f"Accuracy: {model.score(X_test, y_test):.3f}")
print(model.rules(X_test, y_test).top(1))

folder = Path(*sys.argv[1:2])
folder.mkdir(exist_ok=True)
plots.patches(model).figure.savefig(folder / "patches.png")
plots.pixel_votes(model, X_test[0]).figure.savefig(folder / "pixel_votes.png")
print(f"Wrote patches.png and pixel_votes.png to {folder.resolve()}")
