workload: [bully, ring, yoyo]
network: sim
nodes: 5
delay: 5ms
trials: 2
