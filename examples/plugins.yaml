# A plug-in model beside a built-in one, both chosen by a plug-in metric.
name: plugins
plugins: [dense_gan.py, interval_score.py]
data: {source: ecb, assets: [EUR], start: 2020-01-01, end: 2024-12-31}
models:
  dense-gan: {}
  bilstm: {}
search: {objective: interval, trials: 3, epochs: 12}
final: {seeds: 1}
