"""Text as hashed character trigrams."""

from collections.abc import Sequence

import numpy as np

from poisonbound.core.arrays import Matrix

TEXT_WIDTH = 256


def hash_text(strings: Sequence[str]) -> Matrix:
    """One row of unit length for each string, of shape (n, 256).

    >>> round(float((hash_text(["GET /index.html"]) ** 2).sum()), 12)
    1.0
    """
    from sklearn.feature_extraction.text import HashingVectorizer

    if not len(strings):
        return np.empty((0, TEXT_WIDTH))
    vectorizer = HashingVectorizer(
        analyzer="char",
        ngram_range=(3, 3),
        n_features=TEXT_WIDTH,
        lowercase=False,
        alternate_sign=False,
    )
    # The marks at both ends give even the empty string a trigram, and so a direction.
    return np.asarray(vectorizer.transform(f"\2\2{text}\3" for text in strings).toarray())
