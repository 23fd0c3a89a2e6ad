name: openmeva_wp
version: 1
kind: ratings
description: Long stories by five models for 200 prompts, with five crowd ratings each.
licence: None is stated for this copy
citation: Guan et al. (2021), OpenMEVA
dataset:
  reader: openmeva
  path: openmeva/mans_wp.json
  url: https://raw.githubusercontent.com/flyingdoubleG/MARP/e1b3f5704b385bd06cab190c54578758c682b331/meva/mans_wp.json
  sha256: f42e5ef6c6e95fd642502f86635401f10c16ea08f553741b44c44ac9b94ae22b
system: "{{ system }}"
source: "{{ prompt }}"
references: "{{ reference }}"
output: "{{ text }}"
human: "{{ score }}"
coefficient: pearson
