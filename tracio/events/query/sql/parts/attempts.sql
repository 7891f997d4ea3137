{# The decisions that named an account on a visitor, and did not confirm it. #}
NOT confirmed AND notEmpty(account) AND visitor_id != {{ no_visitor }} AND {%+ include "parts/visible_decisions.sql" %}
