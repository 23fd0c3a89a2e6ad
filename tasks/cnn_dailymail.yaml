name: cnn_dailymail
version: 2
kind: generate
description: The 100 CNN/DailyMail articles of SummEval, from BARTScore's copy, with lm-eval's prompt.
licence: MIT (SummEval); Apache-2.0 for this copy's repository
citation: "Fabbri et al. (2021), SummEval. arXiv:2007.12626; Hermann et al. (2015), arXiv:1506.03340"
dataset:
  path: summeval/summeval.pkl
  url: https://raw.githubusercontent.com/neulab/BARTScore/248f511cb34ae3753fc81f7d7a945de5bfe33458/SUM/SummEval/data.pkl
  sha256: 008f1639a3352f0248cac88b74ff431c27287a027a888902ef425a26005f0acf
  reader: summeval
id: "{{ id }}"
prompt: "Summarize the following article:\n\n{{ src }}\n\nSummary:"
source: "{{ src }}"
references: "{{ ref_summ }}"
generation:
  max_tokens: 128
  stop: ["\n\n"]
metrics:
  - {name: rouge, variants: [1, 2, L], stem: true, convention: google}
score: rougeL
