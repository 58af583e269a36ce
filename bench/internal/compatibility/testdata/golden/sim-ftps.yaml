workload: ftps
network: sim
nodes: 3
delay: 5ms
set: {qos: [sv, sv+ot], publish-rate: 100, duration: 1s}
faults: [elected+300ms pause publisher for 200ms]
trials: 1
