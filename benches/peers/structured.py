"""Features with the structure of real ones: Zipf's law, linked genes, decaying spectra."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfTransformer

TOPICS = 20


def zipf(rng: np.random.Generator, count: int, size: int, power: float = 1) -> Any:
    """Ranks below ``count``, of which the k-th is drawn in proportion to (k + 3)^-power."""
    shares = np.cumsum((np.arange(count) + 3.0) ** -power)
    return np.searchsorted(shares, shares[-1] * rng.random(size))


def topics(n: int) -> Any:
    return np.random.default_rng(3).integers(TOPICS, size=n)


def tf_idf(rng: np.random.Generator, n: int, p: int) -> Any:
    """Documents of some 200 words, a tenth of which follow their topic's own ranking."""
    rows = np.repeat(np.arange(n), np.ceil(rng.lognormal(4.9, 0.8, n)).astype(int))
    ranks = zipf(rng, p, len(rows), 1.1)
    own = (ranks + 97 * (1 + topics(n)[rows])) % p
    words = rng.permutation(p)[np.where(rng.random(len(rows)) < 0.1, own, ranks)]
    counts = scipy.sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(n, p))
    return TfidfTransformer().fit_transform(counts).sorted_indices()


def random_features(rng: np.random.Generator, n: int, p: int) -> Any:
    """Rectified projections of 50 inputs."""
    inputs, weights = (rng.standard_normal(s, dtype=np.float32) for s in ((n, 50), (50, p)))
    return np.maximum(
        inputs @ weights / np.float32(7) + rng.standard_normal(p, dtype=np.float32), 0
    )


def genotypes(rng: np.random.Generator, n: int, p: int) -> Any:
    """Counts of rare alleles in three populations, linked in blocks of ten."""
    frequencies = np.clip(rng.beta(1, 4, p) + 0.05 * rng.standard_normal((3, p)), 0.01, 0.99)
    chances = frequencies.astype(np.float32)[rng.integers(3, size=n)]

    def alleles() -> Any:
        linked = rng.random((n, p // 10 + 1), dtype=np.float32).repeat(10, axis=1)[:, :p]
        own = rng.random((n, p), dtype=np.float32)
        return (np.where(rng.random((n, p), dtype=np.float32) < 0.7, linked, own) < chances).astype(
            np.int8
        )

    return alleles() + alleles()


def decaying(rng: np.random.Generator, n: int, p: int) -> Any:
    """Eigenvalues that fall as k⁻⁴, as those of embeddings can."""
    rotation = np.linalg.qr(rng.standard_normal((p, p)))[0]
    return rng.standard_normal((n, p)) @ (np.arange(1.0, p + 1)[:, None] ** -2 * rotation)


def bands(rng: np.random.Generator, n: int, p: int) -> Any:
    """Columns with eigenvalues that fall as 1/k, and that correlate across bands."""
    rotation = np.linalg.qr(rng.standard_normal((p, p)))[0]
    return rng.standard_normal((n, p)) @ (np.arange(1.0, p + 1)[:, None] ** -0.5 * rotation)


def ids(rng: np.random.Generator, n: int, p: int) -> Any:
    """A user and an item for each row, with 20 users to an item. Every one of them occurs."""
    counts = p - p // 21, p // 21
    drawn = (np.r_[np.arange(k), zipf(rng, k, n - k, 0.8)] for k in counts)
    return np.column_stack([rng.permutation(column) for column in drawn])


KINDS = {
    "tf-idf": tf_idf,
    "random features": random_features,
    "genotypes": genotypes,
    "decaying": decaying,
    "bands": bands,
    "ids": ids,
}
