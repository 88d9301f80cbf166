import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.vectors import unit
from r4_embedding.centring import UNRELATED_COSINE, centred, common_part, mean_cosine


def encoder_like(seed, unrelated_cosine):
    """Forty-eight unrelated vectors, and as many again on their subjects."""
    shared, *own = unit(np.random.default_rng(seed).standard_normal((97, 384), np.float32))
    first, other = np.split(np.array(own), 2)
    texts = np.concatenate([first, unit(first + other)])
    return np.split(unit(unrelated_cosine**0.5 * shared + (1 - unrelated_cosine) ** 0.5 * texts), 2)


@given(st.integers(0, 1000), st.floats(0.1, 0.95))
def test_related_and_unrelated_texts_get_the_same_cosines_whatever_the_encoder_adds_to_all(seed, unrelated_cosine):
    unrelated, related = encoder_like(seed, unrelated_cosine)
    common = common_part(unrelated)
    unrelated, related = centred(unrelated, common), centred(related, common)
    assert mean_cosine(unrelated) == pytest.approx(UNRELATED_COSINE, abs=0.001)
    assert (unrelated * related).sum(axis=1).mean() == pytest.approx(0.72, abs=0.03)


def test_an_encoder_that_adds_nothing_is_left_alone():
    vectors, _ = encoder_like(0, 0)
    assert np.allclose(centred(vectors, common_part(vectors)), vectors, atol=1e-6)
