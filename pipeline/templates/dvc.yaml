# The stage graph. {{ "`make dvc.yaml` writes it from pipeline/templates/dvc.yaml." if in_checkout else "Settings are in params.yaml." }}
{% macro code(stage) %}
{% for path in code_of[stage] %}
      - {{ path }}
{% endfor %}
{% endmacro %}
stages:
{% if not in_checkout %}
  code:
    desc: Notice when an upgrade of naim-pipeline changes a stage's code.
    cmd: python -m stages.code
    always_changed: true
    outs:
{% for stage in code_of %}{{ code(stage) }}{% endfor %}

{% endif %}
  validate:
    desc: Read the raw table, type it and check it.
    cmd: python -m stages.validate
    params: [data, validate, split]
    deps:
      - ${data.path}
{{ code("validate") }}    outs:
      - data/validated
      - reports/validation.json
      - reports/validation.html

  mask:
    desc: Draw which cells to hide.
    cmd: python -m stages.mask
    params: [mask]
    deps:
      - data/validated/table.parquet
{{ code("mask") }}    outs:
      - data/masks/train.npz
      - data/masks/test.npz
      - data/masks/rates.json

  split:
    desc: Assign rows to training, validation and test.
    cmd: python -m stages.split
    params: [split]
    deps:
      - data/validated/table.parquet
{{ code("split") }}    outs:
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
{{ code("train") | indent(2, first=true) }}      outs:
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
{{ code("baselines") }}    outs:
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
{{ code("evaluate") }}    outs:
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
{{ code("publish") -}}
