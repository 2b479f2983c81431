"""Where a project keeps things, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

PROJECT_FORMAT = 2  # of the files that `naim init` writes
PARAMS = Path("params.yaml")
TABLE = Path("data/validated/table.parquet")
IDS = Path("data/validated/ids.parquet")
SCHEMA = Path("data/validated/schema.json")
SUITE = Path("data/validated/suite.json")
TRAIN_MASK = Path("data/masks/train.npz")
TEST_MASKS = Path("data/masks/test.npz")
RATES_REACHED = Path("data/masks/rates.json")
SPLIT = Path("data/split.npz")
BASELINES = Path("data/baselines")
TRIALS = Path("data/trials")
MODELS = Path("models")
VALIDATION = Path("reports/validation.json")
VALIDATION_PAGE = Path("reports/validation.html")
METRICS = Path("reports/metrics.json")
SCORES = Path("reports/scores.csv")
PREDICTIONS = Path("reports/predictions.csv")
CHAMPION = Path("reports/champion.json")
PLOTS = Path("reports/plots")
REPORT = Path("reports/report.html")
STUDY = Path("reports/study")
CHECKPOINTS = Path(".naim/checkpoints")
STUDY_FITS = Path(".naim/study")
PACKAGE_LINKS = Path(".naim/package")
