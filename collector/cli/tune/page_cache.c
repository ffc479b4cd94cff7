#include "collector/cli/tune/page_cache.h"

#include "collector/base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALLEST_BYTES = 1 << 20,
    GAP_BYTES = 256 << 10, /* a smaller one costs less to read than to pass over */
};

void page_cache_add_file(struct needed_files *files, const char *path) {
    char *whole = realpath(path, NULL);
    struct stat status;
    bool is_new = whole && stat(whole, &status) == 0 && S_ISREG(status.st_mode) &&
                  status.st_size >= SMALLEST_BYTES && !strchr(whole, '\n') &&
                  !starts_with(whole, "/dev/") && !starts_with(whole, "/proc/") &&
                  !starts_with(whole, "/sys/") && !starts_with(lbasename(whole), "libaccspy") &&
                  !starts_with(lbasename(whole), "libcupti");
    for (size_t i = 0; is_new && i < files->count; i++)
        is_new = strcmp(files->paths[i], whole) != 0;
    if (!is_new) {
        free(whole);
        return;
    }
    *ARRAY_APPEND(files->paths, files->count) = whole;
    files->bytes += status.st_size;
}

/* A page that has yet to be written out would stay. */
void page_cache_drop(const struct needed_files *files) {
    for (size_t i = 0; i < files->count; i++) {
        int fd = open(files->paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            continue;
        fdatasync(fd);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        close(fd);
    }
}

/* A byte for each page, to free, or NULL. Of a file that this user neither owns nor may write, the
 * kernel says that every page is there. */
static unsigned char *find_resident_pages(const char *path, size_t *file_bytes) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    *file_bytes = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *mapping = mmap(NULL, *file_bytes, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (mapping == MAP_FAILED)
        return NULL;
    unsigned char *pages = xcalloc(*file_bytes / (size_t)getpagesize() + 1, 1);
    mincore(mapping, *file_bytes, pages);
    munmap(mapping, *file_bytes);
    return pages;
}

/* Returns the bytes of its parts. */
static int64_t list_file(const char *path, FILE *out) {
    size_t file_bytes = 0;
    unsigned char *pages = find_resident_pages(path, &file_bytes);
    size_t page_bytes = (size_t)getpagesize();
    size_t count = pages ? (file_bytes + page_bytes - 1) / page_bytes : 0;
    int64_t total = 0;
    for (size_t first = 0; first < count; first++) {
        if (!(pages[first] & 1))
            continue;
        size_t last = first;
        for (size_t next = first; next < count && (next - last) * page_bytes <= GAP_BYTES; next++)
            last = pages[next] & 1 ? next : last;
        if (!total)
            fprintf(out, "file %zu %s\n", file_bytes, path);
        fprintf(out, "part %zu %zu\n", first * page_bytes, (last + 1 - first) * page_bytes);
        total += (int64_t)((last + 1 - first) * page_bytes);
        first = last;
    }
    free(pages);
    return total;
}

char *page_cache_list_parts(const struct needed_files *files, size_t *count, int64_t *bytes) {
    char *list;
    size_t length;
    FILE *out = open_memstream(&list, &length);
    if (!out)
        xmalloc_failed(BUFSIZ);
    *count = 0;
    *bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        int64_t own_bytes = list_file(files->paths[i], out);
        *count += own_bytes > 0;
        *bytes += own_bytes;
    }
    fclose(out);
    return list;
}
