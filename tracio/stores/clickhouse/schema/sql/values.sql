SELECT {{ column }} AS value FROM {{ table }}
