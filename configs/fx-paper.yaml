# FINGAN-BiLSTM as published: its sizes, 1,000 epochs and a grid chosen by RMSE. Meant for GPUs.
# The paper lists no grid, so each axis has the published value and one neighbour.
name: fx-paper
data:
  source: ecb
  assets: [EUR, JPY, GBP, AUD, CAD, CHF, BRL, KRW, MXN, SGD, ZAR, CNY]
  start: 2020-01-01
  end: 2024-12-31
models:
  lstm: &predictor
    predictor_units: [128, 64]
    predictor_lr: [5e-4, 2e-4]
    predictor_dense_dropout: [0.001, 0.01]
    averaging: 0
  bilstm: *predictor
  fingan-lstm: &fingan
    local_scale: 0
    calibrate: false
    noise: 64
    generator_units: [128, 64]
    generator_lr: [5e-4, 2e-4]
    generator_dropout: [0.1, 0.2]
    discriminator_units: 32
    discriminator_lr: 2e-4
    predictor_units: 128
    predictor_lr: 5e-4
    aux_loss: l1
    aux_weight: [0.01, 0.1]
    drift: [1e-5, 1e-4]
    averaging: 0
  fingan-bilstm: *fingan
search: {method: grid, objective: rmse, epochs: 1000}
