name: wmt21_ted_en_de
version: 1
kind: ratings
description: Professional translators' error scores for 13 systems, English to German.
licence: Apache-2.0
citation: Freitag et al. (2021), Results of the WMT21 Metrics Shared Task
dataset:
  reader: ted_mqm
  files:
    texts:
      path: wmt21_ted_mqm/mqm_ted_ende.tsv
      url: https://raw.githubusercontent.com/google/wmt-mqm-human-evaluation/7fadea281aff8db61cc72fc3d469a4dca78b82a6/ted/ende/mqm_ted_ende.tsv
      sha256: 3952dc904997dda31c03421243862cb8a093f9a712fd90dc97b9709b4bb387b3
    scores:
      path: wmt21_ted_mqm/mqm_ted_ende.avg_seg_scores.tsv
      url: https://raw.githubusercontent.com/google/wmt-mqm-human-evaluation/7fadea281aff8db61cc72fc3d469a4dca78b82a6/ted/ende/mqm_ted_ende.avg_seg_scores.tsv
      sha256: 4f46f24bb516f4fc0483de2790632eff39930977d9ebd778378a9a2561d3e125
input: "{{ segment }}"
system: "{{ system }}"
source: "{{ source }}"
references: "{{ ref }}"
output: "{{ target }}"
human:
  mqm: "{{ mqm }}"
coefficient: kendall
