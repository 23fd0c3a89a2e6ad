name: cruxeval_input
version: 1
kind: generate
description: CRUXEval-I, which asks for an input that gives a function's output, with our own prompts.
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
  # An input for which f returns 3:
  assert f(['a', 'cat']) == 3

  def f(text, count):
      return text * count
  # An input for which f returns 'hoho':
  assert f('ho', 2) == 'hoho'

  {{ code }}
  # An input for which f returns {{ row.output }}:
  assert
generation:
  max_tokens: 128
  stop: ["\n"]
chat:
  prompt: |-
    Find arguments that make this assertion pass.

    ```python
    {{ code }}

    assert f(??) == {{ row.output }}
    ```

    End your reply with the whole assertion, with your arguments in place of `??`, in a code block.
  generation: {max_tokens: 1024}
extract: asserted_call
# As in the makers' grader, an answer that does not call `f` is wrong.
program: |
  {{ code }}

  def answer():
      assert {{ "f(" in output }}, "the answer does not call f"
      return (
  {{ output }}
      )
tests: "assert answer() == {{ row.output }}"
entry_point: answer
metrics:
  - {name: pass_at_k, timeout: 3}
