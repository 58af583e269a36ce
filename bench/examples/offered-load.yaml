# How does latency rise with the offered load, and where does a group saturate?
# A link of 20 Mbit/s holds about 2,200 of these messages a second.
name: FTPS latency against offered load
workload: ftps
nodes: 5
transport: [tls, quic]
delay: 5ms
rate: 20mbit
set:
  qos: [sv, sv+ot]
  size: 1KiB
  publish-rate: [250, 1000, 1500, 2000, 3000]
  duration: 1s
trials: 6
