name: wmt22_en_zh
version: 1
kind: generate
description: The WMT22 general translation test set, English to Chinese, against reference A.
licence: None stated in the organisers' repository
citation: "Kocmi et al. (2022), Findings of the 2022 Conference on Machine Translation (WMT22)"
dataset:
  reader: aligned
  files:
    english:
      path: wmt22/generaltest2022.en-zh.src.en
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.en-zh.src.en
      sha256: daaa48521733fcc78ad7ad07edc4ac9c33eb8682fe55bd98096f01175834b872
    chinese:
      path: wmt22/generaltest2022.en-zh.ref.A.zh
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-zh.ref.A.zh
      sha256: 34c6ad879b2f0c42d696baea3348a1e83f00229f4591f9832dc8629fe87835f9
prompt: "English phrase: {{ english }}\nChinese phrase:"
source: "{{ english }}"
references: "{{ chinese }}"
generation:
  max_tokens: 256
  stop: ["\n"]
chat:
  prompt: "Translate this from English into Chinese. Reply with the translation alone.\n\n{{ english }}"
metrics:
  - {name: bleu, tokenize: zh}
  - chrf
