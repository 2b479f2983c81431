# The stage graph. `make generated` writes it from its template.
stages:
  validate:
    desc: Read the raw table, type it and check it.
    cmd: python -m stages.validate
    params: [data, validate, split]
    deps:
      - ${data.path}
      - pipeline/project_format
      - stages/validate.py
      - pipeline/settings
      - pipeline/files
      - pipeline/table
      - pipeline/task
      - pipeline/report/templates
    outs: [data/validated, reports/validation.json, reports/validation.html]

  mask:
    desc: Draw which cells to hide.
    cmd: python -m stages.mask
    params: [mask, split]
    deps:
      - data/validated/table.parquet
      - stages/mask.py
      - pipeline/table
      - pipeline/task
    outs: [data/masks/train.npz, data/masks/test.npz, data/masks/rates.json]

  split:
    desc: Decide which rows are tested, in one split or in folds.
    cmd: python -m stages.split
    params: [split]
    deps:
      - data/validated/table.parquet
      - stages/split.py
      - pipeline/table
      - pipeline/task
    outs: [data/split.npz]

  train:
    foreach: ${models}
    do:
      desc: Test one model, and fit it for publishing.
      cmd: python -m stages.train ${key}
      params: ["models.${key}", decision, split]
      deps:
        - data/validated/table.parquet
        - data/masks
        - data/split.npz
        - stages/train.py
        - pipeline/settings
        - pipeline/table
        - pipeline/task
        - pipeline/predictor
        - pipeline/model
        - pipeline/trial
      outs: ["models/${key}", "data/trials/${key}"]

  baselines:
    desc: Test the comparison models on the same rows and masks.
    cmd: python -m stages.baselines
    params: [baselines, decision, split]
    deps:
      - data/validated/table.parquet
      - data/masks
      - data/split.npz
      - stages/baselines.py
      - pipeline/settings
      - pipeline/table
      - pipeline/task
      - pipeline/predictor
      - pipeline/model
      - pipeline/trial
    outs: [data/baselines]

  evaluate:
    desc: Score every model, pick the champion and write the report.
    cmd: python -m stages.evaluate
    params: [data, validate, mask, split, models, decision, baselines, evaluate]
    deps:
      - data/validated
      - data/split.npz
      - data/baselines
      - data/trials
      - models
      - reports/validation.json
      - stages
      - pipeline
    outs: [reports/report.html, reports/champion.json, reports/answer.json, reports/scores.csv,
      reports/predictions.csv]
    metrics: [reports/metrics.json: {cache: false}]
    plots: [reports/plots]

  publish:
    desc: Sum the run up in MLflow and register the champion.
    cmd: python -m stages.publish
    params: [tracking]
    deps: [models, reports/champion.json, reports/answer.json, reports/metrics.json, reports/report.html]
