# The hybrids of "Improving Volatility Forecasting: A Study through Hybrid Deep Learning Methods with WGAN":
# a moving standard deviation, squared error, 5 critic steps and a penalty of 10. Give it your prices with --data.
# The paper gives no layer widths, learning rates or synthetic share.
name: volatility-paper
task: volatility
task_options: {target: trailing, target_window: 5}
data:
  source: arch
  assets: [WTI]
  start: 2009-01-01
  end: 2018-12-31
models:
  ann: &predictor
    predictor_units: 64
    predictor_lr: 1e-3
    predictor_dropout: 0
    weight_decay: 0
    averaging: 0
    linear_path: false
    loss: mse
  lstm: *predictor
  bilstm: *predictor
  lstm-ann: *predictor
  bilstm-ann: *predictor
  garch-ann: *predictor
  garch-lstm-ann: *predictor
  garch-bilstm-ann: *predictor
  ann-wgan: &wgan
    <<: *predictor
    synthetic: [0.2, 0.5]
    generator: dense
    generator_units: 128
    noise: 64
    critic: dense
    critic_units: 128
    critic_steps: 5
    penalty: 10
    gan_lr: 5e-4
    gan_epochs: 200
    moment_weight: 0
  lstm-ann-wgan: *wgan
  bilstm-ann-wgan: *wgan
  garch-ann-wgan: *wgan
  garch-lstm-ann-wgan: *wgan
  garch-bilstm-ann-wgan: *wgan
search: {method: grid, objective: mse, epochs: 100}
