name: openmeva_roc
version: 1
kind: ratings
description: Five-sentence stories by five models for 200 prompts, with five crowd ratings each.
licence: None is stated for this copy
citation: Guan et al. (2021), OpenMEVA
dataset:
  reader: openmeva
  path: openmeva/mans_roc.json
  url: https://raw.githubusercontent.com/lidamsoukaina/NLG_Evaluation_Metrics/71c43ecd8eb99af06bf30fb694cf8bb273e3cda6/RocStory.json
  sha256: 553ae339f062a3a017fecca45c8711edc73e21f205a19b7406eff00fb30f1652
system: "{{ system }}"
source: "{{ prompt }}"
references: "{{ reference }}"
output: "{{ text }}"
human: "{{ score }}"
coefficient: pearson
