/* Seals the crowd's requests afresh. wrk calls open_crowd and next_request through LuaJIT's FFI. */
#include "crowd.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct crowd *crowd;
static EVP_CIPHER_CTX *cipher;
static uint64_t state;

static uint64_t draw(void) { /* SplitMix64: enough for load, and for nothing else */
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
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

int seal_request(uint8_t *request, enum kind kind, uint32_t serial) {
    const struct template *template = &crowd->templates[serial % TEMPLATES];
    const struct record *records = template->records;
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

    /* Strangers have networks of their own: an iPhone next door to a regular with the same one is taken for it. */
    int block = kind == NEW ? 240 : 10;
    uint8_t *out = request + sprintf((char *)request,
        "POST /v1/identify?key=%s&probes=default HTTP/1.1\r\n%s"
        "X-Forwarded-For: %d.%u.%u.%u\r\nContent-Length: %d\r\n\r\n",
        crowd->site_key, template->headers.text, block, serial >> 8 & 255, serial & 255, serial >> 16 & 255, body_size);
    out = put(out, associated, header_size);
    for (int i = 0; i < RECORDS; i++) {
        uint8_t *nonce = put_int(put_int(out, i == RECORDS - 1, 1), records[i].size + 16, 4);
        uint8_t *text = put_int(put_int(nonce, draw(), 8), draw(), 4);
        out = put(text, records[i].text, records[i].size);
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
enum kind choose_visitor(int returning_percent, int new_percent, uint32_t *serial) {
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
    enum kind kind = choose_visitor(returning_percent, new_percent, &serial);
    return seal_request(request, kind, serial);
}
