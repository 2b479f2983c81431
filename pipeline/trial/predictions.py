"""What a learner answered for the tested rows. Every score is computed from this."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.disk import write_arrays
from pipeline.predictor.held_out import HeldOut
from pipeline.table.masks import AS_COLLECTED, Scenario


@dataclass
class Predictions:
    rows: np.ndarray  # positions in the dataset, as are those of `held_out`
    folds: np.ndarray  # the name of each row's fold
    thresholds: np.ndarray  # of each row's model; NaN for none
    answers: dict[Scenario, np.ndarray]  # [draws, rows, width], if the scenario hides anything
    missing: dict[Scenario, float]  # the share of cells missing, for every scenario
    held_out: HeldOut | None
    epochs: list[int]  # of each fold
    missing_by_row: dict[Scenario, np.ndarray]  # [draws, rows], beside each of `answers`

    @property
    def as_collected(self) -> np.ndarray:
        return np.asarray(self.answers[AS_COLLECTED][0])

    @property
    def scenarios(self) -> list[Scenario]:
        return [scenario for scenario in self.missing if scenario != AS_COLLECTED]

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Several folds as one, in the order of the table."""
        rows, sizes = np.concatenate([p.rows for p in parts]), [len(p.rows) for p in parts]
        order, held_out = np.argsort(rows), [p.held_out for p in parts if p.held_out]

        def by_row(each: list[dict[Scenario, np.ndarray]]) -> dict[Scenario, np.ndarray]:
            return {key: np.hstack([part[key] for part in each])[:, order] for key in each[0]}

        return cls(
            rows=rows[order],
            folds=np.concatenate([p.folds for p in parts])[order],
            thresholds=np.concatenate([p.thresholds for p in parts])[order],
            answers=by_row([p.answers for p in parts]),
            missing={
                scenario: float(np.average([p.missing[scenario] for p in parts], weights=sizes))
                for scenario in parts[0].missing
            },
            held_out=HeldOut.joined(held_out) if held_out else None,
            epochs=[epochs for p in parts for epochs in p.epochs],
            missing_by_row=by_row([p.missing_by_row for p in parts]),
        )

    def save(self, path: Path) -> None:
        facts = {"missing": list(self.missing.items()), "epochs": self.epochs}
        arrays = {"rows": self.rows, "folds": self.folds, "thresholds": self.thresholds}
        arrays |= {_key(scenario): answers for scenario, answers in self.answers.items()}
        arrays |= {f"missing.{_key(each)}": rows for each, rows in self.missing_by_row.items()}
        if self.held_out:
            arrays |= {f"held_out.{name}": part for name, part in self.held_out._asdict().items()}
        write_arrays(path, arrays | {"facts": np.array(json.dumps(facts))})

    @classmethod
    def load(cls, path: Path) -> "Predictions":
        with np.load(path) as stored:
            facts = json.loads(str(stored["facts"]))
            missing = {Scenario(*scenario): share for scenario, share in facts["missing"]}
            held_out = [stored[key] for key in stored if key.startswith("held_out.")]
            answered = [each for each in missing if _key(each) in stored]
            return cls(
                rows=stored["rows"],
                folds=stored["folds"],
                thresholds=stored["thresholds"],
                answers={each: stored[_key(each)] for each in answered},
                missing=missing,
                held_out=HeldOut(*held_out) if held_out else None,
                epochs=facts["epochs"],
                missing_by_row={each: stored[f"missing.{_key(each)}"] for each in answered},
            )


def _key(scenario: Scenario) -> str:
    return f"{scenario.mechanism}.{scenario.rate}"
