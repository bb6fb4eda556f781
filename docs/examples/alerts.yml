groups:
  - name: cpu
    rules:
      - alert: CpuOdd
        expr: abs(cpu - avg_over_time(cpu[1d])) > 3 * stddev_over_time(cpu[1d])
        for: 5m
