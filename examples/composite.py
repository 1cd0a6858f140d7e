"""Three machines see the same digits in three ways, and vote together."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tsetlinkit import CompositeClassifier, ImageBooleanizer, TsetlinClassifier

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)


def machine(booleanizer, patch_shape=None):
    return TsetlinClassifier(30, n_epochs=10, booleanizer=booleanizer, patch_shape=patch_shape)


members = [
    ("ink", machine(ImageBooleanizer(threshold=7))),
    ("shades", machine(ImageBooleanizer("thermometer", n_thresholds=4))),
    ("strokes", machine(ImageBooleanizer("adaptive"), patch_shape=(5, 5))),
]
model = CompositeClassifier(members, random_state=0).fit(X, y)
print(f"Accuracy: {model.score(X_test, y_test):.3f}")
for name, member in model.named_estimators_.items():
    print(f"  {name} alone: {member.score(X_test, y_test):.3f}")
