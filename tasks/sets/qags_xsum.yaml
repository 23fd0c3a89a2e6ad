name: qags_xsum
version: 1
kind: ratings
description: Crowd judgements of whether XSum summaries keep to their articles.
licence: MIT for this copy's repository
citation: Wang et al. (2020), QAGS
dataset:
  path: qags/qags_xsum.json
  url: https://raw.githubusercontent.com/maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/data/fact/qags_xsum.json
  sha256: 1403b4d1abed008d0303f883d35d71c88597c49d5a6e4ef2e1d2d22a283b49df
source: "{{ source }}"
output: "{{ system_output }}"
human:
  consistency: "{{ scores.consistency }}"
