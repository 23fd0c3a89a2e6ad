name: translation
version: 1
description: From English into four languages, by chrF, which needs no tokeniser.
tasks:
  - {task: wmt22_en_de, score: chrf}
  - {task: wmt22_en_zh, score: chrf}
  - {task: wmt22_en_ja, score: chrf}
  - {task: ntrex_en_ko, score: chrf}
average: macro
