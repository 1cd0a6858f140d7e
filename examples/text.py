"""Rules in words, from made-up reviews in which `not` turns the verdict round."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from tsetlinkit import TsetlinClassifier

rng = np.random.default_rng(0)
things = ["film", "plot", "cast", "music", "ending", "script"]
verdicts = {"good": "liked", "great": "liked", "not bad": "liked"}
verdicts |= {"bad": "disliked", "dull": "disliked", "not good": "disliked"}
said = rng.choice(list(verdicts), 600)
texts = [f"the {rng.choice(things)} was {verdict}" for verdict in said]
X, X_test, y, y_test = train_test_split(texts, [verdicts[one] for one in said], random_state=0)

machine = TsetlinClassifier(20, negations=False, random_state=0)
pipeline = make_pipeline(CountVectorizer(ngram_range=(1, 2)), machine).fit(X, y)
print(f"Accuracy: {pipeline.score(X_test, y_test):.3f}")

vectorizer, model = pipeline[:-1], pipeline[-1]
words = vectorizer.get_feature_names_out()
print(model.rules(feature_names=words).top(4))
print(model.explain(vectorizer.transform(["the plot was not good"]), feature_names=words))
