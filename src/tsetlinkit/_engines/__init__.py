"""The loops of training and prediction, in C++ and in NumPy."""

from tsetlinkit._base.bits import RaggedArray
