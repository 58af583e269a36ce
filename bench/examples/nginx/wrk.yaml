# What does loss do to the median and to the tail of a web server's answers?
name: nginx with wrk
programs:
  nginx:
    params: {page-bytes: 1000, connections: 20, seconds: 5}
    roles:
      server:
        command: |
          umask 022 # Under root, the workers run as nobody.
          head -c $LOSSYBENCH_SET_PAGE_BYTES /dev/zero >"$LOSSYBENCH_DIR/index.html"
          exec nginx -p "$LOSSYBENCH_DIR" -c "$PWD/nginx.conf" -e stderr
        ready: {http: ":80/"}
      client:
        after: server
        command: wrk -t 1 -c $LOSSYBENCH_SET_CONNECTIONS -d $LOSSYBENCH_SET_SECONDS --timeout 30 --latency http://$LOSSYBENCH_ROLE_SERVER/
        ends-trial: true
        figures:
          typical: {regex: '^ +50% +(\S+)', unit: ms, better: lower}
          tail: {regex: '^ +99% +(\S+)', unit: ms, better: lower}
          requests: {regex: '^Requests/sec: +(\S+)', unit: 1/s, better: higher}
delay: 20ms
loss: [0%, 1%, 3%]
trials: 6
