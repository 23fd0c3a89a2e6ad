name: wmt22_en_de
version: 1
kind: generate
description: The WMT22 general translation test set, English to German, against reference A.
licence: None stated in the organisers' repository
citation: "Kocmi et al. (2022), Findings of the 2022 Conference on Machine Translation (WMT22)"
dataset:
  reader: aligned
  files:
    english:
      path: wmt22/generaltest2022.en-de.src.en
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.en-de.src.en
      sha256: 4774249b2156cb638009292a6a5280cad7512d78133dd67f249f93701818fa15
    german:
      path: wmt22/generaltest2022.en-de.ref.A.de
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-de.ref.A.de
      sha256: bbe97089c8da4eef4c927eb8ba1530775202717b11bb453705f4940a68c6ea3b
prompt: "English phrase: {{ english }}\nGerman phrase:"
source: "{{ english }}"
references: "{{ german }}"
generation:
  max_tokens: 256
  stop: ["\n"]
chat:
  prompt: "Translate this from English into German. Reply with the translation alone.\n\n{{ english }}"
metrics: [bleu, chrf]
