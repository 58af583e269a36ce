name: outage
workload: ftps
nodes: 3
network: sim
delay: 5ms
set: {publish-rate: 20, duration: 1s}
faults: [elected+200ms pause publisher for 300ms]
trials: 2
