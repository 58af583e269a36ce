name: ftps
workload: ftps
nodes: 2
network: userspace
delay: 1ms
set: {qos: [sv, sv+ot], duration: 200ms}
trials: 2
