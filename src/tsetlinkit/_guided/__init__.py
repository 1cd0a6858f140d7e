"""The unlimited model: the mean of fuzzy Tsetlin machines whose automata follow the loss.

In reading order: `learner` goes from a dataset to a model, `encoding` from bits to the machines'
thermometers and back, and `training` runs the rounds that `settings` sizes. The rule by which one
machine learns is in `_engines/guided_reference.py`.
"""
