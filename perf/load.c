/* Seals requests afresh for the benchmarks, and sends them at a fixed arrival rate.
 *
 * wrk calls next_request through LuaJIT's FFI, and perf/load.py calls drive through ctypes. Both map the crowd
 * file that perf/load.py writes, whose structs it mirrors. Loopback only.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/evp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { TEMPLATES = 2000, CREDENTIALS = 256, RECORDS = 3, RECORD_BYTES = 4096, REQUEST_BYTES = 5000, ID_BYTES = 20 };
enum { SERIALS = 8, TICK_NS = 1000000 };
enum kind { WITH_TOKEN, RETURNING, NEW, ENROL };
enum { OTHER_ID = 1, DEGRADED = 2 };

struct record {
    uint32_t size;
    uint16_t serial_at[SERIALS]; /* where eight letters set a visitor apart from the rest of its template; 0 ends */
    char json[RECORD_BYTES];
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
    struct record templates[TEMPLATES][RECORDS];
    struct credential credentials[CREDENTIALS];
    struct visitor visitors[];
};
struct outcome {
    float latency_ms; /* from when the request was due, so a stall counts against every request that it delays */
    uint16_t status;  /* 0 if the connection failed */
    uint8_t kind, flags;
};
struct plan {
    double rate; /* requests a second; 0 for as fast as the connections allow */
    long count, stock; /* with a stock, that many are sealed and the connections opened before the clock starts */
    int port, connections, returning_percent, new_percent;
    int enrols; /* each request is the first contact of the next visitor, whose token is kept */
};
struct request {
    uint32_t visitor, size;
    uint8_t bytes[REQUEST_BYTES];
};
struct connection {
    int fd, filled;
    long request;
    uint32_t visitor;
    char reply[2048];
};

static struct crowd *crowd;
static EVP_CIPHER_CTX *cipher;
static uint64_t state;

static uint64_t draw(void) { /* SplitMix64: enough for load, and for nothing else */
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static int64_t to_ns(const struct timespec *time) { return time->tv_sec * 1000000000LL + time->tv_nsec; }

static int64_t now_ns(void) { /* on the clock of the kernel's timestamps */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return to_ns(&now);
}

static uint8_t *put(uint8_t *out, const void *data, size_t size) { return mempcpy(out, data, size); }

static uint8_t *put_int(uint8_t *out, uint64_t number, size_t size) { return put(out, &number, size); }

int open_crowd(const char *path) {
    static size_t size;
    int fd = open(path, O_RDWR);
    if (fd < 0 || getrandom(&state, sizeof state, 0) < 0) return -1;
    if (crowd) munmap(crowd, size);
    size = lseek(fd, 0, SEEK_END);
    crowd = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    close(fd);
    if (!cipher) EVP_EncryptInit_ex(cipher = EVP_CIPHER_CTX_new(), EVP_aes_256_gcm(), NULL, NULL, NULL);
    return crowd == MAP_FAILED ? -1 : 0;
}

static int seal(uint8_t *request, enum kind kind, uint32_t serial) {
    const struct record *records = crowd->templates[serial % TEMPLATES];
    const struct credential *credential = &crowd->credentials[serial % CREDENTIALS];
    const uint8_t *proof = kind == WITH_TOKEN ? crowd->visitors[serial].token : credential->point;
    int proof_size = kind == WITH_TOKEN ? crowd->visitors[serial].token_size : sizeof credential->point, written;

    char letters[8];
    for (int digit = 0; digit < 8; digit++) letters[digit] = 'a' + (serial >> 4 * digit & 15);

    uint8_t associated[512], *end = put_int(associated, 1, 1);
    end = put_int(put_int(end, kind == WITH_TOKEN ? 2 : 1, 1), kind == WITH_TOKEN ? 0 : crowd->key_id, 4);
    end = put_int(put_int(put_int(end, draw(), 8), draw(), 8), now_ns() / 1000000, 8);
    end = put(put_int(end, proof_size, 2), proof, proof_size);
    int header_size = end - associated, body_size = header_size;
    end = put(end, crowd->site_key, strlen(crowd->site_key));
    for (int i = 0; i < RECORDS; i++) body_size += 5 + 12 + records[i].size + 16;

    uint8_t *out = request + sprintf((char *)request,
        "POST /v1/identify?key=%s HTTP/1.1\r\nHost: localhost\r\nOrigin: https://shop.example\r\n"
        "X-Forwarded-For: 10.%u.%u.%u\r\nContent-Length: %d\r\n\r\n",
        crowd->site_key, serial >> 8 & 255, serial & 255, serial >> 16 & 255, body_size);
    out = put(out, associated, header_size);
    for (int i = 0; i < RECORDS; i++) {
        uint8_t *nonce = put_int(put_int(out, i == RECORDS - 1, 1), records[i].size + 16, 4);
        uint8_t *text = put_int(put_int(nonce, draw(), 8), draw(), 4);
        out = put(text, records[i].json, records[i].size);
        for (int place = 0; place < SERIALS && records[i].serial_at[place]; place++)
            put(text + records[i].serial_at[place], letters, sizeof letters);
        end[0] = i;
        end[1] = i == RECORDS - 1;
        EVP_EncryptInit_ex(cipher, NULL, NULL, i ? NULL : credential->key, nonce);
        EVP_EncryptUpdate(cipher, NULL, &written, associated, end + 2 - associated);
        EVP_EncryptUpdate(cipher, text, &written, text, records[i].size);
        EVP_EncryptFinal_ex(cipher, out, &written);
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, 16, out);
        out += 16;
    }
    return out - request;
}

