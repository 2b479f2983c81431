# The stage graph. `make dvc.yaml` writes it from pipeline/templates/dvc.yaml.jinja.
stages:
  validate:
    desc: Read the raw table, type it and check it.
    cmd: python -m stages.validate
    params: [data, validate, split]
    deps:
      - ${data.path}
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/evaluation/pages.py
      - pipeline/files/delimited.py
      - pipeline/files/layout.py
      - pipeline/files/reader.py
      - pipeline/paths.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/expectations.py
      - pipeline/table/inference.py
      - pipeline/table/labels.py
      - pipeline/table/loading.py
      - pipeline/table/masks.py
      - pipeline/table/profile.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/templates/data.html
      - pipeline/templates/page.html
      - pipeline/templates/validation.html
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/common.py
      - stages/validate.py
    outs:
      - data/validated
      - reports/validation.json
      - reports/validation.html

  mask:
    desc: Draw which cells to hide.
    cmd: python -m stages.mask
    params: [mask]
    deps:
      - data/validated/table.parquet
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/files/layout.py
      - pipeline/paths.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/masks.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/common.py
      - stages/mask.py
    outs:
      - data/masks/train.npz
      - data/masks/test.npz
      - data/masks/rates.json

  split:
    desc: Assign rows to training, validation and test.
    cmd: python -m stages.split
    params: [split]
    deps:
      - data/validated/table.parquet
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/files/layout.py
      - pipeline/paths.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/masks.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/common.py
      - stages/split.py
    outs:
      - data/split.npz

  train:
    foreach: ${models}
    do:
      desc: Fit one model.
      cmd: python -m stages.train ${key}
      params: ["models.${key}", decision, data.positive]
      deps:
        - data/validated/table.parquet
        - data/masks/train.npz
        - data/split.npz
        - pipeline/disk.py
        - pipeline/errors.py
        - pipeline/files/layout.py
        - pipeline/model/checkpoints.py
        - pipeline/model/device.py
        - pipeline/model/embedding.py
        - pipeline/model/encoding.py
        - pipeline/model/estimator.py
        - pipeline/model/fitting.py
        - pipeline/model/hiding.py
        - pipeline/model/kernels/adam.py
        - pipeline/model/kernels/attention.py
        - pipeline/model/kernels/background.py
        - pipeline/model/kernels/cache.py
        - pipeline/model/kernels/compiler.py
        - pipeline/model/kernels/feed_forward.py
        - pipeline/model/kernels/lanes.py
        - pipeline/model/kernels/lookup.py
        - pipeline/model/kernels/norm.py
        - pipeline/model/kernels/packing.py
        - pipeline/model/kernels/processor.py
        - pipeline/model/kernels/runtime.py
        - pipeline/model/kernels/simd.py
        - pipeline/model/kernels/tasks.py
        - pipeline/model/network.py
        - pipeline/model/objective.py
        - pipeline/model/operations.py
        - pipeline/model/optimizer.py
        - pipeline/model/scoring.py
        - pipeline/model/shapley.py
        - pipeline/model/sizing.py
        - pipeline/model/storage.py
        - pipeline/model/trained.py
        - pipeline/model/training.py
        - pipeline/paths.py
        - pipeline/progress.py
        - pipeline/provenance.py
        - pipeline/settings/checking.py
        - pipeline/settings/data.py
        - pipeline/settings/model.py
        - pipeline/settings/params.py
        - pipeline/table/cells.py
        - pipeline/table/dataset.py
        - pipeline/table/inference.py
        - pipeline/table/labels.py
        - pipeline/table/masks.py
        - pipeline/table/schema.py
        - pipeline/table/splits.py
        - pipeline/tracking/runs.py
        - pipeline/tracking/store.py
        - stages/common.py
        - stages/train.py
      outs:
        - models/${key}

  baselines:
    desc: Fit the comparison models on the same rows and masks.
    cmd: python -m stages.baselines
    params: [baselines, decision, data.positive]
    deps:
      - data/validated/table.parquet
      - data/masks/train.npz
      - data/masks/test.npz
      - data/split.npz
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/evaluation/rivals.py
      - pipeline/files/layout.py
      - pipeline/model/encoding.py
      - pipeline/model/hiding.py
      - pipeline/model/kernels/background.py
      - pipeline/model/kernels/cache.py
      - pipeline/model/kernels/compiler.py
      - pipeline/model/kernels/packing.py
      - pipeline/model/kernels/processor.py
      - pipeline/model/kernels/runtime.py
      - pipeline/model/kernels/tasks.py
      - pipeline/model/scoring.py
      - pipeline/paths.py
      - pipeline/progress.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/masks.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/baselines.py
      - stages/common.py
    outs:
      - data/baselines.npz

  evaluate:
    desc: Score every model, pick the champion and write the report.
    cmd: python -m stages.evaluate
    params: [data, validate, mask, split, models, decision, baselines, evaluate]
    deps:
      - data/validated/table.parquet
      - data/masks/train.npz
      - data/masks/test.npz
      - data/split.npz
      - data/baselines.npz
      - models
      - reports/validation.json
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/evaluation/comparison.py
      - pipeline/evaluation/importance.py
      - pipeline/evaluation/metrics.py
      - pipeline/evaluation/pages.py
      - pipeline/evaluation/plots.py
      - pipeline/evaluation/report.py
      - pipeline/files/layout.py
      - pipeline/model/device.py
      - pipeline/model/embedding.py
      - pipeline/model/encoding.py
      - pipeline/model/hiding.py
      - pipeline/model/kernels/adam.py
      - pipeline/model/kernels/attention.py
      - pipeline/model/kernels/background.py
      - pipeline/model/kernels/cache.py
      - pipeline/model/kernels/compiler.py
      - pipeline/model/kernels/feed_forward.py
      - pipeline/model/kernels/lanes.py
      - pipeline/model/kernels/lookup.py
      - pipeline/model/kernels/norm.py
      - pipeline/model/kernels/packing.py
      - pipeline/model/kernels/processor.py
      - pipeline/model/kernels/runtime.py
      - pipeline/model/kernels/simd.py
      - pipeline/model/kernels/tasks.py
      - pipeline/model/network.py
      - pipeline/model/operations.py
      - pipeline/model/scoring.py
      - pipeline/model/shapley.py
      - pipeline/model/storage.py
      - pipeline/model/trained.py
      - pipeline/paths.py
      - pipeline/progress.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/masks.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/templates/data.html
      - pipeline/templates/page.html
      - pipeline/templates/report.html
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/common.py
      - stages/evaluate.py
    outs:
      - reports/report.html
      - reports/champion.json
      - reports/scores.csv
    metrics:
      - reports/metrics.json:
          cache: false
    plots:
      - reports/plots

  publish:
    desc: Sum the run up in MLflow and register the champion.
    cmd: python -m stages.publish
    params: [tracking]
    deps:
      - models
      - reports/champion.json
      - reports/metrics.json
      - reports/report.html
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/files/layout.py
      - pipeline/paths.py
      - pipeline/provenance.py
      - pipeline/settings/checking.py
      - pipeline/settings/data.py
      - pipeline/settings/model.py
      - pipeline/settings/params.py
      - pipeline/table/cells.py
      - pipeline/table/dataset.py
      - pipeline/table/masks.py
      - pipeline/table/schema.py
      - pipeline/table/splits.py
      - pipeline/tracking/registry.py
      - pipeline/tracking/runs.py
      - pipeline/tracking/store.py
      - stages/common.py
      - stages/publish.py
