name: bfcl
version: 1
kind: generate
description: Nine single-turn categories of BFCL's fourth version, with the functions offered as native tools.
licence: Apache-2.0
citation: "Patil et al. (2025), The Berkeley Function Calling Leaderboard (BFCL). ICML"
id: "{{ id }}"
group: "{{ category }}"
messages: "{{ messages }}"
tools: "{{ tools }}"
references: "{{ expected }}"
generation:
  max_tokens: 1024
metrics: [tool_calls]
dataset:
  reader: bfcl
  each:
    path: "bfcl/v4/{name}.jsonl"
  files:
    simple_python:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_simple_python.json
      sha256: 82dd63ba502eb2520c6b5d1d9a5c4b590e03ff261565175561f6228a367d1991
    simple_python_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_simple_python.json
      sha256: 90cd5bc653690ee8e459b5b3f3fc9458606f7f3fcbf795bb51b7dc581f8c86dc
    multiple:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_multiple.json
      sha256: aef168155ebd74b7ac2401198b201343bc7d16d7a3d7e0d4e6d8ee82c6969b2a
    multiple_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_multiple.json
      sha256: 244e00ce9395df948bcafc7bee64e8f9c87ef70887587d83cae45b13699f3047
    parallel:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_parallel.json
      sha256: 19f51a82eff42e5d62541aa500115a056eb78f437c2ba1f10415fd7c8e5dda84
    parallel_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_parallel.json
      sha256: 8a6aa19c1adddc6a5a2f7e40f9dbf30cc7e95815e7b830c90589ab318229e0f0
    parallel_multiple:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_parallel_multiple.json
      sha256: 8863ea8433239f55c5f016154cf0830853c89f693c6ea270396a2fa121960579
    parallel_multiple_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_parallel_multiple.json
      sha256: 5ebf24f458c1f16300c05505d83d6f0a1b68b79be273a033febd0d4f840507e3
    irrelevance:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_irrelevance.json
      sha256: 2b6ed4c2e992cdcf5f1678a701851f944bef7550ee026ed1ddb89efed5be01a6
    live_simple:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_live_simple.json
      sha256: 1af2ac87dca47556db7b7e37e51e28b459a38b594e3c7b3c792b4903598ca0c4
    live_simple_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_live_simple.json
      sha256: fec9cfa9744a936f9126981e85a2023da1e63e273eafebc81923a1162fad70ce
    live_parallel:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_live_parallel.json
      sha256: 6c26e9fdc3350cf596e6d1ea9c179cbff834761bccf562f4141ed29a839ca421
    live_parallel_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_live_parallel.json
      sha256: 8a9f189ff0e832ebbbbdade1fd95a7dbcc67406e9177df3f0aad76f59ab00350
    live_parallel_multiple:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_live_parallel_multiple.json
      sha256: 21d4b9319c1faac431e22757b367ea28917fe467364c3a4b17f16ec06d4f6e79
    live_parallel_multiple_possible_answer:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/possible_answer/BFCL_v4_live_parallel_multiple.json
      sha256: f5b5f360556c5feb51db46fb9f56ee4b304f4b45b161599bbb14161c98a2873f
    live_relevance:
      url: https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/berkeley-function-call-leaderboard/bfcl_eval/data/BFCL_v4_live_relevance.json
      sha256: e03f9e241657a137cba48a89ee12f47bf3fcb7e4f6274263e9c699a0c974203a
