"""Back constraints: the latent points as a smooth function of the data.

Each class turns a vector of parameters into latent points, carries a gradient back to those
parameters, and gives the function that places new rows. ``start`` reproduces the given points as
nearly as it can.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.rbf import RbfSum, rbf, squared_norms
from oddrows.latent.starting import spread_out

BackConstraint = Literal["mlp", "kernel"] | None

HIDDEN_UNITS = 20
_RIDGE = 1e-3


@dataclass(frozen=True)
class KernelShape:
    landmarks: int = 200
    sharpness: float = 0.25
    """Gamma times the rows' total variance."""


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One hidden layer of tanh units. The last row of each matrix is its bias."""

    hidden: np.ndarray
    output: np.ndarray

    def __post_init__(self) -> None:
        _, units = require_shape(self.hidden, None, None)
        require_shape(self.output, units + 1, None)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and outputs."""
        return len(self.hidden) - 1, self.output.shape[1]

    def __call__(self, data: np.ndarray) -> np.ndarray:
        return _affine(np.tanh(_affine(data, self.hidden)), self.output)

    def pull_back(self, data: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Per row, the gradient by the inputs from the gradient by the outputs."""
        activations = np.tanh(_affine(data, self.hidden))
        return (slopes @ self.output[:-1].T * (1 - activations**2)) @ self.hidden[:-1].T


class Constraint(Protocol):
    start: np.ndarray

    def latent(self, parameters: np.ndarray) -> np.ndarray: ...

    def gradient(self, parameters: np.ndarray, by_latent: np.ndarray) -> np.ndarray:
        """Valid after ``latent`` was called with the same parameters."""

    def encoder(self, parameters: np.ndarray) -> RbfSum | Perceptron | None: ...


def constrain(
    kind: BackConstraint,
    data: np.ndarray,
    latent: np.ndarray,
    kernel: KernelShape,
    rng: np.random.Generator,
) -> Constraint:
    if kind is None:
        return Unconstrained(latent)
    if kind == "mlp":
        return MlpConstraint(data, latent, rng)
    return KernelConstraint(data, latent, kernel, rng)


class Unconstrained:
    """The parameters are the latent points themselves."""

    def __init__(self, latent: np.ndarray) -> None:
        self._shape = latent.shape
        self.start = latent.ravel()

    def latent(self, parameters: np.ndarray) -> np.ndarray:
        return parameters.reshape(self._shape)

    def gradient(self, parameters: np.ndarray, by_latent: np.ndarray) -> np.ndarray:
        return by_latent.ravel()

    def encoder(self, parameters: np.ndarray) -> None:
        return None


class KernelConstraint:
    """Kernel regression on landmark rows.

    The parameters weigh a whitened basis of the kernel's columns, which are themselves too nearly
    parallel to optimise in.
    """

    def __init__(
        self, data: np.ndarray, latent: np.ndarray, kernel: KernelShape, rng: np.random.Generator
    ) -> None:
        self._landmarks = data[spread_out(data, kernel.landmarks, rng)]
        self._gamma = kernel.sharpness / (data.var(axis=0).sum() or 1.0)
        columns = rbf(data, self._landmarks, self._gamma)
        ridged = columns.T @ columns + _RIDGE * np.eye(columns.shape[1])
        self._whitener = np.linalg.inv(np.linalg.cholesky(ridged)).T
        self._basis = columns @ self._whitener
        self.start = (self._basis.T @ latent).ravel()

    def latent(self, parameters: np.ndarray) -> np.ndarray:
        return self._basis @ parameters.reshape(len(self._landmarks), -1)

    def gradient(self, parameters: np.ndarray, by_latent: np.ndarray) -> np.ndarray:
        return (self._basis.T @ by_latent).ravel()

    def encoder(self, parameters: np.ndarray) -> RbfSum:
        weights = self._whitener @ parameters.reshape(len(self._landmarks), -1)
        return RbfSum(self._landmarks, float(self._gamma), weights, np.zeros(weights.shape[1]))


class MlpConstraint:
    """A perceptron whose first units start as the linear map to the given points."""

    def __init__(self, data: np.ndarray, latent: np.ndarray, rng: np.random.Generator) -> None:
        dimensions = latent.shape[1]
        units = max(HIDDEN_UNITS, 2 * dimensions)
        self._data_scale = np.sqrt(squared_norms(data).mean()) or 1.0
        self._inputs = _with_ones(data / self._data_scale)
        # Every weight moves all the rows, so a step in it must be that much shorter.
        self._step = 3 / np.sqrt(len(data))
        hidden = 0.7 * rng.standard_normal((self._inputs.shape[1], units))
        hidden[:, :dimensions] = 0.1 * _regress(self._inputs, latent)
        self._hidden_shape = hidden.shape
        self._activations = np.tanh(self._inputs @ hidden)
        output = _regress(_with_ones(self._activations), latent)
        self.start = np.concatenate([hidden.ravel(), output.ravel()]) / self._step

    def latent(self, parameters: np.ndarray) -> np.ndarray:
        hidden, output = self._layers(parameters)
        self._activations = np.tanh(self._inputs @ hidden)
        return _affine(self._activations, output)

    def gradient(self, parameters: np.ndarray, by_latent: np.ndarray) -> np.ndarray:
        _, output = self._layers(parameters)
        by_hidden = self._inputs.T @ (by_latent @ output[:-1].T * (1 - self._activations**2))
        by_output = _with_ones(self._activations).T @ by_latent
        return self._step * np.concatenate([by_hidden.ravel(), by_output.ravel()])

    def encoder(self, parameters: np.ndarray) -> Perceptron:
        hidden, output = self._layers(parameters)
        hidden[:-1] /= self._data_scale
        return Perceptron(hidden, output)

    def _layers(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, units = self._hidden_shape
        hidden, output = np.split(self._step * parameters, [inputs * units])
        return hidden.reshape(inputs, units), output.reshape(units + 1, -1)


def _affine(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return inputs @ weights[:-1] + weights[-1]


def _with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs, np.ones(len(inputs))])


def _regress(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1]), inputs.T @ targets)
