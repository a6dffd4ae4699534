# Three currencies and a small budget: a first look, in about a minute.
name: demo
data:
  source: ecb
  assets: [EUR, JPY, GBP]
  start: 2020-01-01
  end: 2024-12-31
models:
  bilstm: {}
  fingan-bilstm: {}
  garch-fingan: {}
search: {trials: 4, epochs: 30}
final: {seeds: 2}
