SELECT max(period) AS last_day FROM events_daily WHERE period < {{ before }}