/* Visitors take turns in a scattered order, so that no two requests of one are close enough to race. */
static enum kind choose(int returning_percent, int new_percent, uint32_t *serial) {
    int roll = draw() % 100;
    if (roll < new_percent) {
        *serial = (1 << 22) + crowd->strangers++;
        return NEW;
    }
    *serial = crowd->turn++ * 2654435761ULL % crowd->enrolled;
    return roll < new_percent + returning_percent ? RETURNING : WITH_TOKEN;
}

int next_request(uint8_t *request, int returning_percent, int new_percent) {
    uint32_t serial;
    enum kind kind = choose(returning_percent, new_percent, &serial);
    return seal(request, kind, serial);
}

static void keep_token(struct visitor *visitor, const char *text) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    for (uint32_t bits = 0, held = 0; *text != '"' && visitor->token_size < sizeof visitor->token; text++) {
        bits = bits << 6 | (strchr(alphabet, *text) - alphabet);
        if ((held += 6) >= 8) visitor->token[visitor->token_size++] = bits >> (held -= 8);
    }
}

static const char *after(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : NULL;
}

/* Whether the exchange is over, with an answer or without. */
static int receive(struct connection *connection, struct outcome *outcome, int64_t *arrived) {
    char *reply = connection->reply;
    struct iovec room = {reply + connection->filled, sizeof connection->reply - 1 - connection->filled};
    struct cmsghdr stamp[2];
    struct msghdr message = {.msg_iov = &room, .msg_iovlen = 1, .msg_control = stamp, .msg_controllen = sizeof stamp};
    ssize_t size = recvmsg(connection->fd, &message, 0);
    if (size > 0) {
        if (message.msg_controllen) *arrived = to_ns((struct timespec *)CMSG_DATA(stamp));
        reply[connection->filled += size] = 0;
        const char *body = strstr(reply, "\r\n\r\n"), *length = strcasestr(reply, "content-length:");
        if (!body || !length || (int)strlen(body + 4) < atoi(strchr(length, ':') + 1)) return 0;
        outcome->status = atoi(reply + 9);
        const char *id = after(body, "\"visitor_id\":\""), *token = after(body, "\"token\":\"");
        if (id && outcome->kind != NEW) {
            struct visitor *visitor = &crowd->visitors[connection->visitor];
            if (outcome->kind == ENROL && token) keep_token(visitor, token);
            if (outcome->kind == ENROL) memcpy(visitor->id, id, ID_BYTES);
            if (memcmp(visitor->id, id, ID_BYTES)) outcome->flags |= OTHER_ID;
        }
        if (strstr(body, "\"degraded\":true")) outcome->flags |= DEGRADED;
    }
    if (size <= 0 || strstr(reply, "Connection: close")) {
        close(connection->fd);
        connection->fd = -1;
    }
    return 1;
}

