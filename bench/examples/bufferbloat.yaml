# What does a large buffer do to everybody else, and does active queue management cure it?
# Two TCP flows fill a link of 10 Mbit/s, whose queue can hold 200 ms of data. A ping runs beside them.
name: Bufferbloat
workload: flows
nodes: 4
network: virtual
trials: 10
set: {flows: "1>3 2>4", duration: 30s}
graph:
  - {between: 1-2, and: left, delay: 1ms}
  - {between: left, and: right, delay: 18ms, rate: 10mbit, queue: 250kB, aqm: [fifo, codel, fq_codel]}
  - {between: right, and: 3-4, delay: 1ms}
