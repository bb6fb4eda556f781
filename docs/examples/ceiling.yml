groups:
  - name: cpu-ceiling
    rules:
      - alert: CpuHigh
        expr: min_over_time(cpu[5m]) > 45
