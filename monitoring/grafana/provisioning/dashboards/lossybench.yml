apiVersion: 1
providers:
  - name: lossybench
    folder: lossybench
    type: file
    options:
      path: $LOSSYBENCH_DASHBOARDS
