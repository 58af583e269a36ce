workload: [bully, ring]
network: virtual
nodes: 4
delay: 5ms
loss: [0%, 2%]
faults: [elected+100ms crash leader]
trials: 1
