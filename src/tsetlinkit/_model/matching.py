"""How a clause meets a row: as a whole or patch by patch, strictly or with some tolerance."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

MAX_TOLERANCE = 1 << 15


@dataclass(frozen=True)
class Patches:
    """A row is an image, by row, column and plane. A window slides over it a pixel at a time.

    The patch with its corner at row r and column q has these bits: `r > i` for each i below the
    last r, likewise `q > i`, and then its pixels by row, column and plane.
    """

    height: int
    width: int
    planes: int
    window_height: int
    window_width: int

    @property
    def positions(self) -> tuple[int, int]:
        """How many rows and columns the corner can be in."""
        return self.height - self.window_height + 1, self.width - self.window_width + 1

    @property
    def n_image_bits(self) -> int:
        return self.height * self.width * self.planes

    @property
    def n_position_bits(self) -> int:
        return sum(self.positions) - 2

    @property
    def n_bits(self) -> int:
        """Of one patch."""
        return self.n_position_bits + self.window_height * self.window_width * self.planes

    def literals(self, image: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(patches, literals) of one image's bits, row by row."""
        n_rows, n_columns = self.positions
        r, q = np.divmod(np.arange(n_rows * n_columns)[:, None], n_columns)
        window = self.window_height, self.window_width, self.planes
        pixels = sliding_window_view(image.reshape(self.height, self.width, self.planes), window)
        bits = [r > np.arange(n_rows - 1), q > np.arange(n_columns - 1), pixels.reshape(len(r), -1)]
        return np.hstack([*bits, *(~part for part in bits)])


@dataclass(frozen=True)
class Matching:
    """At most one of the two is set. With neither, a clause gives 1 if all its literals are true.

    A strict clause without literals gives 0 in prediction.
    """

    patches: Patches | None = None
    """A clause gives 1 if all its literals are true on some patch."""
    tolerance: int | None = None
    """A fuzzy clause gives this less the number of its false literals, and at least 0."""

    def clause_bits(self, n_row_bits: int) -> int:
        """How many bits a clause sees, on rows of this width."""
        return self.patches.n_bits if self.patches else n_row_bits


STRICT = Matching()
