# Next week's volatility of stocks and oil, with and without synthetic data.
name: volatility
task: volatility
data:
  source: arch
  assets: [SP500, WTI]
  start: 2009-01-01
  end: 2018-12-31
models:
  ann: {}
  lstm-ann: {}
  garch-ann: {}
  garch-lstm-ann: {}
  garch-ann-wgan: {}
  garch-lstm-ann-wgan: {}
search: {trials: 6, epochs: 24}
final: {seeds: 3}
