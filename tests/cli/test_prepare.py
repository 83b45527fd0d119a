from support import intervalbench

OPTIONS = ["--id", "id", "--time", "date", "--status", "dx", "--event", "dementia"]
VISITS = """Memory clinic;;;

ID;Date;DX;Age
B;25/12/2010;mci;71,5
A;01/01/2014;Dementia;68
A;01/01/2010;MCI;64
B;25/12/2014;MCI;75,5
C;01/01/2010;dementia;80
"""


def test_prepare_writes_intervals_and_says_who_was_excluded(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    done = intervalbench("prepare", "visits.csv", *OPTIONS, "--out", "out.csv", cwd=tmp_path)
    assert (tmp_path / "out.csv").read_text() == "ID,left,right,Age\nA,0,4,64\nB,4,Inf,71.5\n"
    assert "-1  already had the event at the first visit: C" in done.stdout
    assert "Age, n (%)" in done.stdout

    done = intervalbench("prepare", "visits.csv", *OPTIONS, "--out", "visits.csv", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "visits.csv").read_text()) == (2, VISITS)
