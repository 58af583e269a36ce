# Which transport elects faster, and on which network?
name: TCP, TLS and QUIC on three networks
workload: [bully, ring, yoyo]
nodes: 15
transport: [tcp, tls, quic]
networks:
  metro: {delay: 2ms}
  wan: {delay: 20ms, jitter: 1ms, loss: 0.5%}
  mobile: {delay: 30ms, jitter: 5ms, jitter-shape: pareto, loss: 2%, burst: 2, rate: 20Mbit/s}
trials: 10
