# Example alert rules for the dashboard's /metrics.
groups:
  - name: moodwire
    rules:
      # The dashboard cannot report its own absence. Name its scrape job `moodwire`, or change the name here.
      - alert: MoodwireDashboardDown
        expr: up{job="moodwire"} == 0 or absent(up{job="moodwire"})
        for: 2m
        annotations:
          summary: "The dashboard does not answer, so no alert is raised and the rules below are silent"
      - alert: MoodwireRedisDown
        expr: moodwire_redis_up == 0
        for: 1m
        annotations:
          summary: "Redis does not answer for {{ $labels.pipeline }}"
      - alert: MoodwireStalled
        expr: moodwire_stalled == 1
        for: 2m
        annotations:
          summary: "{{ $labels.pipeline }} is held up: {{ $labels.cause }}"
      - alert: MoodwireBehind
        expr: moodwire_backlog_age_seconds > 60
        for: 5m
        annotations:
          summary: "Posts of {{ $labels.pipeline }} wait for over a minute; add workers"
      - alert: MoodwireErasuresPending
        expr: moodwire_erasure_lag_seconds > 60
        annotations:
          summary: "{{ $labels.group }} still holds posts that were erased from {{ $labels.pipeline }}; start that sink"
      - alert: MoodwireDeadLetters
        expr: increase(moodwire_dead_letters_total[15m]) > 0
        annotations:
          summary: "New dead letters in {{ $labels.pipeline }}; see moodwire dead list"
      - alert: MoodwireLostPosts
        expr: increase(moodwire_lost_posts_total[15m]) > 0
        annotations:
          summary: "Another client deleted unfinished posts of {{ $labels.pipeline }}"
      - alert: MoodwireResultsCapped
        expr: increase(moodwire_trimmed_posts_total{stream="results", cause="cap"}[1h]) > 0
        annotations:
          summary: "The cap is dropping results of {{ $labels.pipeline }} before their window ends"
