import pytest

from segmenter.cli import main
from segmenter.errors import OutputError
from segmenter.training.checkpoints import Checkpoints, private_checkpoints


@pytest.mark.slow
def test_a_second_run_with_the_same_output_is_refused_and_deletes_nothing(tmp_path, capsys):
    folder = tmp_path / "own.npz.checkpoints"
    with private_checkpoints(folder):
        Checkpoints(folder).write("step", lambda stream: stream.write(b"work"))
        assert main(["train", "data.tsv", "-o", str(tmp_path / "own.npz")]) == 1
        assert "another run is training this model file" in capsys.readouterr().err
        assert Checkpoints(folder).has("step")
    assert not folder.exists()


def test_a_failed_run_keeps_its_steps_and_lets_the_next_one_in(tmp_path):
    with pytest.raises(OutputError), private_checkpoints(tmp_path / "idle"):
        raise OutputError
    assert not (tmp_path / "idle").exists()
    with pytest.raises(OutputError), private_checkpoints(tmp_path):
        Checkpoints(tmp_path).write("step", lambda stream: stream.write(b"work"))
        raise OutputError
    with private_checkpoints(tmp_path):
        assert Checkpoints(tmp_path).has("step")


def test_a_step_is_not_taken_for_another(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.write("first", lambda stream: stream.write(b"work"))
    for file in list(tmp_path.rglob("first*")):
        file.rename(file.with_name(file.name.replace("first", "second")))
    assert not checkpoints.has("second")
