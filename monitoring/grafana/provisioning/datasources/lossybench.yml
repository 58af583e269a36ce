apiVersion: 1
datasources:
  - name: lossybench
    uid: lossybench
    type: prometheus
    access: proxy
    url: $LOSSYBENCH_PROMETHEUS_URL
    jsonData:
      timeInterval: 2s
