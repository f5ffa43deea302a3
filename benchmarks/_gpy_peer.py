"""Prints the seconds of one evaluation by GPy. It runs in GPy's own environment, if need be."""

import sys
import timeit

if __name__ == "__main__":
    import GPy
    import numpy as np

    rows, columns, dimensions, inducing, repeats = map(int, sys.argv[1:])
    rng = np.random.default_rng(0)
    data, latent = rng.normal(size=(rows, columns)), rng.normal(size=(rows, dimensions))
    kernel = (
        GPy.kern.RBF(dimensions) + GPy.kern.Bias(dimensions, 0.1) + GPy.kern.White(dimensions, 0.1)
    )
    model = GPy.models.SparseGPLVM(data, dimensions, latent, kernel, num_inducing=inducing)
    point = model.optimizer_array.copy()
    print(min(timeit.repeat(lambda: model._objective_grads(point), number=1, repeat=repeats)))
