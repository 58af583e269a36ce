workload: stream
network: virtual
nodes: 3
delay: 10ms
rate: 10mbit
set: {bytes: 256KiB}
trials: 1
