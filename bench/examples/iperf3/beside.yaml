# One trial can hold a workload and programs. FTPS starts together with the iperf3 client.
name: FTPS beside an iperf3 transfer
programs:
  beside:
    roles:
      group: {workload: ftps}
      server:
        command: [iperf3, --server, --one-off]
        ready: {tcp: 5201}
      client:
        after: server
        command: iperf3 --client $LOSSYBENCH_ROLE_SERVER --time 3 --format m
        ends-trial: true
        figures:
          goodput: {regex: '([\d.]+) Mbits/sec .*receiver', unit: Mbit/s, better: higher}
nodes: 3
transport: [tcp, quic]
delay: 10ms
rate: 10mbit
set: {publish-rate: 100}
trials: 6
