INSERT INTO {{ table }} SELECT toUInt32({{ value }})
