workload: [connect, echo]
network: sim
nodes: 3
delay: 10ms
trials: 1
