# How long is a cluster without a leader, and does it matter how the leader is lost?
name: Failover after a crash and after a partition
workload: [bully, ring, yoyo]
nodes: 7
transport: [tcp, quic]
delay: 5ms
set:
  heartbeat: 50ms
  suspect-after: 400ms
faults:
  - [elected+200ms crash leader]
  - [elected+200ms partition leader|rest]
trials: 10
metric: failover
