name: core
version: 2
description: Zero-shot tasks that are scored by likelihood, and that tell even small models apart.
tasks: [arc_easy, arc_challenge, piqa, winogrande, lambada]
average: macro
