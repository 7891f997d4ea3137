{# An event's address as 16 bytes, so that a range is an interval. #}
IPv6StringToNumOrDefault(if(position(ip_address, ':') > 0, ip_address, concat('::ffff:', ip_address)))
