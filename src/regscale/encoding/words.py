"""Free text as TF-IDF: a word's count times its rarity, scaled so that a cell has unit length."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from regscale.encoding.columns import Column
from regscale.readers.cells import Cells

_WORD = re.compile(r"\b[^\W\d_]{2,}\b")  # letters alone, since the parts of a code recur by chance
_SHARING = 1 / 4  # of the cells have a word that recurs
_EVERYWHERE = 0.9  # a word in more of the cells is the prefix of an identifier


def words_recur(texts: Sequence[str]) -> bool:
    """Tell text from identifiers, given some distinct cells."""
    words = [set(_WORD.findall(text.lower())) for text in texts]
    counts = Counter(word for own in words for word in own)
    shared = {word for word, count in counts.items() if 1 < count < _EVERYWHERE * len(texts)}
    return sum(not shared.isdisjoint(own) for own in words) >= max(_SHARING * len(texts), 1)


def learn_words(cells: Cells, most: int) -> Column:
    """Keep the commonest words that are in two cells or more."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    vectoriser = TfidfVectorizer(min_df=2, max_features=most).fit(cells.distinct.texts)
    words, idf = vectoriser.get_feature_names_out().tolist(), vectoriser.idf_.round(6).tolist()
    return Column(cells.name, "text", levels=tuple(words), idf=tuple(idf))


def word_scores(column: Column, cells: Cells) -> sparse.csr_array:
    """Return a row for each cell and a column for each word. An empty cell has none."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(vocabulary=column.levels)
    vectoriser.idf_ = np.array(column.idf)
    texts = cells.distinct.without_missing()
    return sparse.csr_array(vectoriser.transform([*texts.texts, ""])[texts.codes])
