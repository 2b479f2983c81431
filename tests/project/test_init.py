import pytest

from pipeline.cli import main
from pipeline.settings.params import load_params
from pipeline.task.loading import read_dataset
from tests.samples import patients


def test_what_init_guesses_is_written_down_and_read_back(tmp_path, capsys, monkeypatch):
    table = patients(60).assign(
        outcome=["died", "died", "survived"] * 20,
        born=["25/03/45", "01/02/05"] * 30,
        gene=["AA", "Aa", "aa", "\\N"] * 15,
        patient_id=[f"P{row // 3}" for row in range(60)],
    )
    table.to_csv(tmp_path / "cohort.partial.csv", index=False)
    monkeypatch.chdir(tmp_path)
    main(["init", "project", "--data", "cohort.partial.csv", "--target", "outcome"])
    output = capsys.readouterr().out
    assert "positive class is died" in output and "same patient_id stay on one side" in output

    monkeypatch.chdir("project")
    params = load_params()
    born, gene = params.data.columns["born"], params.data.columns["gene"]
    assert params.data.positive == "died"
    assert (born.date_order, born.first_year) == ("day_first", 1926)
    assert (gene.exact, gene.missing) == (True, ["\\N"])
    assert read_dataset(params.data, params.split)[0].keys.group_column == "patient_id"


def test_a_question_leaves_no_project_behind(tmp_path):
    patients(300).assign(unit_id=list(range(10)) * 30).to_csv(tmp_path / "t.csv", index=False)
    command = ["init", str(tmp_path / "p"), "--data", str(tmp_path / "t.csv")]
    with pytest.raises(SystemExit, match="'unit_id' repeats"):
        main([*command, "--target", "outcome"])
    assert not (tmp_path / "p").exists()
