# How much throughput does loss cost, and how much of that is the congestion control's choice?
name: Bulk transfer under loss
workload: stream
nodes: 2
transport: [tls, quic]
delay: 10ms
rate: 100mbit
loss: [0%, 0.1%, 1%]
set:
  bytes: 4MiB
  tcp-congestion: [reno, cubic]
trials: 6
metric: throughput
