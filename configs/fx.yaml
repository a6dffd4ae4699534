# Twelve currencies, 2020-2024, every model of returns.
name: fx
data:
  source: ecb
  assets: [EUR, JPY, GBP, AUD, CAD, CHF, BRL, KRW, MXN, SGD, ZAR, CNY]
  start: 2020-01-01
  end: 2024-12-31
models:
  lstm: {}
  bilstm: {}
  fingan-lstm: {}
  fingan-bilstm: {}
  garch-fingan: {}
search: {trials: 8, epochs: 48}
final: {seeds: 3}
