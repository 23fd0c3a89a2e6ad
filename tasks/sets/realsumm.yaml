name: realsumm
version: 1
kind: ratings
description: How much of the reference's content 24 systems' summaries of 100 CNN/DailyMail articles hold.
licence: Apache-2.0 for this copy's repository
citation: Bhandari et al. (2020), Re-evaluating Evaluation in Text Summarization
dataset:
  reader: rated_summaries
  path: realsumm/realsumm.pkl
  url: https://raw.githubusercontent.com/neulab/BARTScore/248f511cb34ae3753fc81f7d7a945de5bfe33458/SUM/REALSumm/data.pkl
  sha256: 1f9c97d27e8fe3ade81f76ea33dc6d3b5b333a602b1c568130306039bd701942
input: "{{ article }}"
system: "{{ system }}"
source: "{{ source }}"
references: "{{ references }}"
output: "{{ summary }}"
human:
  coverage: "{{ litepyramid_recall }}"
level: input
