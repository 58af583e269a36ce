# Do TCP and QUIC share a bottleneck fairly? QUIC joins after five seconds, and meets Reno or CUBIC.
# The queue holds the data of one round trip.
name: TCP against QUIC
workload: flows
nodes: 4
network: virtual
trials: 10
set: {flows: "1>3:tcp 2>4:quic@5s", duration: 60s, tcp-congestion: [reno, cubic]}
graph:
  - {between: 1-2, and: left, delay: 1ms}
  - {between: left, and: right, delay: 18ms, rate: 10mbit, queue: 50kB, aqm: [fifo, fq_codel]}
  - {between: right, and: 3-4, delay: 1ms}
