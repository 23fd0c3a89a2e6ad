name: wmt19_kk_en
version: 1
kind: preferences
description: Pairs of translations whose direct assessments differ by 25 points or more.
licence: Apache-2.0 for this copy's repository
citation: Ma et al. (2019), Results of the WMT19 Metrics Shared Task
dataset:
  reader: pickled_rows
  path: wmt19_darr/kk-en.pkl
  url: https://raw.githubusercontent.com/neulab/BARTScore/248f511cb34ae3753fc81f7d7a945de5bfe33458/WMT/kk-en/data.pkl
  sha256: cac631542aa21a1a712d724e5b0cd95198544d03abb22cf007b5a5acc53181e7
source: "{{ src }}"
references: "{{ ref }}"
output: ["{{ better.sys }}", "{{ worse.sys }}"]
human: "0"
