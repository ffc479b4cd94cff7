#include "collector/present/labels.h"

#include "collector/base/errors.h"
#include "collector/base/memory.h"
#include "collector/base/names.h"
#include "collector/present/labels.sql.h"
#include "collector/present/text.h"
#include "collector/store/unread.h"

#include <ctype.h>

enum { EXCERPT_COLUMNS = 40, EXCERPT_LEAD_BYTES = 24, FAILED_NAME_COLUMNS = 60 };

char *label_kernel(const char *name, size_t width) {
    if (!name)
        return xstrdup("(unknown kernel)");
    char *simple = name_simplify(name, width);
    char *label = text_fit(*simple ? simple : name, width);
    free(simple);
    return label;
}

static size_t common_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* The start of the name, and then the part at which it leaves its closest twin. */
static char *label_with_excerpt(const char *name, size_t difference, size_t width) {
    size_t start = difference;
    while (start > 0 && difference - start < EXCERPT_LEAD_BYTES &&
           (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
        start--;
    while (start > 0 && ((unsigned char)name[start] & 0xc0) == 0x80) /* inside a character */
        start--;
    if (text_width(name) <= width || start == 0)
        return text_fit(name, width);
    char *head = label_kernel(name, width - EXCERPT_COLUMNS - strlen(" [...]"));
    char *excerpt = text_fit(name + start, EXCERPT_COLUMNS);
    char *label = string_format("%s [...%s]", head, excerpt);
    free(head);
    free(excerpt);
    return label;
}

char **label_kernels(char *const *names, size_t count, size_t width) {
    char **plain = xcalloc(count + 1, sizeof *plain);
    char **labels = xcalloc(count + 1, sizeof *labels);
    for (size_t i = 0; i < count; i++)
        plain[i] = label_kernel(names[i], width);
    for (size_t i = 0; i < count; i++) {
        bool has_twin = false;
        size_t difference = 0;
        for (size_t j = 0; names[i] && j < count; j++) {
            if (!names[j] || strcmp(plain[i], plain[j]) != 0 || strcmp(names[i], names[j]) == 0)
                continue;
            size_t common = common_length(names[i], names[j]);
            difference = common > difference ? common : difference;
            has_twin = true;
        }
        labels[i] = has_twin ? label_with_excerpt(names[i], difference, width) : xstrdup(plain[i]);
    }
    freeargv(plain);
    return labels;
}

struct figure label_sizes(int64_t x, int64_t y, int64_t z, bool varies) {
    const int64_t sizes[] = {x, y, z};
    struct figure figure = {"-"};
    int dimensions = sizes[2] != 1 ? 3 : sizes[1] != 1 ? 2 : 1;
    size_t used = 0;
    for (int i = 0; i < dimensions && sizes[i] != UNKNOWN && used < sizeof figure.text; i++)
        used += (size_t)snprintf(figure.text + used, sizeof figure.text - used, "%s%lld%s",
                                 i ? "x" : "", (long long)sizes[i],
                                 varies && i == dimensions - 1 ? "*" : "");
    return figure;
}

char *label_shape(struct db *db, int64_t shape) {
    struct label_of_shape_row row = sql_label_of_shape(db, shape);
    if (!row.found)
        return xstrdup("");
    char *label =
        row.block_x == UNKNOWN
            ? concat(label_sizes(row.threads_x, row.threads_y, row.threads_z, false).text,
                     " threads", NULL)
            : concat("grid ", label_sizes(row.grid_x, row.grid_y, row.grid_z, false).text,
                     ", block ", label_sizes(row.block_x, row.block_y, row.block_z, false).text,
                     NULL);
    if (row.registers != UNKNOWN)
        text_append(&label, ", %s registers", figure_count(row.registers).text);
    if (row.shared_bytes > 0)
        text_append(&label, ", %s shared", figure_bytes(row.shared_bytes).text);
    if (row.local_bytes > 0)
        text_append(&label, ", %s local", figure_bytes(row.local_bytes).text);
    if (row.occupancy_percent != UNKNOWN)
        text_append(&label, ", occupancy %s%%", figure_count(row.occupancy_percent).text);
    return label;
}

char *label_site(struct db *db, int64_t stack, size_t width) {
    unread_fetch_stack(db, stack);
    struct label_of_site_row site = sql_label_of_site(db, stack);
    if (!site.found)
        return NULL;
    char *whole = site.file && site.line != UNKNOWN
                      ? string_format("%s:%lld", lbasename(site.file), (long long)site.line)
                      : xstrdup(site.object ? lbasename(site.object) : "?");
    char *label = text_fit_tail(whole, width);
    size_t room = width - text_width(label);
    char *name = site.function && room > strlen(" ()")
                     ? name_simplify(site.function, room - strlen(" ()"))
                     : NULL;
    char *printable = name ? text_printable(name) : NULL;
    if (printable && text_width(printable) + strlen(" ()") <= room)
        label = reconcat(label, printable, " (", label, ")", NULL);
    free(printable);
    free(name);
    free(whole);
    return label;
}

struct figure figure_share(int64_t part, int64_t whole) {
    struct figure figure = {"<1%"};
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (percent >= 0.5)
        snprintf(figure.text, sizeof figure.text, "%.0f%%", percent);
    return figure;
}

char *label_command(const char *command, size_t width) {
    char *label = xstrdup("");
    for (const char *word = command; *word; word += strspn(word, " ")) {
        char *whole = xstrndup(word, strcspn(word, " "));
        const char *name = *whole == '/' && *lbasename(whole) ? lbasename(whole) : whole;
        label = reconcat(label, label, *label ? " " : "", name, NULL);
        word += strlen(whole);
        free(whole);
    }
    char *fitted = text_fit(label, width);
    free(label);
    return fitted;
}

char *label_failure(const char *kernel, const char *call, int64_t result, int64_t count,
                    bool is_lower_bound) {
    char *subject = call     ? xstrdup(call)
                    : kernel ? label_kernel(kernel, FAILED_NAME_COLUMNS)
                             : xstrdup("an unknown kernel");
    const char *noun = call ? count == 1 ? "call" : "calls" : count == 1 ? "launch" : "launches";
    char *text = string_format("%s%s %s of %s failed with ", figure_count(count).text,
                               is_lower_bound ? " or more" : "", noun, subject);
    free(subject);
    if (result == UNKNOWN)
        text_append(&text, "no error code");
    else if (error_name(result))
        text_append(&text, "%s (%lld)", error_name(result), (long long)result);
    else
        text_append(&text, "error %lld", (long long)result);
    return text;
}
