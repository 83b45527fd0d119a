# The ICODEN paper's Table 1, at its full size. Cut it down with --replicates 3 --trials 8.
# Its last row is icoden-table1-synthetic.yaml. Rank with `leaderboard --metric mse`.
name: icoden-table1
datasets:
  - simulate: {scenario: [s1, s2, s3, s4], p: [20, 50, 300], n: 1000}
    split: {replicates: 100}
models:
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
  - {model: cox-i, params: {baseline: step}}
  - {model: alasso, params: {baseline: step}}
  - icoden-plus
