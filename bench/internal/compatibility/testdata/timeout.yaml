name: timeout
workload: ring
nodes: [3, 12]
network: sim
delay: 10ms
timeout: 150ms
trials: 6
