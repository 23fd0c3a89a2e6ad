name: qags_cnndm
version: 1
kind: ratings
description: Crowd judgements of whether CNN/DailyMail summaries keep to their articles.
licence: MIT for this copy's repository
citation: Wang et al. (2020), QAGS
dataset:
  path: qags/qags_cnndm.json
  url: https://raw.githubusercontent.com/maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/data/fact/qags_cnndm.json
  sha256: de8d216db28b0ce89edf761bf639d1917adca6704c29d807a1e99a0aaaa4b2c5
source: "{{ source }}"
output: "{{ system_output }}"
human:
  consistency: "{{ scores.consistency }}"
