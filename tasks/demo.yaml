name: demo
description: Four small tasks that show each kind of task. They are too small to rank models by.
model: hf:HuggingFaceTB/SmolLM2-135M-Instruct
tasks:
  - demo_facts
  - demo_arithmetic
  - demo_code
  - {task: demo_prose, weight: 0}  # Perplexity is on another scale.
average: macro
