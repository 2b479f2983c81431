# What projects of format 1 spelled out, by preset. `naim upgrade` releases these.
naim: {layers: 6, d_embedding: 6, heads: 3, d_feedforward: 1000, d_head: 0, numeric_bins: 0,
  members: 1, feature_bias: true, scaling: quantile, init: uniform, mask_probability: 0.5,
  reconstruction: 0.0, distillation: 0.0, dropout: 0.0, head_dropout: 0.0, l1: 0.0, l2: 0.0,
  weight_decay: 0.01, max_embedding_norm: null, class_weight: null, learning_rate: 0.003,
  schedule: one_cycle, plateau_epochs: 25, average_weights: true, batch_size: auto,
  max_epochs: auto, min_epochs: 0, patience: 30, monitor: log_loss, random_state: 0, device: auto,
  n_jobs: null}
plus: {layers: 1, d_embedding: 8, heads: 2, d_feedforward: 32, d_head: 128, numeric_bins: auto,
  members: auto, mask_probability: 0.8, reconstruction: 2.5, distillation: 0.6, head_dropout: auto,
  weight_decay: 0.05, learning_rate: 0.015}
rivals: [boosting, masked_boosting, mean_logistic]
