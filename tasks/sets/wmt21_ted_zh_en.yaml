name: wmt21_ted_zh_en
version: 1
kind: ratings
description: >-
  Professional translators' error scores for 13 systems, Chinese to English. The first reference is rated below every
  system, so the second is used.
licence: Apache-2.0
citation: Freitag et al. (2021), Results of the WMT21 Metrics Shared Task
dataset:
  reader: ted_mqm
  files:
    texts:
      path: wmt21_ted_mqm/mqm_ted_zhen.tsv
      url: https://raw.githubusercontent.com/google/wmt-mqm-human-evaluation/7fadea281aff8db61cc72fc3d469a4dca78b82a6/ted/zhen/mqm_ted_zhen.tsv
      sha256: d91fc0dd21c1949f1e7570671d01ceb1798ebd8d7ea8998844b1a35983de4ed3
    scores:
      path: wmt21_ted_mqm/mqm_ted_zhen.avg_seg_scores.tsv
      url: https://raw.githubusercontent.com/google/wmt-mqm-human-evaluation/7fadea281aff8db61cc72fc3d469a4dca78b82a6/ted/zhen/mqm_ted_zhen.avg_seg_scores.tsv
      sha256: fe7c8bcfe5e864194c8ce43e7945ca867a7c2da7e185ae067283279078d0e65c
input: "{{ segment }}"
system: "{{ system }}"
source: "{{ source }}"
references: "{{ refB }}"
output: "{{ target }}"
human:
  mqm: "{{ mqm }}"
coefficient: kendall
