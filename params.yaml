# Change a setting (dates need quotes), then run `dvc repro`. The manual lists them all.

data:
  path: "data/raw/adult.csv.gz"        # the labelled table
  target: income                       # the column to predict
  task: null                           # classification, regression or survival; null: find out
  positive: null                       # of two classes, the one to detect; null: find out
  missing: []                          # markers besides empty, ?, NA, N/A, null, NaN, . and #N/A
  columns: {}                          # numeric, categorical, date, id or ignore; or {type: numeric, missing: [0]}

validate:
  min_rows: 20                         # fewest labelled rows
  max_missing: 1.0                     # largest share of missing cells in any feature
  columns: {}                          # as in age: {min: 0, max: 120, max_missing: 0.1}, sex: {allowed: [f, m]}

mask:
  seed: 0                              # the same seed hides the same cells
  train_mechanism: mcar                # mcar, mcar_feature, mcar_row, mar or mnar
  train_rate: 0.0                      # share of training cells missing, natural gaps included
  test_mechanisms: [mcar, mar, mnar]   # the first is the headline
  test_rates: [0, 0.05, 0.1, 0.25, 0.5, 0.75] # shares of test cells missing

split:
  seed: 0                              # the same seed gives the same split
  validation: 0.15                     # share of rows held out by models that stop on one part
  test: 0.2                            # in one split, the share of rows that are only ever scored
  group: null                          # a column whose rows stay on one side; null: any id that repeats
  time: null                           # a column of times: train on the past, test on the future
  folds: auto                          # 1: one split; auto: folds, unless the table is large
  test_where: null                     # name the test rows, as in {hospital: B}

models:                                # a train stage each; to change a setting, add a line below preset
  naim:                                # the published network
    preset: naim                       # naim or plus: what `default` stands for
    # `dvc exp run -S` can only change a key that is there, so all are.
    <<: &settings {layers: default, d_embedding: default, heads: default, d_feedforward: default, d_head: default,
      head_layers: default, numeric_bins: default, members: default, recipes: default, read_blanks: default,
      feature_bias: default, scaling: default, init: default, mask_probability: default, reconstruction: default,
      distillation: default, noise: default, dropout: default, head_dropout: default, l1: default, l2: default,
      weight_decay: default, max_embedding_norm: default, class_weight: default, optimizer: default,
      learning_rate: default, schedule: default, plateau_epochs: default, average_weights: default, batch_size: default,
      max_epochs: default, min_epochs: default, patience: default, monitor: default, validation_fraction: default,
      random_state: default, device: default, n_jobs: default}
    layers: 6                          # encoder layers; 0: no attention
    d_embedding: 6                     # numbers in a token
    heads: 3                           # attention heads; must divide d_embedding
    d_feedforward: 1000                # hidden units in each feed-forward
    d_head: 0                          # units in each hidden layer of the head; 0: none
    head_layers: 1                     # hidden layers in the head
    numeric_bins: 0                    # pieces of each numeric feature's curve; 0: none
    members: 1                         # networks whose answers are averaged, in each recipe
    recipes: null                      # cross-fit and weigh these: calm, steady, sharp, fine; null: one plain fit
    read_blanks: false                 # tell a blank cell from one that is absent on purpose
    feature_bias: true                 # a learned vector for each feature
    scaling: quantile                  # quantile (normal scores) or minmax
    init: uniform                      # first weights: uniform or xavier (normal)
    mask_probability: 0.5              # chance that a training row has values hidden
    reconstruction: 0.0                # weight of a loss for guessing hidden values
    distillation: 0.0                  # share of the target that is its own view of the whole row
    noise: 0.0                         # added to numbers in training, in standard deviations
    dropout: 0.0                       # on each sublayer's output; with no layers, on the tokens
    head_dropout: 0.0                  # in the head's hidden layers
    l1: 0.0                            # penalty on the sum of absolute weights
    l2: 0.0                            # penalty on the sum of squared weights
    weight_decay: 0.01                 # AdamW's decay
    max_embedding_norm: null           # cap on each embedding row's length
    class_weight: null                 # balanced, or {label: weight}; skews the probabilities
    optimizer: adam                    # adam, or muon for the head's hidden layers
    learning_rate: 0.003               # the peak of the schedule
    schedule: one_cycle                # one_cycle or plateau
    plateau_epochs: 25                 # plateau: epochs without gain before a tenfold cut
    average_weights: true              # predict with a moving average of the weights
    batch_size: auto                   # rows in a step
    max_epochs: auto                   # most passes over the rows
    min_epochs: 0                      # warm-up: no stopping or slowing before this epoch
    patience: 30                       # epochs without gain before stopping; null: never
    monitor: log_loss                  # stop by log_loss (whole and masked rows), or roc_auc: the task's main score
    validation_fraction: 0.15          # left out by each member of a recipe; without recipes, held out by Python's fit
    random_state: 0                    # one seed gives the same bytes on one machine
    device: auto                       # cpu or cuda; auto is the CPU
    n_jobs: null                       # threads; null: all cores
  naim_plus:                           # the most accurate
    preset: plus
    <<: *settings

decision:
  metric: auto                         # what a threshold is for: balanced_accuracy, f1, mcc, accuracy or none
  threshold: null                      # in its place: a risk, as in 0.2, or {sensitivity: 0.9}

baselines:
  models: auto                         # rivals, as in [catboost, mice_forest]; auto: the task's own

evaluate:
  bootstrap: 500                       # resamples, for the intervals that need them
  subgroups: []                        # columns to give scores by, as in [sex, age]

tracking:
  experiment: naim                     # MLflow experiment
  registered_model: naim               # MLflow model that carries the alias champion

study:
  folds: 5                             # cross-validation folds of `naim study`
  mechanisms: [mcar]                   # each is used in training and test alike
  train_rates: [0, 0.05, 0.1, 0.25, 0.5, 0.75] # shares of training cells missing
  models: null                         # entries of models; null: all
  rivals: auto                         # as baselines.models
  workers: null                        # local processes, also for folds and tuning; null: one a core
  scheduler: null                      # a Dask scheduler in their place, as in tcp://127.0.0.1:8786
