# Every setting, grouped by stage. Change one, then run `dvc repro`. An unknown key is an error.
{% macro line(key, value, comment, indent=2) %}
{{ ((" " * indent ~ key ~ ": " ~ (value | yaml)).ljust(38) ~ " # " ~ comment) }}
{%- endmacro %}

data:
{{ line("path", data.path, "CSV, TSV, Parquet, Excel or ARFF; may be gzipped or zipped") }}
{{ line("target", data.target, "the column to predict") }}
{{ line("positive", data.positive, "of two classes, the one precision is about; null: the second") }}
{{ line("missing", data.missing, "markers besides empty, ?, NA, N/A, null, NaN, . and #N/A") }}
{{ line("header", data.header, "false if the first row is data; null: find out") }}
{{ line("names", data.names, "column names, for a file without a header") }}
{{ line("separator", data.separator, "null: find out") }}
{{ line("encoding", data.encoding, "null: UTF-8, UTF-16 or Windows-1252") }}
{{ line("sheet", data.sheet, "a workbook's sheet, or a file in a zip") }}
{{ line("decimal", data.decimal, '"." or ",", where the numbers do not show it') }}
{{ line("date_order", data.date_order, "day_first or month_first, where the dates do not show it") }}
{{ line("skip_bad_rows", data.skip_bad_rows, "leave out rows with the wrong number of fields") }}
  # Types: numeric, categorical, date, id (carried into predictions) or ignore. Others are inferred.
  # A listed column must stay in the table and keep its type; `cells: text` means not all numbers.
  # With markers of its own: chol: {type: numeric, missing: [0]}
{% if columns %}
  columns:
{% for name, (setting, comment) in columns.items() %}
{{ line(name | yaml, setting, comment, 4) }}
{% endfor %}
{% else %}
  columns: {}
{% endif %}

validate:
  min_rows: 20                         # fewest labelled rows
  max_rows: null                       # most labelled rows
  max_missing: 1.0                     # largest share of missing cells in any feature
  labels: null                         # the allowed labels, as a list
  columns: {}                          # as in age: {min: 0, max: 120, max_missing: 0.1}, sex: {allowed: [f, m]}

mask:
  seed: 0                              # the same seed hides the same cells
  train_mechanism: mcar                # mcar, mcar_feature, mcar_row, mar or mnar
  train_rate: 0.0                      # share of training and validation cells missing, natural gaps included
  test_mechanisms: [mcar, mar, mnar]   # the first is the headline
  test_rates: [0, 0.05, 0.1, 0.25, 0.5, 0.75] # shares of test cells missing

split:
  seed: 0                              # the same seed gives the same split
  validation: 0.15                     # share of rows for early stopping, the threshold and the champion
  test: 0.2                            # share of rows that are only ever scored
{{ line("group", split.group, "a column, such as a patient id, whose rows stay on one side") }}
{{ line("time", split.time, "a column of times: train on the past, test on the future") }}

models:                                # one train stage for each entry
{% for name, (preset, settings) in models.items() %}
  {{ name }}:
{{ line("preset", preset, "naim or plus: where settings that are left out come from", 4) }}
{% for key, comment in {
  "layers": "encoder layers",
  "d_embedding": "numbers in a token",
  "heads": "attention heads; must divide d_embedding",
  "d_feedforward": "hidden units in each feed-forward",
  "d_head": "hidden units in the head; 0: none",
  "numeric_bins": "pieces in each numeric feature's learned curve; 0: none",
  "members": "networks whose probabilities are averaged",
  "feature_bias": "a learned vector for each feature",
  "scaling": "quantile or minmax",
  "init": "uniform or xavier",
  "mask_probability": "chance that a training row has values hidden, each epoch",
  "reconstruction": "weight of a second loss, for guessing the hidden values",
  "distillation": "share of the target that is the model's own view of the whole row",
  "dropout": "in the encoder",
  "head_dropout": "in the head's hidden layer",
  "l1": "penalty on the sum of absolute weights",
  "l2": "penalty on the sum of squared weights",
  "weight_decay": "AdamW's decay",
  "max_embedding_norm": "cap on each embedding row's length",
  "class_weight": "balanced, or {label: weight}; skews the probabilities",
  "learning_rate": "the peak of the schedule",
  "schedule": "one_cycle or plateau",
  "plateau_epochs": "plateau: epochs without gain before dividing the rate by 10",
  "average_weights": "keep a moving average of the weights",
  "batch_size": "auto: from the number of rows",
  "max_epochs": "auto: from the number of rows",
  "min_epochs": "warm-up: no stopping or slowing before this epoch",
  "patience": "epochs without gain before stopping; null: never stop early",
  "monitor": "log_loss or roc_auc, on validation rows",
  "random_state": "the same seed gives the same bytes",
  "device": "auto, cpu or cuda",
  "n_jobs": "threads; null: all cores",
}.items() %}
{{ line(key, settings[key], comment, 4) }}
{% endfor %}
{% endfor %}

decision:
  # Two classes: what the threshold is chosen for. balanced_accuracy, f1, mcc, accuracy or none.
  metric: auto                         # auto: balanced_accuracy if a class is under 20% of rows, else none

baselines:
  seed: 0                              # for the learners and their masks
  models: [boosting, masked_boosting, mean_logistic] # any of the study's rivals

evaluate:
  seed: 0                              # for the bootstrap and the champion's masks
  bootstrap: 500                       # resamples for the interval of the AUC

tracking:
  experiment: naim                     # MLflow experiment
{{ line("registered_model", "naim", "MLflow model that carries the alias champion") }}

study:                                 # for `naim study`; no stage reads this
  seed: 0                              # for the rivals; folds and masks use split.seed and mask.seed
  folds: 5                             # cross-validation folds
  mechanisms: [mcar]                   # each is used in training and test alike
  train_rates: [0, 0.05, 0.1, 0.25, 0.5, 0.75] # shares of training cells missing
  test_rates: null                     # null: mask.test_rates
  models: null                         # entries of models; null: all
  rivals: [boosting, masked_boosting, mean_logistic] # [masked_][mean_|knn_|mice_]<learner>
  custom: {}                           # as in extra: {estimator: sklearn.ensemble.ExtraTreesClassifier}
  datasets: {}                         # name: {path: ..., target: ...}; empty: the table under data
  workers: null                        # local processes; null: one for each core
  scheduler: null                      # a Dask scheduler's address, as in tcp://127.0.0.1:8786
