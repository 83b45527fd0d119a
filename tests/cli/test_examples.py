from support import ROOT, in_process


def test_examples_are_copied_out_and_an_edited_one_is_kept(tmp_path):
    (tmp_path / "icoden-table1.yaml").write_text("mine")
    assert in_process("examples", tmp_path).returncode == 0
    assert (tmp_path / "icoden-table1.yaml").read_text() == "mine"
    quick_start = (ROOT / "experiments/quick-start.yaml").read_text()
    assert (tmp_path / "quick-start.yaml").read_text() == quick_start
