# Prometheus alert rules for the metrics of `optocam metrics` and `optocam work --metrics`.
groups:
  - name: optocam
    rules:
      - alert: OptocamDeadLetters
        expr: optocam_dead_letters > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.camera }} has given up on {{ $value }} photos"
          description: "See why with 'optocam dead', then retry or drop them."

      - alert: OptocamPhotosUnreadable
        expr: optocam_unreadable_photos > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.camera }} cannot read {{ $value }} files on its card"
          description: "Run 'optocam doctor' on the camera, which names them. The card may be failing."

      - alert: OptocamBacklogOld
        expr: optocam_oldest_entry_age_seconds > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A photo of {{ $labels.camera }} has waited for {{ $value | humanizeDuration }}"
          description: "Run 'optocam status'. A camera that was switched off in mid-sync catches up by itself."

      - alert: OptocamEntriesStuck
        expr: optocam_stuck_entries > 0 and optocam_workers > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.camera }} has stuck entries that its workers do not take over"
          description: "Run 'optocam pending', which names the command that mends each."

      - alert: OptocamStoreFailing
        expr: >-
          increase(optocam_errors_total{cause="store"}[30m]) > 5
          unless ignoring (cause) increase(optocam_uploads_total[30m]) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.camera }} keeps failing to reach its store"
          description: "'optocam status' shows the last error. The photos wait on the camera."

      - alert: OptocamRedisDown
        expr: optocam_redis_up == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "optocam cannot read its Redis"
          description: "No photo moves until it is back, and none is lost."

      - alert: OptocamCardNearlyFull
        expr: optocam_card_nearly_full == 1
        labels:
          severity: warning
        annotations:
          summary: "The card of {{ $labels.camera }} is nearly full"
          description: "Run 'optocam prune' on the camera."

      - alert: OptocamBadRecords
        expr: optocam_bad_records == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.camera }} has records in Redis that optocam did not write"
          description: "If it was stolen, delete its Redis user. Then run 'optocam camera forget'."

      # The same limit as 'optocam status --silent-after'. If you change one, change the other.
      - alert: OptocamCameraSilent
        expr: time() - optocam_last_seen_timestamp_seconds > 7 * 86400
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.camera }} has not synced for 7 days"
          description: "Its photos may be piling up. If it is retired, run 'optocam camera forget'."
