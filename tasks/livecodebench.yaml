name: livecodebench
version: 1
kind: generate
description: LiveCodeBench's code generation, release 6 of its lite set, with our own prompt. The download is untested.
licence: CC (as its makers state it); the problems belong to AtCoder, Codeforces and LeetCode
citation: "Jain et al. (2024), LiveCodeBench. arXiv:2403.07974"
dataset:
  hub: livecodebench/code_generation_lite
  revision: 0fe84c3912ea0c4d4a78037083943e8f0c4dd505
  files: [test.jsonl, test2.jsonl, test3.jsonl, test4.jsonl, test5.jsonl, test6.jsonl]
  reader: livecodebench
id: "{{ question_id }}"
group: "{{ difficulty }}"
prompt: |
  Problem:
  {{ question_content }}

  {% if function %}A Python solution, which completes this class:
  {{ starter_code }}{% else %}A Python solution, which reads standard input and prints the answer:{% endif %}
  ```python
generation:
  max_tokens: 2048
  stop: ["```"]
chat:
  prompt: |-
    Solve this problem in Python, and end your reply with the whole solution in one code block.

    {{ question_content }}

    {% if function %}Complete this class:

    ```python
    {{ starter_code }}
    ```{% else %}The program reads standard input and prints the answer.{% endif %}
  generation: {max_tokens: 2048}
extract: code
# The makers' grader gives every program these names and limits. `builtins` comes late, to restore `pow` and `open`.
program: |
  {% for module in "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys json builtins typing".split() %}from {{ module }} import *; {% endfor %}
  import string, re, datetime, collections, heapq, bisect, copy, math, random, statistics, itertools, functools, operator, io, sys, json
  sys.setrecursionlimit(50000); sys.set_int_max_str_digits(50000)
  {{ output }}
io_tests: "{{ tests }}"
entry_point: "{{ function }}"
metrics:
  - {name: pass_at_k, timeout: 6}
