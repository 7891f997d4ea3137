/* A crowd of simulated visitors, mapped from the file that perf/load.py writes. That file mirrors these structs. */
#define _GNU_SOURCE
#include <stdint.h>
#include <time.h>

enum { TEMPLATES = 2000, CREDENTIALS = 256, RECORDS = 4, RECORD_BYTES = 4096, SERIALS = 8 };
enum { REQUEST_BYTES = 6000, ID_BYTES = 20 };
enum kind { WITH_TOKEN, RETURNING, NEW, ENROL };

struct record {
    uint32_t size;
    uint16_t serial_at[SERIALS]; /* where eight letters set a visitor apart from the rest of its template; 0 ends */
    char text[RECORD_BYTES];
};
struct template {
    struct record headers; /* all but those that name the address and the length */
    struct record records[RECORDS];
};
struct credential {
    uint8_t point[65], key[32];
};
struct visitor {
    uint8_t token_size, token[171];
    char id[ID_BYTES];
};
struct crowd {
    uint32_t key_id, enrolled, strangers, turn; /* the counters live here so that one run follows on from the last */
    char site_key[32];
    struct template templates[TEMPLATES];
    struct credential credentials[CREDENTIALS];
    struct visitor visitors[];
};

extern struct crowd *crowd;

enum kind choose_visitor(int returning_percent, int new_percent, uint32_t *serial);
int seal_request(uint8_t *request, enum kind kind, uint32_t serial);

static inline int64_t to_ns(const struct timespec *time) { return time->tv_sec * 1000000000LL + time->tv_nsec; }

static inline int64_t now_ns(void) { /* on the clock of the kernel's timestamps */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return to_ns(&now);
}
