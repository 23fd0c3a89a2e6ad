name: capitals
kind: generate
dataset: capitals.csv
group: "{{ region }}"
prompt: "Capital of {{ country }}:"
references: "{{ capital }}"
metrics: [exact_match, chrf]
