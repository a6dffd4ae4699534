# Bi-WGAN as in "Optimizing Multivariate Time Series Forecasting with Data Augmentation": min-max levels,
# a convolutional generator, an LSTM critic, and the variants of its Table 5. Give it your panel with --data.
# The paper gives no layer widths.
name: levels-paper
task: levels
task_options: {predict: level, drop_correlated: true}
data:
  source: arch
  start: 2016-01-01
  end: 2018-12-31
models:
  lstm: &predictor
    window: 20
    batch_size: 64
    predictor_units: 64
    predictor_lr: [5e-4, 1e-3, 5e-3]
    predictor_dropout: 0
    weight_decay: 0
    averaging: 0
    linear_path: false
    loss: mse
  bilstm: *predictor
  lstm-gan-10: &gan
    <<: *predictor
    model: lstm-gan
    synthetic: 0.1
    generator: conv
    generator_units: 64
    critic: lstm
    critic_units: 64
    critic_layers: 2
    gan_optimizer: rmsprop
    gan_lr: 5e-4
    gan_epochs: 100
    moment_weight: 0
    gan_batch_size: 64
  lstm-gan-20: {<<: *gan, synthetic: 0.2}
  bilstm-gan-10: {<<: *gan, model: bilstm-gan}
  bilstm-gan-20: {<<: *gan, model: bilstm-gan, synthetic: 0.2}
  lstm-wgan-10: &wgan {<<: *gan, model: lstm-wgan, critic_steps: 5, penalty: 0.5}
  lstm-wgan-20: {<<: *wgan, synthetic: 0.2}
  bilstm-wgan-10: {<<: *wgan, model: bilstm-wgan}
  bilstm-wgan-20: {<<: *wgan, model: bilstm-wgan, synthetic: 0.2}
search: {method: grid, objective: mse_scaled, epochs: 100}
