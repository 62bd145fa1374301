import numpy as np
import pytest
from sklearn import metrics

from psodbn_cli.evaluation.roc import auc_terms, curves, ranking_scores


def draw(seed, rows=300):
    rng = np.random.default_rng(seed)
    positive = np.arange(rows) < rows // 8
    return (rng.normal(size=rows) + 1.5 * positive).round(1), positive  # with ties


def test_scores_and_curves_agree_with_scikit_learn():
    scores, positive = draw(0)
    assert ranking_scores(scores, positive) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(positive, scores),
            "average_precision": metrics.average_precision_score(positive, scores),
        }
    )
    rates, recall, precision = curves(scores, positive)
    expected = metrics.roc_curve(positive, scores, drop_intermediate=False)
    assert np.allclose([rates, recall], np.array(expected)[:2, 1:])
    assert np.allclose(precision, metrics.precision_recall_curve(positive, scores)[0][-2::-1])


def test_one_class_alone_has_no_scores():
    assert set(ranking_scores(np.ones(3), np.ones(3, bool)).values()) == {None}


def test_the_terms_of_the_auc_tell_how_it_varies_between_samples():
    terms = np.array([auc_terms(*draw(seed)) for seed in range(400)])
    assert terms[0].mean() == pytest.approx(ranking_scores(*draw(0))["auc"])
    assert np.sqrt(terms.var(axis=1).mean() / 300) == pytest.approx(terms.mean(1).std(), rel=0.1)
