name: language_modeling
version: 1
description: Bits per byte, which compares across tokenizers. LAMBADA's accuracy is on another scale.
tasks:
  - {task: wikitext2, score: bits_per_byte}
  - {task: ptb, score: bits_per_byte}
  - {task: lambada, weight: 0}
average: macro
