name: spider
version: 1
kind: generate
description: >-
  The 1,034 development questions of Spider 1.0. Download the makers' archive from https://yale-lily.github.io/spider,
  and put its folder under HARNESS_DATA as `spider`, or pass --set dataset=FOLDER/dev.json.
licence: CC-BY-SA-4.0
citation: "Yu et al. (2018), Spider. arXiv:1809.08887"
dataset: spider/dev.json
database: "database/{{ db_id }}/{{ db_id }}.sqlite"
prompt: "{{ schema }}\n\n-- Question: {{ question }}\n-- The SQLite query that answers it:\n"
generation:
  max_tokens: 256
  stop: [";", "\n\n"]
chat:
  prompt: |-
    An SQLite database has these tables:

    ```sql
    {{ schema }}
    ```

    Write one query that answers this question, in a code block: {{ question }}
  generation: {max_tokens: 1024}
language: sql
extract: code
references: "{{ query }}"
metrics:
  - {name: sql_execution, keep_distinct: false}
