workload: [connect, echo]
network: virtual
nodes: 3
delay: 10ms
loss: [0%, 3%]
trials: 1
