"""The public checks, which test a student's answers. Hidden tests call them with other inputs.

A check takes the student's function, and usually a seed. It prints a tick, or raises CheckFailed to
say what is wrong. No check computes an answer the way a student would. Each compares with a
numerical gradient, a library's result, a recorded case or an invariant.

The shared harness:

- `core`: properties, mistakes, and `run`, which tests the properties and reports
- `arrays`: comparing numbers, and numerical gradients
- `cases`: trying an answer on many cases, with `assert_matches`
- `harness`: `run_with_rules`, which adds the rules for every coded exercise to `run`
- `blame`: finding the answer at fault when a run that uses several fails

The modules that each notebook imports, with their helpers in brackets:

- notebook 1: `word2vec`
- notebook 2: `optimising`
- notebook 3: `transitions` (`batches`, `recorded`)
- notebook 4: `parser` (`network`, `layers`, `training`)
- notebook 5: `errors`
- notebook 5b: `words`
- notebook 6: `metrics` (`random_trees`), `probes` and `control`
- notebook 7: `further` (`backward`, `loops`, `beams`)
"""
