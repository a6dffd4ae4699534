# Four markets, each forecast from all four, with and without synthetic data.
name: levels
task: levels
data:
  source: arch
  assets: [SP500, NASDAQ, VIX, WTI]
  start: 2014-01-03
  end: 2018-12-31
models:
  bilstm: {}
  bilstm-wgan: {}
  bilstm-wgan-20: {model: bilstm-wgan, synthetic: 0.2}
  bilstm-wgan-50: {model: bilstm-wgan, synthetic: 0.5}
  bilstm-gan-20: {model: bilstm-gan, synthetic: 0.2}
  bilstm-gan-50: {model: bilstm-gan, synthetic: 0.5}
search: {trials: 6, epochs: 24}
final: {seeds: 3}
