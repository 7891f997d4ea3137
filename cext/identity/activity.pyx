"""How much a visitor does and where, for the risk checks."""

from libc.math cimport lrintf
from libc.stdint cimport int16_t, int64_t

from ..base.limits cimport BURST_REMEMBERED_MS, LOCATION_ERROR_KM
from ..base.system cimport DAY_MS
from .profile cimport Activity


cdef void count_today(Profile* profile, Result result) noexcept:
    """A visitor's day begins with its first visit after the last one's end."""
    cdef Activity* activity = &profile.activity
    cdef int64_t start_ms = <int64_t>activity.day_start_s * 1000 or profile.first_seen_ms
    if result.timestamp - start_ms >= DAY_MS or activity.visits_before >= profile.visits:
        activity.day_start_s, activity.visits_before = result.timestamp // 1000, profile.visits - 1
    result.visits_today = profile.visits - activity.visits_before


cdef void follow_place(Activity* activity, Result result) noexcept:
    """A visit from an unknown place clears it, since the visitor may have set out at any time before."""
    cdef int16_t latitude = lrintf(10 * result.latitude), longitude = lrintf(10 * result.longitude)
    if (latitude or longitude) and (latitude != activity.latitude or longitude != activity.longitude):
        result.earlier_latitude, result.earlier_longitude = activity.latitude / 10.0, activity.longitude / 10.0
    if result.accuracy_km > LOCATION_ERROR_KM:  # such as the middle of a country; the next visit would not know that
        latitude = longitude = 0
    activity.latitude, activity.longitude = latitude, longitude


cdef void update_activity(Profile* profile, Result result) noexcept:
    """After `update_profile`. Tells the result what the profile knows."""
    count_today(profile, result)
    follow_place(&profile.activity, result)
    if result.timestamp - profile.first_seen_ms < BURST_REMEMBERED_MS:
        result.bursts = profile.activity.bursts = profile.activity.bursts | result.bursts
