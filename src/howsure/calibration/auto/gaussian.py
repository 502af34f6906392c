"""Gaussian algebra: the labels' likelihood near given weights, and its posterior under a prior."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from howsure.calibration.auto.design import Design, Table


@dataclass(frozen=True, eq=False)
class Gaussian:
    """exp(shift . w - w . precision . w / 2), or a stack of such factors."""

    precision: np.ndarray
    shift: np.ndarray


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A Gaussian factor over all weights, in blocks, as no row has two categories."""

    shared: Gaussian
    local: Gaussian
    cross: np.ndarray  # (n_slots, n_local, n_shared)


@dataclass(frozen=True, eq=False)
class Posterior:
    shared: np.ndarray
    shared_covariance: np.ndarray
    local: np.ndarray
    local_covariance: np.ndarray  # (n_slots, n_local, n_local)


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Matrix-vector products over stacks."""
    return (matrices @ vectors[..., None])[..., 0]


def expand_likelihood(design: Design, table: Table, around: Posterior | None) -> Likelihood:
    """The logistic likelihood to second order, around a posterior's mean or else around zero."""
    d, q, n_slots = design.n_shared, design.n_local, design.n_slots
    precision, shift = np.zeros((d, d)), np.zeros(d)
    by_slot = np.zeros((n_slots * q, d + q + 1))
    for shared, local, slots, correct in table:
        log_odds = np.zeros(len(slots))
        if around is not None:
            log_odds = shared @ around.shared + (local * around.local[slots]).sum(axis=1)
        p = expit(log_odds)
        # The floor keeps Newton's step short where the model is sure and wrong.
        root = np.sqrt((p * (1 - p)).clip(min=1e-3))
        response = root * log_odds + (correct - p) / root
        weighted = np.column_stack([shared, local, response])
        weighted[:, :-1] *= root[:, None]
        shared, local = weighted[:, :d], weighted[:, d:-1]
        precision += shared.T @ shared
        shift += response @ shared
        places = (slots[:, None] * q + np.arange(q)).ravel()
        spread = sparse.csc_array(
            (local.ravel(), places, np.arange(len(slots) + 1) * q), shape=(n_slots * q, len(slots))
        )
        by_slot += spread @ weighted
    blocks = by_slot.reshape(n_slots, q, -1)
    return Likelihood(
        Gaussian(precision, shift), Gaussian(blocks[..., d:-1], blocks[..., -1]), blocks[..., :d]
    )


def solve(likelihood: Likelihood, prior: Gaussian, local_variance: np.ndarray) -> Posterior:
    """The posterior, in time linear in the categories: they are eliminated first (Schur)."""
    cross, d = likelihood.cross, len(prior.shift)
    within = np.linalg.inv(likelihood.local.precision + np.diag(1 / local_variance))
    gain, alone = within @ cross, times(within, likelihood.local.shift)
    flat_cross, flat_gain = cross.reshape(-1, d), gain.reshape(-1, d)
    covariance = np.linalg.inv(
        likelihood.shared.precision + prior.precision - flat_cross.T @ flat_gain
    )
    mean = covariance @ (likelihood.shared.shift + prior.shift - alone.ravel() @ flat_cross)
    inherited = (flat_gain @ covariance).reshape(gain.shape) @ gain.swapaxes(1, 2)
    return Posterior(mean, covariance, alone - gain @ mean, within + inherited)
