<!-- The embedded engine shares its host with the workers and Redis, so it gets a part of it, not the usual 90%. -->
<clickhouse>
    <max_server_memory_usage_to_ram_ratio>0.4</max_server_memory_usage_to_ram_ratio>
    <mark_cache_size>268435456</mark_cache_size>
    <memory_worker_period_ms>1000</memory_worker_period_ms>
</clickhouse>
