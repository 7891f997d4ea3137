transform(cityHash64({{ column | sql }}), {{ until | array }}, {{ until.values() | array }}, toUInt64(0))
