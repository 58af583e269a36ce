workload: [bully, ring]
network: sim
nodes: 4
delay: 5ms
faults: [elected+100ms crash leader]
trials: 1
