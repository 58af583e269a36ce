workload: [bully, ring, yoyo]
network: virtual
nodes: 5
delay: 5ms
loss: [0%, 5%]
trials: 2
