name: fault
workload: bully
nodes: 4
network: sim
delay: 5ms
faults: [300ms crash leader]
trials: 6
