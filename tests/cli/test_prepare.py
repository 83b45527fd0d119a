from support import in_process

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
    done = in_process("prepare", "visits.csv", *OPTIONS, "--out", "out.csv", cwd=tmp_path)
    assert (tmp_path / "out.csv").read_text() == "ID,left,right,Age\nA,0,4,64\nB,4,Inf,71.5\n"
    assert "-1  already had the event at the first visit: C" in done.stdout
    assert "Age, n (%)" in done.stdout

    done = in_process("prepare", "visits.csv", *OPTIONS, "--out", "visits.csv", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "visits.csv").read_text()) == (2, VISITS)


def test_options_add_to_a_preset_that_suits_any_extract(tmp_path):
    (tmp_path / "adni.csv").write_text(
        "RID,COLPROT,EXAMDATE,DX,AGE,PTEDUCAT\n"
        + "".join(
            f"{j},ADNI1,2006-03-01,MCI,70,{years}\n{j},ADNI1,2007-03-01,Dementia,70,{years}\n"
            for j, years in enumerate([-4, 999, 12, 16])
        )
    )
    options = ["--preset", "adnimerge-age", "--missing", "999", "--out", "out.csv"]
    done = in_process("prepare", "adni.csv", *options, cwd=tmp_path)
    rows = (tmp_path / "out.csv").read_text().splitlines()[1:]
    assert [row.split(",")[-1] for row in rows] == ["", "", "12", "16"]
    assert "no first visit has COLPROT = ADNIGO" in done.stdout


def test_the_hint_drops_a_column_that_only_picks_rows(tmp_path):
    (tmp_path / "nacc.csv").write_text(
        "NACCID,VISITYR,VISITMO,VISITDAY,NACCUDSD,FORMVER\nA,2010,1,1,3,2\nA,2011,1,1,4,2\n"
    )
    done = in_process("prepare", "nacc.csv", "--preset", "nacc", "--out", "o.csv", cwd=tmp_path)
    assert done.stdout.rstrip().endswith("--group NACCID --drop FORMVER")
