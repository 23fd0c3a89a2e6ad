name: code
version: 1
description: Python problems, graded by their tests.
tasks: [humaneval, humaneval_plus, mbpp, mbpp_plus]
average: macro
