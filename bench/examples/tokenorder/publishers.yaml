# Which total order is faster as publishers grow: a sequencer or a token?
# With a sequencer, most deliveries take two hops. A token takes one while it can rest with a single
# publisher, and more with each publisher that it must visit.
name: Sequencer against token
workload: ftps
nodes: 12
network: sim
delay: 5ms
set:
  qos: [sv+ot, token.xml]
  publishers: [1, 2, 4, 8]
  publish-rate: 500
  duration: 1s
trials: 3
