ALTER TABLE {{ table }} MODIFY SETTING non_replicated_deduplication_window = 1000
