#include "collector/cli/tune/bytecode.h"

#include "collector/base/memory.h"
#include "collector/cli/plan/tree.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <unistd.h>

enum {
    CHECKED_BY_HASH = 3,
    FIRST_MAGIC_OF_3_11 = 3450, /* from which CPython has SipHash-1-3, and not 2-4 */
};

struct header {
    uint32_t magic;
    uint32_t flags;
    union {
        struct {
            uint32_t time;
            uint32_t bytes;
        } source;
        uint64_t hash;
    };
};

static uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static void mix(uint64_t state[4], int rounds) {
    static const int turns[2][2] = {{13, 16}, {17, 21}};
    for (int half = 0; half < rounds * 2; half++) {
        uint64_t *first = &state[half % 2 * 2];
        uint64_t *second = &state[2 - half % 2 * 2];
        *first += state[1];
        *second += state[3];
        state[1] = rotate(state[1], turns[half % 2][0]) ^ *first;
        state[3] = rotate(state[3], turns[half % 2][1]) ^ *second;
        *first = rotate(*first, 32);
    }
}

/* SipHash, with the magic number for its key, as importlib.util.source_hash has it. */
static uint64_t hash_source(uint32_t magic, const char *source, size_t bytes) {
    int rounds = (magic & 0xffff) >= FIRST_MAGIC_OF_3_11 ? 1 : 2;
    uint64_t state[4] = {UINT64_C(0x736f6d6570736575) ^ magic, UINT64_C(0x646f72616e646f6d),
                         UINT64_C(0x6c7967656e657261) ^ magic, UINT64_C(0x7465646279746573)};
    for (size_t at = 0; at <= bytes; at += 8) {
        uint64_t word = bytes - at < 8 ? (uint64_t)bytes << 56 : 0;
        memcpy(&word, source + at, bytes - at < 8 ? bytes - at : 8);
        state[3] ^= word;
        mix(state, rounds);
        state[0] ^= word;
    }
    state[2] ^= 0xff;
    mix(state, rounds + 2);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

/* False if the bytecode is not of this source. */
static bool tie(int fd, const char *source_path) {
    struct header header;
    if (read(fd, &header, sizeof header) != sizeof header)
        return false;
    if (header.flags)
        return true;
    size_t bytes;
    struct stat status;
    char *source = tree_read_file(source_path, &bytes);
    bool is_current = source && stat(source_path, &status) == 0 &&
                      header.source.time == (uint32_t)status.st_mtime &&
                      header.source.bytes == (uint32_t)bytes;
    if (is_current) {
        header.flags = CHECKED_BY_HASH;
        header.hash = hash_source(header.magic, source, bytes);
    }
    free(source);
    return is_current && pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

/* Other tools keep files here too, as pytest does, and read their headers for themselves. */
static enum tree_answer visit(struct tree_entry entry, void *unused) {
    (void)unused;
    const char *name = lbasename(entry.within);
    if (!S_ISREG(entry.status->st_mode) || fnmatch("*.cpython-3*.pyc", name, 0) != 0)
        return TREE_GO_ON;
    const char *tag = strstr(name, ".cpython-3");
    const char *rest = tag + strlen(".cpython-") + strspn(tag + strlen(".cpython-"), "0123456789");
    if (*rest != '.')
        return TREE_GO_ON;
    char *source = string_format("%.*s.py", (int)(tag - entry.within), entry.within);
    int fd = open(entry.path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || !tie(fd, source))
        unlink(entry.path);
    if (fd >= 0)
        close(fd);
    free(source);
    return TREE_GO_ON;
}

void bytecode_tie_to_sources(const char *prefix) {
    tree_walk(prefix, visit, NULL);
}
