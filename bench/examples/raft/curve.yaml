# Latency against throughput for a Raft store of three nodes. The 4 Mbit/s links from the leader
# to its followers carry every operation, and so set the point of saturation.
name: Raft under load
workload: raft-kv
nodes: 3
network: virtual
transport: [tcp, quic]
delay: 5ms
rate: 4mbit
set:
  op-rate: [100, 200, 300, 400, 500, 600, 800]
  value-size: 1KiB
  duration: 2s
trials: 6
