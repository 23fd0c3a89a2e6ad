name: wmt22_references
version: 1
kind: generate
description: The two German references of WMT22's English-German test set, which are paraphrases of each other.
licence: None stated in the organisers' repository
citation: "Kocmi et al. (2022), Findings of the 2022 Conference on Machine Translation (WMT22)"
dataset:
  reader: aligned
  files:
    first:
      path: wmt22/generaltest2022.en-de.ref.A.de
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-de.ref.A.de
      sha256: bbe97089c8da4eef4c927eb8ba1530775202717b11bb453705f4940a68c6ea3b
    second:
      path: wmt22/generaltest2022.en-de.ref.B.de
      url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-de.ref.B.de
      sha256: 28810d584d9958da411f092ef916aafbce9aeb4de9757938f7c8646e7ba73e8a
prompt: "{{ first }}"
references: "{{ [first, second] }}"
