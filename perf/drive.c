/* Sends the crowd's requests at a fixed arrival rate, to loopback only. perf/load.py calls drive through ctypes. */
#include "crowd.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TICK_NS = 1000000 };
enum { OTHER_ID = 1, DEGRADED = 2 };

struct outcome {
    float latency_ms; /* from when the request was due, so a stall counts against every request that it delays */
    uint16_t status;  /* 0 if the connection failed */
    uint8_t kind, flags;
    char event_id[64];
};
struct plan {
    double rate; /* requests a second; 0 for as fast as the connections allow */
    long count, stock; /* with a stock, that many are sealed and the connections opened before the clock starts */
    int port, connections, returning_percent, new_percent;
    int enrols; /* each request is the first contact of the next visitor, whose token is kept */
    int pools;  /* the connection that was used last goes first, as in a proxy's pool; else they take turns */
    int admin_port; /* if there is one, a request is over only once its event has had a decision there */
    const char *secret_key;
    double seconds; /* filled in: how long it all took */
};
struct request {
    uint32_t visitor, size;
    uint8_t bytes[REQUEST_BYTES];
};
struct connection {
    int fd, filled;
    long request;
    uint32_t visitor;
    int64_t due;
    struct connection *browser, *backend; /* a browser's connection has a backend's, which names it in turn */
    char reply[16384]; /* room for a sealed result */
};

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
        if (id && outcome->kind != NEW && !connection->browser) {
            struct visitor *visitor = &crowd->visitors[connection->visitor];
            if (outcome->kind == ENROL && token) keep_token(visitor, token);
            if (outcome->kind == ENROL) memcpy(visitor->id, id, ID_BYTES);
            if (memcmp(visitor->id, id, ID_BYTES)) outcome->flags |= OTHER_ID;
        }
        const char *event_id = after(body, "\"event_id\":\"");
        if (event_id) memcpy(outcome->event_id, event_id, strcspn(event_id, "\"") % sizeof outcome->event_id);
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

static int ask_for_decision(int poll, struct connection *browser, const struct plan *plan) {
    const char *event_id = after(browser->reply, "\"event_id\":\"");
    struct request request = {.visitor = browser->visitor};
    char body[128];
    int size = sprintf(body, "{\"linked_id\":\"account-%ld\",\"action\":\"signup\"}", now_ns());
    request.size = sprintf((char *)request.bytes,
        "POST /v4/events/%.*s/decision HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
        "Idempotency-Key: %032lx\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
        (int)strcspn(event_id, "\""), event_id, plan->secret_key, now_ns(), size, body);
    browser->backend->request = browser->request;
    return transmit(poll, browser->backend, plan->admin_port, &request);
}

static void prepare(struct request *request, struct outcome *outcome, const struct plan *plan) {
    if (plan->enrols) request->visitor = crowd->enrolled++;
    outcome->kind =
        plan->enrols ? ENROL : choose_visitor(plan->returning_percent, plan->new_percent, &request->visitor);
    request->size = seal_request(request->bytes, outcome->kind, request->visitor);
}

/* With a rate, this wakes once a tick to send what is due and to read what has come: waking for every request and
 * answer would take a quarter of the cores. The kernel notes when each answer arrived. Gives up after 30 s of silence. */
void drive(struct plan *plan, struct outcome *outcomes) {
    int width = plan->connections, poll = epoll_create1(0);
    long taken = 0, returned = width; /* the ends of idle[], which is a queue, or a stack if the plan pools */
    struct connection *connections = calloc(2 * width, sizeof *connections), **idle = calloc(width, sizeof *idle);
    for (int i = 0; i < width; i++) {
        struct connection *browser = idle[i] = &connections[i], *backend = &connections[width + i];
        *browser = (struct connection){.fd = -1, .request = -1, .backend = plan->admin_port ? backend : NULL};
        *backend = (struct connection){.fd = -1, .request = -1, .browser = browser};
    }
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
                connection->due = plan->rate ? start + (int64_t)(sent * interval_ns) : now;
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
                struct outcome *outcome = &outcomes[connection->request];
                struct connection *browser = connection->browser ?: connection;
                if (connection->backend && outcome->status == 200) {
                    outcome->status = 0;
                    if (ask_for_decision(poll, connection, plan)) continue;
                }
                outcome->latency_ms = (arrived - browser->due) / 1e6;
                connection->request = browser->request = -1;
                idle[(plan->pools ? --taken : returned++) % width] = browser;
                heard = now;
            }
        }
    }
    plan->seconds = (now - start) / 1e9;
    for (int i = 0; i < 2 * width; i++)
        if (connections[i].fd >= 0) close(connections[i].fd);
    close(poll);
    free(connections);
    free(idle);
    free(stock);
}
