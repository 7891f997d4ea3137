"""How much a visitor does and where, for the judges of risk. The field changes daily or on a move."""

from libc.math cimport lrintf
from libc.stdint cimport int16_t, int64_t
from libc.string cimport memcmp

from ..base.limits cimport BURST_REMEMBERED_MS, LOCATION_ERROR_KM
from ..base.system cimport DAY_MS
from .profile cimport HABITS, Habits


cdef void count_today(Profile* profile, Result result) noexcept:
    """A visitor's day begins with its first visit after the last one's end."""
    cdef Habits* habits = &profile.habits
    cdef int64_t start_ms = <int64_t>habits.day_start_s * 1000 or profile.first_seen_ms
    if result.timestamp - start_ms >= DAY_MS or habits.visits_before >= profile.visits:
        habits.day_start_s, habits.visits_before = result.timestamp // 1000, profile.visits - 1
    result.visits_today = profile.visits - habits.visits_before


cdef void follow_place(Habits* habits, Result result) noexcept:
    """A visit from an unknown place clears it, since the visitor may have set out at any time before."""
    cdef int16_t latitude = lrintf(10 * result.latitude), longitude = lrintf(10 * result.longitude)
    if (latitude or longitude) and (latitude != habits.latitude or longitude != habits.longitude):
        result.earlier_latitude, result.earlier_longitude = habits.latitude / 10.0, habits.longitude / 10.0
    if result.accuracy_km > LOCATION_ERROR_KM:  # such as the middle of a country; the next visit would not know that
        latitude = longitude = 0
    habits.latitude, habits.longitude = latitude, longitude


cdef int learn_habits(Profile* profile, Result result) noexcept:
    """After `learn`. Tells the result what the profile knows, and returns the fields to write."""
    cdef Habits before = profile.habits
    count_today(profile, result)
    follow_place(&profile.habits, result)
    if result.timestamp - profile.first_seen_ms < BURST_REMEMBERED_MS:
        result.bursts = profile.habits.bursts = profile.habits.bursts | result.bursts
    return HABITS if memcmp(&before, &profile.habits, sizeof(Habits)) else 0
