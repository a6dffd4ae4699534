# The `fx` search on Yahoo Finance closes, the data that FINGAN-BiLSTM was published on. Needs the internet.
name: fx-yahoo
data:
  source: yahoo
  assets:
    [EURUSD=X, JPYUSD=X, GBPUSD=X, AUDUSD=X, CADUSD=X, CHFUSD=X,
     BRLUSD=X, KRWUSD=X, MXNUSD=X, SGDUSD=X, ZARUSD=X, CNYUSD=X]
  start: 2020-01-01
  end: 2024-12-30
models:
  lstm: {}
  bilstm: {}
  fingan-lstm: {}
  fingan-bilstm: {}
  garch-fingan: {}
search: {trials: 8, epochs: 48}
final: {seeds: 3}
