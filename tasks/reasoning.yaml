name: reasoning
version: 1
description: A reasoning model's card, with the sampling and the room to think that DeepSeek-R1 and Qwen3 recommend.
set:
  generation: {max_tokens: 32768, temperature: 0.6, top_p: 0.95}
# The small sets get several draws, since one draw's score varies by several points from seed to seed.
tasks:
  - {task: aime24, set: {generation.samples: 16}}
  - {task: aime25, set: {generation.samples: 16}}
  - math500
  - {task: gpqa_diamond, set: {generation.samples: 4}}
  - mmlu_pro
  - ifeval
average: macro
