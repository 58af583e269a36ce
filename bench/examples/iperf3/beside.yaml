# One trial can hold a workload and programs. FTPS starts once iperf3 is sending.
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
        command: iperf3 --client $LOSSYBENCH_ROLE_SERVER --time 3 --format m --forceflush
        ready: {log: connected to}
        ends-trial: true
        figures:
          goodput: {regex: '([\d.]+) Mbits/sec .*receiver', unit: Mbit/s, better: higher}
nodes: 3
transport: [tcp, quic]
delay: 10ms
rate: 10mbit
set: {publish-rate: 100}
trials: 6
