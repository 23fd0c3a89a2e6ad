name: ntrex_en_ko
version: 1
kind: generate
description: English news with a human Korean translation, from NTREX-128.
licence: CC-BY-SA-4.0
citation: "Federmann et al. (2022), NTREX-128: News Test References for MT Evaluation of 128 Languages"
dataset:
  reader: aligned
  files:
    english:
      path: ntrex_ko/newstest2019-src.eng.txt
      url: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-src.eng.txt
      sha256: 389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc
    korean:
      path: ntrex_ko/newstest2019-ref.kor.txt
      url: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-ref.kor.txt
      sha256: 2b50fa9a121b595ac7d3b9e98d901e72bafe68dcd945109ceb1fbbe782193638
prompt: "English phrase: {{ english }}\nKorean phrase:"
source: "{{ english }}"
references: "{{ korean }}"
generation:
  max_tokens: 256
  stop: ["\n"]
chat:
  prompt: "Translate this from English into Korean. Reply with the translation alone.\n\n{{ english }}"
metrics:
  - chrf
  - {name: bleu, tokenize: char}
