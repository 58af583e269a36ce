name: election
workload: [bully, ring, yoyo]
nodes: 3
transport: [tcp, quic]
network: userspace
delay: 1ms
trials: 2
