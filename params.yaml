# Every setting, grouped by stage. Change one, then run `dvc repro`. An unknown key is an error.

data:
  path: "data/raw/adult.csv.gz"        # CSV, TSV, Parquet, Excel or ARFF; may be gzipped or zipped
  target: income                       # the column to predict
  positive: null                       # of two classes, the one precision is about; null: the second
  missing: []                          # markers besides empty, ?, NA, N/A, null, NaN, . and #N/A
  header: null                         # false if the first row is data; null: find out
  names: null                          # column names, for a file without a header
  separator: null                      # null: find out
  encoding: null                       # null: UTF-8, UTF-16 or Windows-1252
  sheet: null                          # a workbook's sheet, or a file in a zip
  decimal: null                        # "." or ",", where the numbers do not show it
  date_order: null                     # day_first or month_first, where the dates do not show it
  skip_bad_rows: false                 # leave out rows with the wrong number of fields
  # Types: numeric, categorical, date, id (carried into predictions) or ignore. Others are inferred.
  # A listed column must stay in the table and keep its type; `cells: text` means not all numbers.
  # With markers of its own: chol: {type: numeric, missing: [0]}
  columns: {}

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
  group: null                          # a column, such as a patient id, whose rows stay on one side
  time: null                           # a column of times: train on the past, test on the future
  test_where: null
  folds: auto

models:                                # one train stage for each entry
  naim:
    preset: naim                       # naim or plus: where settings that are left out come from
    layers: 6                          # encoder layers
    d_embedding: 6                     # numbers in a token
    heads: 3                           # attention heads; must divide d_embedding
    d_feedforward: 1000                # hidden units in each feed-forward
    d_head: 0                          # hidden units in the head; 0: none
    numeric_bins: 0                    # pieces in each numeric feature's learned curve; 0: none
    members: 1                         # networks whose probabilities are averaged
    feature_bias: true                 # a learned vector for each feature
    scaling: quantile                  # quantile or minmax
    init: uniform                      # uniform or xavier
    mask_probability: 0.5              # chance that a training row has values hidden, each epoch
    reconstruction: 0.0                # weight of a second loss, for guessing the hidden values
    distillation: 0.0                  # share of the target that is the model's own view of the whole row
    dropout: 0.0                       # in the encoder
    head_dropout: 0.0                  # in the head's hidden layer
    l1: 0.0                            # penalty on the sum of absolute weights
    l2: 0.0                            # penalty on the sum of squared weights
    weight_decay: 0.01                 # AdamW's decay
    max_embedding_norm: null           # cap on each embedding row's length
    class_weight: null                 # balanced, or {label: weight}; skews the probabilities
    learning_rate: 0.003               # the peak of the schedule
    schedule: one_cycle                # one_cycle or plateau
    plateau_epochs: 25                 # plateau: epochs without gain before dividing the rate by 10
    average_weights: true              # keep a moving average of the weights
    batch_size: auto                   # auto: from the number of rows
    max_epochs: auto                   # auto: from the number of rows
    min_epochs: 0                      # warm-up: no stopping or slowing before this epoch
    patience: 30                       # epochs without gain before stopping; null: never stop early
    monitor: log_loss                  # log_loss or roc_auc, on validation rows
    random_state: 0                    # the same seed gives the same bytes
    device: auto                       # auto, cpu or cuda
    n_jobs: null                       # threads; null: all cores
  naim_plus:
    preset: plus                       # naim or plus: where settings that are left out come from
    layers: 1                          # encoder layers
    d_embedding: 8                     # numbers in a token
    heads: 2                           # attention heads; must divide d_embedding
    d_feedforward: 32                  # hidden units in each feed-forward
    d_head: 128                        # hidden units in the head; 0: none
    numeric_bins: auto                 # pieces in each numeric feature's learned curve; 0: none
    members: auto                      # networks whose probabilities are averaged
    feature_bias: true                 # a learned vector for each feature
    scaling: quantile                  # quantile or minmax
    init: uniform                      # uniform or xavier
    mask_probability: 0.8              # chance that a training row has values hidden, each epoch
    reconstruction: 2.5                # weight of a second loss, for guessing the hidden values
    distillation: 0.6                  # share of the target that is the model's own view of the whole row
    dropout: 0.0                       # in the encoder
    head_dropout: auto                 # in the head's hidden layer
    l1: 0.0                            # penalty on the sum of absolute weights
    l2: 0.0                            # penalty on the sum of squared weights
    weight_decay: 0.05                 # AdamW's decay
    max_embedding_norm: null           # cap on each embedding row's length
    class_weight: null                 # balanced, or {label: weight}; skews the probabilities
    learning_rate: 0.015               # the peak of the schedule
    schedule: one_cycle                # one_cycle or plateau
    plateau_epochs: 25                 # plateau: epochs without gain before dividing the rate by 10
    average_weights: true              # keep a moving average of the weights
    batch_size: auto                   # auto: from the number of rows
    max_epochs: auto                   # auto: from the number of rows
    min_epochs: 0                      # warm-up: no stopping or slowing before this epoch
    patience: 30                       # epochs without gain before stopping; null: never stop early
    monitor: log_loss                  # log_loss or roc_auc, on validation rows
    random_state: 0                    # the same seed gives the same bytes
    device: auto                       # auto, cpu or cuda
    n_jobs: null                       # threads; null: all cores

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
  registered_model: naim               # MLflow model that carries the alias champion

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
