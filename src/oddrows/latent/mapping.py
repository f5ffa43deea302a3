"""A fitted GPLVM: from rows to latent points, and back."""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.constraints import Perceptron
from oddrows.latent.placing import Placer
from oddrows.latent.rbf import RbfSum


@dataclass(frozen=True, eq=False)
class LatentMap:
    """Both directions of a model that sees each row as ``(row - centre) / scale``."""

    centre: np.ndarray
    scale: float
    encoder: RbfSum | Perceptron | Placer
    decoder: RbfSum
    """The Gaussian process's mean, whose centres are the inducing points."""

    def __post_init__(self) -> None:
        dimensions, width = self.decoder.shape
        require_shape(self.centre, width)
        if self.encoder.shape != (width, dimensions) or not 0 < self.scale < np.inf:
            raise ValueError("the two directions of a latent map do not fit together")
        if isinstance(self.encoder, Placer):
            require_shape(self.encoder.variance_lost, *[len(self.decoder.centres)] * 2)

    @property
    def dimensions(self) -> int:
        return self.decoder.shape[0]

    def place(self, data: np.ndarray) -> np.ndarray:
        """Each row's latent point, which depends on that row alone."""
        if isinstance(self.encoder, Placer):
            return self.encoder.place(self._scaled(data), self.decoder)
        return self.encoder(self._scaled(data))

    def pull_back(self, data: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Per row, the gradient by the data from the gradient by its latent point."""
        assert not isinstance(self.encoder, Placer), "needs a back constraint"
        return self.encoder.pull_back(self._scaled(data), slopes) / self.scale

    def reconstruct(self, latent: np.ndarray) -> np.ndarray:
        """The row that the model expects at each latent point."""
        rows = self.decoder(latent)
        rows *= self.scale
        rows += self.centre
        return rows

    def _scaled(self, data: np.ndarray) -> np.ndarray:
        rows = data - self.centre
        # Beyond this, a row is infinitely far to any kernel, and its square would overflow.
        reach = 1e50 * self.scale
        np.clip(rows, -reach, reach, out=rows)
        rows /= self.scale
        return rows
