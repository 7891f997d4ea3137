<query_log><table>query_log</table></query_log>
<query_thread_log><table>query_thread_log</table></query_thread_log>
<query_views_log><table>query_views_log</table></query_views_log>
<processors_profile_log><table>processors_profile_log</table></processors_profile_log>
<part_log><table>part_log</table></part_log>
<error_log><table>error_log</table></error_log>
<text_log><table>text_log</table><level>trace</level></text_log>
