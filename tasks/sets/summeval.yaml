name: summeval
version: 1
kind: ratings
description: >-
  Experts' mean ratings of 16 systems' summaries of 100 CNN/DailyMail articles, with 11 references each.
licence: MIT
citation: Fabbri et al. (2021), SummEval
dataset:
  reader: rated_summaries
  path: summeval/summeval.pkl
  url: https://raw.githubusercontent.com/neulab/BARTScore/248f511cb34ae3753fc81f7d7a945de5bfe33458/SUM/SummEval/data.pkl
  sha256: 008f1639a3352f0248cac88b74ff431c27287a027a888902ef425a26005f0acf
input: "{{ article }}"
system: "{{ system }}"
source: "{{ source }}"
references: "{{ references }}"
output: "{{ summary }}"
human:
  coherence: "{{ coherence }}"
  consistency: "{{ consistency }}"
  fluency: "{{ fluency }}"
  relevance: "{{ relevance }}"
level: input
