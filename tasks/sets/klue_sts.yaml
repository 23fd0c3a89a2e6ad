name: klue_sts
version: 1
kind: ratings
description: >-
  The 519 development pairs of KLUE STS. The first sentence is the output, and the second its reference.
licence: CC-BY-SA-4.0
citation: Park et al. (2021), KLUE
dataset:
  path: klue/klue-sts-v1.1_dev.json
  url: https://raw.githubusercontent.com/KLUE-benchmark/KLUE/3efd98708a40ff49251fddde35453f8fbb11f536/klue_benchmark/klue-sts-v1.1/klue-sts-v1.1_dev.json
  sha256: b6a0ae0c370e21687f7eef0fdea872a328bb2ecbdb020c546cb870d28606bf80
references: "{{ sentence2 }}"
output: "{{ sentence1 }}"
human:
  similarity: "{{ labels['real-label'] }}"
