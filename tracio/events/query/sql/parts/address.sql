{# An event's address as 16 bytes, so that a range is an interval. An old server gives zeros for bad text unasked. #}
IPv6StringToNum{% if modern %}OrDefault{% endif %}(if(position(ip_address, ':') > 0, ip_address, concat('::ffff:', ip_address)))
