import pytest

from segmenter.io.labelled import read_labelled


@pytest.fixture
def summary():
    """Reads labelled data as (id, sequence, states, mask) strings."""

    def read(*paths):
        return [
            (
                chain.protein.id,
                chain.protein.sequence,
                chain.states,
                "".join(map(str, chain.mask.astype(int))),
            )
            for chain in read_labelled(paths)
        ]

    return read


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