static void dial(int poll, struct connection *connection, int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    connection->fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(connection->fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    setsockopt(connection->fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){2, 0}, sizeof(struct timeval));
    if (connect(connection->fd, (struct sockaddr *)&address, sizeof address) == 0)
        epoll_ctl(poll, EPOLL_CTL_ADD, connection->fd, &(struct epoll_event){EPOLLIN, {.ptr = connection}});
}

static int transmit(int poll, struct connection *connection, int port, const struct request *request) {
    if (connection->fd < 0) dial(poll, connection, port);
    connection->filled = connection->reply[0] = 0;
    connection->visitor = request->visitor;
    if (send(connection->fd, request->bytes, request->size, MSG_NOSIGNAL) == request->size) return 1;
    close(connection->fd);
    connection->fd = -1;
    return 0;
}

static void prepare(struct request *request, struct outcome *outcome, const struct plan *plan) {
    if (plan->enrols) request->visitor = crowd->enrolled++;
    outcome->kind = plan->enrols ? ENROL : choose(plan->returning_percent, plan->new_percent, &request->visitor);
    request->size = seal(request->bytes, outcome->kind, request->visitor);
}

/* With a rate, this wakes once a tick to send what is due and to read what has come: waking for every request and
 * answer would take a quarter of the cores. The kernel notes when each answer arrived. Gives up after 30 s of silence. */
void drive(const struct plan *plan, struct outcome *outcomes) {
    int width = plan->connections, poll = epoll_create1(0);
    long taken = 0, returned = width; /* idle[] is a queue, so that the connections take turns */
    struct connection *connections = calloc(width, sizeof *connections), **idle = calloc(width, sizeof *idle);
    for (int i = 0; i < width; i++) *(idle[i] = &connections[i]) = (struct connection){.fd = -1, .request = -1};
    for (int i = 0; i < width && plan->stock; i++) dial(poll, &connections[i], plan->port);
    struct request *stock = calloc(plan->stock + 1, sizeof *stock);
    for (long i = 0; i < plan->stock; i++) prepare(&stock[i], &outcomes[i], plan);
    double interval_ns = plan->rate ? 1e9 / plan->rate : 0;
    int64_t start = now_ns(), heard = start, now = start;

    for (long sent = 0; (sent < plan->count || returned - taken < width) && now - heard < 30e9;) {
        for (; sent < plan->count && taken < returned && sent * interval_ns <= now - start; sent++) {
            struct request *request = &stock[sent < plan->stock ? sent : plan->stock];
            struct connection *connection = idle[taken % width];
            if (sent >= plan->stock) prepare(request, &outcomes[sent], plan);
            if (transmit(poll, connection, plan->port, request)) {
                connection->request = sent;
                taken++;
            }
        }
        if (plan->rate) nanosleep(&(struct timespec){0, TICK_NS - (now_ns() - start) % TICK_NS}, NULL);
        struct epoll_event events[1024];
        int ready = epoll_wait(poll, events, 1024, plan->rate ? 0 : 100);
        now = now_ns();
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            int64_t arrived = now;
            if (connection->request < 0) { /* the server closed it while it was idle */
                close(connection->fd);
                connection->fd = -1;
            } else if (receive(connection, &outcomes[connection->request], &arrived)) {
                outcomes[connection->request].latency_ms = (arrived - start - connection->request * interval_ns) / 1e6;
                connection->request = -1;
                idle[returned++ % width] = connection;
                heard = now;
            }
        }
    }
    for (int i = 0; i < width; i++)
        if (connections[i].fd >= 0) close(connections[i].fd);
    close(poll);
    free(connections);
    free(idle);
    free(stock);
}
