{# A look-up opens each part and decompresses a block of each column. So blocks are small, and a week that has
   been quiet for a day is merged into one part. #}
,
    min_compress_block_size = 8192,
    min_age_to_force_merge_seconds = 86400,
    min_age_to_force_merge_on_partition_only = 1
