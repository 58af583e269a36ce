# Does QUIC still win under loss when TCP's minimum retransmission timeout is lowered?
# Ring sends one message at a time, so only a timer can repair a loss.
#
#   lossybench run bench/examples/rto-floor.yaml --out results/rto-floor
#   lossybench compare results/rto-floor --by transport
name: QUIC against TCP with a lower RTO floor
workload: ring
nodes: 15
transport: [tls, quic]
network: kernel # only Linux's own TCP lets a socket lower the floor
delay: 5ms
loss: [0%, 2%, 5%]
set:
  tcp-rto-min: [200ms, 10ms]
trials: 30
