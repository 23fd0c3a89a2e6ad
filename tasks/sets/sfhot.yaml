name: sfhot
version: 1
kind: ratings
description: Ratings of hotel utterances generated from dialogue acts.
licence: MIT for this copy's repository
citation: Wen et al. (2015), as copied by Zhong et al. (2022) for UniEval
dataset:
  path: sfres_sfhot/sfhot.json
  url: https://raw.githubusercontent.com/maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/data/data2text/sfhot.json
  sha256: 40f771b4bf47e3dced9c669ea4848a76b950086eba3586205affa0acd67630a8
source: "{{ source }}"
references: "{{ reference }}"
output: "{{ system_output }}"
human:
  informativeness: "{{ scores.informativeness }}"
  naturalness: "{{ scores.naturalness }}"
  overall: "{{ scores.overall }}"
