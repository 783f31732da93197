import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from segmenter.errors import InputError
from segmenter.stacking import StackedEnsemble
from segmenter.svm import MSVC


def noise(n_examples):
    random = np.random.default_rng(0)
    return random.normal(size=(n_examples, 4)), random.integers(3, size=n_examples)


def test_a_classifier_that_memorises_noise_is_not_believed():
    X, y = noise(300)
    model = StackedEnsemble([KNeighborsClassifier(1)]).fit(X, y)
    assert model.estimators_[0].score(X, y) == 1
    assert model.predict_proba(X).max() < 0.5


def test_groups_keep_copies_in_one_fold():
    X, y = (np.concatenate([part] * 3) for part in noise(150))
    leaky = StackedEnsemble([KNeighborsClassifier(1)], cv=KFold(3)).fit(X, y)
    grouped = StackedEnsemble([KNeighborsClassifier(1)], cv=GroupKFold(3)).fit(
        X, y, groups=np.arange(450) % 150
    )
    assert leaky.predict_proba(X).max() > 0.99
    assert grouped.predict_proba(X).max() < 0.6


@pytest.mark.slow
def test_a_search_reaches_the_members_and_labels_come_back():
    iris = load_iris()
    names = iris.target_names[iris.target]
    stack = StackedEnsemble([("svm", MSVC()), ("bayes", GaussianNB())], cv=3)
    search = GridSearchCV(stack, {"svm__C": [3], "loss": ["l1", "quadratic"]}, cv=2).fit(iris.data, names)
    assert search.best_score_ > 0.9
    assert search.best_estimator_.estimators_[0].C == 3
    assert search.best_estimator_.member_probabilities(iris.data).shape == (150, 2, 3)
    assert stack.get_params()["svm__C"] == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions():
    results = check_estimator(StackedEnsemble([GaussianNB()], cv=2))
    assert any(result["status"] == "passed" for result in results)


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (StackedEnsemble([]), "non-empty list"),
        (StackedEnsemble([("a", SVC()), ("a", SVC())]), "name used twice"),
        (StackedEnsemble([LinearRegression()]), "decision_function or predict_proba"),
        (StackedEnsemble([SVC(decision_function_shape="ovo")]), "one score per class"),
        (StackedEnsemble([SVC()], loss="hinge"), "unknown loss"),
        (StackedEnsemble([SVC()], cv=KFold(3)), "no example of class 0"),
    ],
)
def test_bad_settings_are_refused(stack, message):
    with pytest.raises(InputError, match=message):
        stack.fit(*load_iris(return_X_y=True))
