site = {{ site }} AND timestamp BETWEEN {{ rows[0].timestamp }} AND {{ rows[-1].timestamp }}
    AND cityHash64(timestamp, {{ column | sql }}) IN {{ rows | map(attribute="hash") }}
