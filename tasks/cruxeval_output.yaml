name: cruxeval_output
version: 1
kind: generate
description: CRUXEval-O, which asks what a function returns, with our own prompts.
licence: MIT
citation: "Gu et al. (2024), CRUXEval. arXiv:2401.03065"
dataset:
  path: cruxeval/cruxeval.jsonl
  url: https://raw.githubusercontent.com/facebookresearch/cruxeval/190faf16d175b5847b0af05d937872b1fb395942/data/cruxeval.jsonl
  sha256: 8368b81047dc5014e4caf5a2f97604eff7644e0ecd7415e3ceeb184bbc2e0c96
id: "{{ id }}"
prompt: |-
  def f(words):
      return len(words[-1])
  assert f(['a', 'cat']) == 3

  def f(text, count):
      return text * count
  assert f('ho', 2) == 'hoho'

  {{ code }}
  assert f({{ input }}) ==
generation:
  max_tokens: 128
  stop: ["\n"]
chat:
  prompt: |-
    What does this call return?

    ```python
    {{ code }}

    assert f({{ input }}) == ??
    ```

    End your reply with the whole assertion, with a literal value in place of `??`, in a code block.
  generation: {max_tokens: 1024}
extract: asserted_value
# The program lacks `f`, so an answer cannot call it. An empty answer must not pass for an empty tuple.
program: |
  def answer():
      return (
  {{ output or "NotImplemented" }}
      )
tests: "assert answer() == {{ row.output }}"
entry_point: answer
metrics:
  - {name: pass_at_k, timeout: 3}
