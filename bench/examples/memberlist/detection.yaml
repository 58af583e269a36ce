# How long does memberlist take to remove a crashed node, and how often does it suspect a healthy one?
workload: memberlist
network: virtual
nodes: [10, 50]
delay: 5ms
loss: [0%, 10%, 30%]
faults: [elected+60s crash random]
trials: 6
