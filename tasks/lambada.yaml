name: lambada
version: 1
kind: likelihood
description: OpenAI's version of the LAMBADA test set, as lm-eval's lambada_openai. The last word is to be predicted.
licence: None is stated for this copy
citation: "Paperno et al. (2016), The LAMBADA dataset. arXiv:1606.06031"
dataset:
  path: lambada/lambada_test.jsonl
  url: https://raw.githubusercontent.com/cybertronai/bflm/620fff70127e0a7c741ee229ed2e33e25dd5185a/lambada_test.jsonl
  sha256: 4aa8d02cd17c719165fc8a7887fddd641f43fcafa4b1c806ca8abc31fabdb226
prompt: "{{ text.rpartition(' ')[0] }}"
text: " {{ text.rpartition(' ')[2] }}"
metrics: [accuracy, perplexity]
