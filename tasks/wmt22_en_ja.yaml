name: wmt22_en_ja
version: 1
kind: generate
description: The WMT22 general translation test set, English to Japanese, against reference A.
licence: None stated in the organisers' repository
citation: "Kocmi et al. (2022), Findings of the 2022 Conference on Machine Translation (WMT22)"
dataset:
  reader: aligned
  files:
    english:
      path: wmt22/generaltest2022.en-ja.src.en
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.en-ja.src.en
      sha256: daaa48521733fcc78ad7ad07edc4ac9c33eb8682fe55bd98096f01175834b872
    japanese:
      path: wmt22/generaltest2022.en-ja.ref.A.ja
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-ja.ref.A.ja
      sha256: e45368edf00d24d0bd800cda5b19f6e553b84fc997bcd00797836236b1e218a1
prompt: "English phrase: {{ english }}\nJapanese phrase:"
source: "{{ english }}"
references: "{{ japanese }}"
generation:
  max_tokens: 256
  stop: ["\n"]
chat:
  prompt: "Translate this from English into Japanese. Reply with the translation alone.\n\n{{ english }}"
metrics:
  - {name: bleu, tokenize: char}
  - chrf
