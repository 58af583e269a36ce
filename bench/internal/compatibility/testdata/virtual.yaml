name: virtual
workload: [echo, stream]
nodes: 3
network: virtual
delay: 5ms
loss: 1%
set: {rounds: 10, bytes: 64KiB}
trials: 2
