# How do the time and the messages of an election grow with the cluster?
name: Elections from 5 to 60 nodes
workload: [bully, ring, yoyo]
nodes: 5..60:5
transport: tcp
delay: 25ms
trials: 6
