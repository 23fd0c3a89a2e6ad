name: sfres
version: 1
kind: ratings
description: Ratings of restaurant utterances generated from dialogue acts.
licence: MIT for this copy's repository
citation: Wen et al. (2015), as copied by Zhong et al. (2022) for UniEval
dataset:
  path: sfres_sfhot/sfres.json
  url: https://raw.githubusercontent.com/maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/data/data2text/sfres.json
  sha256: 8e024cab8e202d572c554a1f44ee765d74690da008d47dca37e61ee5b5ce093f
source: "{{ source }}"
references: "{{ reference }}"
output: "{{ system_output }}"
human:
  informativeness: "{{ scores.informativeness }}"
  naturalness: "{{ scores.naturalness }}"
  overall: "{{ scores.overall }}"
