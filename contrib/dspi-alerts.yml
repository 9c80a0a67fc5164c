# Prometheus alert rules for the metrics of `dspi serve`.
groups:
  - name: dspi
    rules:
      - alert: DspiDeviceDown
        expr: dspi_device_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The DSPi behind {{ $labels.instance }} does not answer"
          description: "Run 'dspi doctor' there."

      # A preset load also starves the outputs for a moment, so only counters that name a cause are used here.
      - alert: DspiAudioFaults
        expr: sum by (instance, job, cause) (increase(dspi_audio_faults_total{cause!="unknown"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Audio faults on {{ $labels.instance }} point to the {{ $labels.cause }}"
          description: "'dspi health' shows the counters, and 'dspi monitor' dates each rise."

      - alert: DspiOutputsRunningDry
        expr: |
          sum by (instance, job) (increase(dspi_audio_faults_total{counter=~"output_(underruns|starvations)"}[5m])) > 0
          and on (instance, job) (increase(dspi_usb_packets_total[5m]) > 0 or dspi_input_locked == 1)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The outputs of {{ $labels.instance }} keep running out of audio while it plays"
          description: "Run 'dspi health --interval 1m'."

      # Drop this rule if the source is often switched off.
      - alert: DspiInputUnlocked
        expr: dspi_input_locked == 0
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "The {{ $labels.source }} input of {{ $labels.instance }} has no lock"
          description: "Check that the source is on, and then its cable."

      - alert: DspiCpuLoadHigh
        expr: dspi_cpu_load_ratio >= 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Core {{ $labels.core }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy"
          description: "Switch off filters or effects that you do not need, or lower the sample rate."

      - alert: DspiHot
        expr: dspi_temperature_celsius > 75
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The DSPi behind {{ $labels.instance }} is at {{ $value }} °C"
          description: "Its chip is rated up to 85 °C. Give it air."

      - alert: DspiLinkFaults
        expr: sum by (instance, job) (increase(dspi_wire_faults_total{kind!="device_busy"}[15m])) > 5
        labels:
          severity: warning
        annotations:
          summary: "The control link of {{ $labels.instance }} loses or damages frames"
          description: "'dspi trace --failed' has the frames, and 'dspi doctor' tests the line."
