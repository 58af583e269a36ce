# How well do TCP and QUIC follow a capacity that keeps changing, as on a cellular link?
# The trace is synthetic. Its rate swings between 1.2 and 10.8 Mbit/s every 2 s, around a mean of 6. This made it:
#   awk 'BEGIN {for (ms = 1; ms <= 2000; ms++) for (due += 0.5 + 0.4 * sin(ms * 3.14159265 / 1000); due >= 0.999; due--) print ms}'
name: Bulk transfer over a cellular link
workload: stream
nodes: 2
network: virtual
transport: [tls, quic]
delay: 20ms
rate-trace: cellular.trace
queue: [16KiB, 128KiB]
set:
  bytes: 8MiB
trials: 6
metric: throughput
