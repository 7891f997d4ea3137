ALTER TABLE {{ table }} ADD COLUMN {%+ if modern %}IF NOT EXISTS {% endif %}`{{ name }}` {{ type }}
