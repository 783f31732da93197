"""Training a CNN encoder. Importing this package needs torch, which the extra `encoder` brings.

The network has a softmax head for each target, and learns from labelled chains and from a teacher's labels.
The heads are then dropped: the cascade reads the features below them, and is fitted on other families.
"""

from segmenter.training.cnn.datasets import Dataset, Head, labelled_dataset
from segmenter.training.cnn.loop import Datasets, Schedule, train_cnn

__all__ = ["Dataset", "Datasets", "Head", "Schedule", "labelled_dataset", "train_cnn"]
