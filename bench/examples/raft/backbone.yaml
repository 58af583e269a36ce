# A Raft store of five nodes on a backbone, whose clients are in Amsterdam. The edge to Frankfurt
# fails, and traffic must go round by Madrid. How long is the store out, and how slow is it then?
name: Raft on a backbone
workload: raft-kv
nodes: 5
network: virtual
graph: backbone.dot
reroute: [50ms, 500ms, 3s]
faults: [ready+2s cut amsterdam-frankfurt]
set:
  op-rate: 200
  duration: 8s
trials: 6
