import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows.latent.constraints import KernelShape, constrain
from oddrows.latent.fitting import Problem, Settings, fit_gplvm
from oddrows.latent.objective import Hyperparameters, SparseObjective
from oddrows.latent.starting import dual_pca
from tests.latent import naive

APPROXIMATIONS = pytest.mark.parametrize("approximation", ["variational", "fitc"])
CONSTRAINTS = pytest.mark.parametrize("kind", [None, "mlp", "kernel"])


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, width, dimensions, inducing = (draw(st.integers(1, most)) for most in (9, 4, 3, 5))
    return (
        rng.normal(size=(rows, width)),
        rng.integers(1, 4, rows),
        rng.normal(size=(rows, dimensions)),
        rng.normal(size=(inducing, dimensions)),
        Hyperparameters(*rng.uniform(0.05, 2, 5)),
    )


@APPROXIMATIONS
@settings(max_examples=40)
@given(cases())
def test_value_equals_the_dense_formula_with_duplicates_written_out(approximation, case):
    data, counts, latent, inducing, kernel = case
    value, _ = SparseObjective(data, counts * 1.0, len(inducing), approximation)(
        latent, inducing, kernel
    )
    repeated = data.repeat(counts, axis=0), latent.repeat(counts, axis=0)
    expected = naive.sparse_objective(*repeated, inducing, kernel, approximation)
    assert value == pytest.approx(expected, rel=1e-9)


@APPROXIMATIONS
@CONSTRAINTS
@settings(max_examples=8)
@given(cases())
def test_every_gradient_matches_finite_differences(approximation, kind, case):
    data, counts, latent, inducing, kernel = case
    rng = np.random.default_rng(0)
    objective = SparseObjective(data, counts * 1.0, len(inducing), approximation)
    problem = Problem(objective, constrain(kind, data, latent, KernelShape(), rng), inducing.shape)
    point = problem.pack(inducing, kernel)
    expected = naive.finite_differences(lambda vector: problem(vector)[0], point)
    np.testing.assert_allclose(problem(point)[1], expected, rtol=1e-5, atol=1e-5)


@settings(max_examples=20)
@given(cases())
def test_the_variational_objective_bounds_the_full_one_and_can_reach_it(case):
    data, _, latent, inducing, kernel = case

    def bound(points, kernel):
        objective = SparseObjective(data, np.ones(len(data)), len(points), "variational")
        return objective(latent, points, kernel)[0]

    assert bound(inducing, kernel) >= naive.full_objective(data, latent, kernel)
    smooth = kernel._replace(white=1e-9)
    assert bound(latent, smooth) == pytest.approx(naive.full_objective(data, latent, smooth), 1e-4)


@APPROXIMATIONS
def test_predictions_equal_the_dense_formula(approximation):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(12, 3))
    fit = fit_gplvm(data, 2, Settings(5, 3, None, approximation), rng)
    placer, decoder = fit.map.encoder, fit.map.decoder
    points, rows = rng.normal(size=(4, 2)), rng.normal(size=(4, 3))
    kernel = Hyperparameters(**fit.hyperparameters)
    mean, variance = naive.prediction(
        points, placer.rows, placer.latent, decoder.centres, kernel, approximation
    )
    np.testing.assert_allclose(decoder(points), mean, atol=1e-9)

    cost, gradient, _ = placer.cost(rows, points, decoder)
    misfit = ((rows - mean) ** 2).sum(axis=1) / variance
    np.testing.assert_allclose(2 * cost, 3 * np.log(variance) + misfit + (points**2).sum(axis=1))
    slopes = naive.finite_differences(lambda at: placer.cost(rows, at, decoder)[0].sum(), points)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["mlp", "kernel"])
def test_an_encoder_repeats_its_constraint_and_has_the_right_gradient(kind):
    rng = np.random.default_rng(0)
    data, slopes = rng.normal(size=(30, 4)), rng.normal(size=(30, 2))
    constraint = constrain(kind, data, data[:, :2], KernelShape(), rng)
    encoder = constraint.encoder(constraint.start)
    np.testing.assert_allclose(encoder(data), constraint.latent(constraint.start), atol=1e-9)
    np.testing.assert_allclose(encoder(data), data[:, :2], atol=0.15)
    expected = naive.finite_differences(lambda rows: (encoder(rows) * slopes).sum(), data)
    np.testing.assert_allclose(encoder.pull_back(data, slopes), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(12, 5), (6, 20)])
def test_dual_pca_maximises_the_linear_likelihood(shape):
    data = np.random.default_rng(0).normal(size=shape)
    data -= data.mean(axis=0)
    latent, noise = dual_pca(data, np.ones(len(data)), 2)

    def cost(latent, noise):
        matrix = latent @ latent.T + noise * np.eye(len(data))
        return naive.negative_log_density(data, 0 * latent, matrix)

    assert np.abs(naive.finite_differences(lambda at: cost(at, noise), latent)).max() < 1e-5
    assert cost(latent, noise) < min(cost(latent, 0.99 * noise), cost(latent, 1.01 * noise))


def test_dual_pca_counts_stand_for_copies_and_spare_dimensions_are_zero():
    data, counts = np.random.default_rng(0).normal(size=(8, 2)), np.arange(1, 9)
    latent, _ = dual_pca(data, counts * 1.0, 3)
    copies, _ = dual_pca(data.repeat(counts, axis=0), np.ones(counts.sum()), 3)
    np.testing.assert_allclose(latent.repeat(counts, axis=0), copies, atol=1e-9)
    assert latent[:, 1].any() and not latent[:, 2].any()
