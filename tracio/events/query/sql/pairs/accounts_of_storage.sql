SELECT DISTINCT account FROM ({% include "pairs/latest.sql" %}) WHERE latest != {{ State.RETRACTED.value }}
