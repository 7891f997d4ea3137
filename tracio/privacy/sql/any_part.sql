SELECT 1 AS found FROM {{ table | sql }} WHERE _part IN {{ parts }} LIMIT 1
