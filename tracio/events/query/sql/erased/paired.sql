(site = {{ site }} AND intDiv(version, 1000) <= transform(account, CAST({{ until | array }} AS Array(UInt64)), {{ until.values() | array }}, toUInt64(0)))
