name: code
version: 2
description: Python problems, graded by their tests.
tasks: [humaneval, humaneval_plus, mbpp, mbpp_plus]
average: macro
