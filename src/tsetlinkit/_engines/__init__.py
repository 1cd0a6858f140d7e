"""The loops of training and prediction, in C++ and in NumPy."""
