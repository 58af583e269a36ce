name: matrix
workload: ring
nodes: [3, 6]
network: sim
matrix: sites.csv
trials: 6
