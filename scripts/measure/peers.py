"""Other predictors. None of them is needed to run segmenter."""

import sys
from pathlib import Path

from scripts.measure.timing import Work, run, write_fasta
from segmenter import Model


def psipred_seconds(folder: Path, sequence: str, scratch: Path) -> float:
    """CPU time of the three programs of runpsipred_single, which takes one protein at a time."""
    programs, data, fasta = folder / "bin", folder / "data", write_fasta(scratch / "peer.fasta", [sequence])
    matrix, first, second = (fasta.with_suffix(suffix) for suffix in (".mtx", ".ss", ".ss2"))
    weights = [data / f"weights.dat{suffix}" for suffix in ("", "2", "3")]
    return (
        run([programs / "seq2mtx", fasta], matrix).cpu
        + run([programs / "psipred", matrix, *weights], first).cpu
        + run([programs / "psipass2", data / "weights_p2.dat", "1", "1.0", "1.0", second, first]).cpu
    )


def tmhmm(folder: Path, sample: list[str]) -> Work:
    """pyTMHMM at its quickest: TMHMM 2.0's model is read once, and gives a path but no probabilities."""
    sys.path.append(str(folder))
    from pyTMHMM.api import DEFAULT_MODEL, parse, predict

    _, model = parse(DEFAULT_MODEL)
    return lambda: [predict(sequence, model, compute_posterior=False) for sequence in sample]


def bare_transformers(model: Model, sample: list[str]) -> Work:
    import torch
    from transformers import AutoTokenizer, EsmModel

    torch.set_num_threads(1)
    settings = model._fitted.encoders["esm"].settings
    tokenizer = AutoTokenizer.from_pretrained(settings.name, revision=settings.revision)
    network = EsmModel.from_pretrained(
        settings.name, revision=settings.revision, add_pooling_layer=False
    ).eval()
    forward = torch.inference_mode()(lambda sequence: network(**tokenizer(sequence, return_tensors="pt")))
    forward(sample[0][:20])
    return lambda: [forward(sequence) for sequence in sample]
