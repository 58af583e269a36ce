# Across the world's regions, what does one badly connected node cost an election?
name: Elections across regions, with one bad uplink
workload: [bully, ring]
nodes: 9
transport: [tls, quic]
matrix: azure
networks:
  healthy: {loss: 0%}
  bad-uplink:
    links:
      - {from: 3, loss: 10%, rate: 1mbit}
trials: 10
