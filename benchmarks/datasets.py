"""How to read the public tables, from a folder with paper/, natural/ and wide/ in it.

docs/benchmarks.md lists them.
"""

from pathlib import Path
from typing import Any

SET_ASIDE = ("churn", "physionet", "math", "star", "colon")  # no default was tuned on these
_MI_LATER_OUTCOMES = (
    "FIBR_PREDS PREDS_TAH JELUD_TAH FIBR_JELUD A_V_BLOK OTEK_LANC "
    "RAZRIV DRESSLER ZSN REC_IM P_IM_STEN"
)


def _joined(name: str, parts: list[Path], skip: str = "|") -> str:
    lines = [line for part in parts for line in part.read_text().splitlines(keepends=True)]
    Path(name).write_text("".join(line for line in lines if not line.startswith(skip)))
    return name


def _table(path: Path | str, target: str | int, **settings: Any) -> dict[str, Any]:
    """A target given by number means that the file has no header."""
    if isinstance(target, int):
        target, settings["header"] = f"column_{target}", False
    return {"path": str(path), "target": target, **settings}


def paper(folder: Path) -> dict[str, Any]:
    folder = folder / "paper"
    codes = dict.fromkeys(["OperatingSystems", "Browser", "Region", "TrafficType"], "categorical")
    return {
        "Adult": _table(_joined("adult.csv", [folder / "adult.data", folder / "adult.test"]), 15),
        "Bank": _table(folder / "bank-additional-full.csv", "y"),
        "Shoppers": _table(folder / "online_shoppers_intention.csv", "Revenue", columns=codes),
        "Seismic": _table(folder / "seismic-bumps.arff", "class"),
        "Spambase": _table(folder / "spambase.data", 58),
    }


def natural(folder: Path) -> dict[str, Any]:
    folder = folder / "natural"
    heart = _joined("heart.csv", sorted(folder.glob("processed.*.data")))
    horse_leaks = {f"column_{number}": "ignore" for number in (3, 24, 25, 26, 27, 28)}
    diagnoses = dict.fromkeys(["diag_1", "diag_2", "diag_3"], "categorical")
    return {
        "Kidney": _table(folder / "chronic_kidney_disease_full.arff", "class", skip_bad_rows=True),
        "Heart": _table(heart, 14, columns={"column_5": {"missing": [0]}}),
        "Horse": _table(folder / "horse-colic.data", 23, columns=horse_leaks),
        "Infarction": _table(
            folder / "MI_with_header.csv",
            "LET_IS",
            columns=dict.fromkeys(_MI_LATER_OUTCOMES.split(), "ignore"),
        ),
        "Diabetes": _table(folder / "dataset_diabetes.zip", "readmitted", columns=diagnoses),
    }


def _wide(folder: Path, name: str, target: str, **settings: Any) -> tuple[str, dict[str, Any]]:
    if name == "support":  # each of its outcomes would give the others away
        others = {"hospdead", "slos", "death", "d.time"} - {target, settings.get("duration")}
        settings["columns"] = dict.fromkeys(sorted(others), "ignore")
    return name, _table(folder / "wide" / f"{name}.csv.gz", target, **settings)


def wide(folder: Path) -> dict[str, Any]:
    targets = {"email": "spam", "attrition": "Attrition", "hpc": "class", "support": "hospdead"}
    targets |= {
        "churn": "churn",
        "physionet": "Outcome",
        "math": "CourseSuccess",
        "leaf": "species",
    }
    return dict(_wide(folder, name, target) for name, target in targets.items())


def numbers(folder: Path) -> dict[str, Any]:
    targets = {
        "concrete": "compressive_strength",
        "ames": "Sale_Price",
        "support": "slos",
        "star": "math3",
    }
    return dict(_wide(folder, name, target, task="regression") for name, target in targets.items())


def times(folder: Path) -> dict[str, Any]:
    targets = {
        "rotterdam": ("death", "dtime"),
        "support": ("death", "d.time"),
        "colon": ("status", "time"),
    }
    return dict(
        _wide(folder, name, event, duration=time) for name, (event, time) in targets.items()
    )
