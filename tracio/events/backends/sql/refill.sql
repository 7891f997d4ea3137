{% set target, head, source, tail = parts %}
INSERT INTO {{ target }} {{ head }}(SELECT * FROM {{ source }} WHERE timestamp BETWEEN {{ first }} AND {{ last }}){{ tail }}
