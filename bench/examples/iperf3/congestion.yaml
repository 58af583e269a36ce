# How much does loss slow one TCP flow, under each congestion control?
programs:
  iperf3:
    params: {seconds: 10}
    roles:
      server: {command: [iperf3, --server], ready: {tcp: 5201}}
      client:
        after: server
        command: iperf3 --client $LOSSYBENCH_ROLE_SERVER --time $LOSSYBENCH_SET_SECONDS --omit 1 --format m
        ends-trial: true
        figures:
          goodput: {regex: '([\d.]+) Mbits/sec.*receiver', unit: Mbit/s, better: higher}
set: {tcp-congestion: [reno, cubic, bbr]}
delay: 10ms
loss: [0.1%, 1%, 3%]
rate: 100mbit
trials: 6
