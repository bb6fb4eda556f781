groups:
  - name: cpu-ceiling
    rules:
      - alert: CpuHigh
        expr: cpu > 45
        for: 5m
