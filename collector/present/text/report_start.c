/* The time that the user waited, and the parts that add up to it. */
#include "collector/base/memory.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/present/text/grid.h"
#include "collector/present/text/parts.h"
#include "collector/present/text/report_start.sql.h"

#define GOES_ON "         "

enum {
    INDENT = 2,
    CAUSES_SHOWN = 7, /* with the row for the rest */
    PROCESSES_SHOWN = 4,
    PACKAGES_SHOWN = 5,
    SMALLEST_SHARE = 50,
    SMALLEST_SUBJECT_SHARE = 20,
    UNEXPLAINED_SHARE = 5,
    CACHE_SHARE = 20,
    NAME_COLUMNS = 28,
    SHORTEST_NAME_COLUMNS = 12,
    SITE_COLUMNS = 18,
    COMMAND_COLUMNS = 22,
};

static const char *describe_end(const char *ends_at) {
    static const char *const words[][2] = {
        {"first_result", "to the first result"},
        {"ready", "until ready for a request"},
        {"range", "to the end of the range given by --until"},
        {"time", "to the time given by --until"},
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (ends_at && strcmp(ends_at, words[i][0]) == 0)
            return words[i][1];
    return "to its end";
}

static void write_time(const struct report *report, const struct text_start_row *start) {
    char *line = concat(figure_paid(start->waited_ns).text, " from exec ",
                        describe_end(start->ends_at), NULL);
    if (report->job.has_several)
        text_append(&line, ", in %s", job_label(report->db, &report->job, start->process).text);
    if (start->idle_ns > 0)
        text_append(&line, "; %s idle, waiting for input, is left out",
                    figure_time(start->idle_ns).text);
    text_wrap(report->out, "Start:   ", line);
    free(line);
}

/* These count from the exec by the clock, and so with the idle time. */
static void write_milestones(const struct report *report) {
    char *line = xstrdup("");
    FOR_EACH_ROW(row, sql_text_milestones(report->db))
        text_append(&line, "%s%s at %s", *line ? ", " : "", row.name, figure_paid(row.ns).text);
    if (*line)
        text_wrap(report->out, GOES_ON, line);
    free(line);
}

/* "2.20 GB at 1.10 GB/s from disk", with as much of that as is known. */
static char *describe_bytes(int64_t bytes, int64_t disk_bytes, int64_t ns) {
    bytes = bytes < disk_bytes / CACHE_SHARE ? 0 : bytes; /* it was mapped, but for its heading */
    char *text = bytes > 0
                     ? concat(figure_bytes(bytes).text, " at ", figure_rate(bytes, ns).text, NULL)
                     : xstrdup("");
    if (bytes <= 0 && disk_bytes > 0)
        text_append(&text, "%s from disk", figure_bytes(disk_bytes).text);
    else if (bytes <= 0 || disk_bytes < 0)
        return text;
    else if (disk_bytes <= bytes / CACHE_SHARE)
        text_append(&text, " from the page cache");
    else if (disk_bytes >= bytes - bytes / CACHE_SHARE)
        text_append(&text, " from disk");
    else
        text_append(&text, ", %s from disk", figure_share(disk_bytes, bytes).text);
    return text;
}

static const char *without_folder(const char *subject) {
    return *subject == '/' ? lbasename(subject) : subject;
}

/* A C++ function's name is simplified as a kernel's is. */
static char *label_subject(const char *subject, size_t width) {
    return strstr(subject, "::") ? label_kernel(subject, width) : text_fit(subject, width);
}

static size_t less_but_at_least(size_t width, size_t taken, size_t least) {
    return width > taken + least ? width - taken : least;
}

/* "torch 2.10 s", or "libm.so from main (app.py:3) 2.10 s". To fit, it loses the site's function,
 * and then the end of its name, down to `least` columns. */
static char *describe_subject(struct db *db, const struct text_start_subjects_row *row,
                              const char *figures, size_t width, size_t least) {
    const char *joint = row->subject ? " from " : "";
    size_t room = less_but_at_least(width, strlen(figures), 0);
    size_t name_width = row->subject ? text_width(without_folder(row->subject)) : 0;
    char *site = label_site(db, row->stack,
                            less_but_at_least(room, name_width + strlen(joint), SITE_COLUMNS));
    room = less_but_at_least(room, site ? text_width(site) + strlen(joint) : 0, least);
    char *text = row->subject ? label_subject(without_folder(row->subject), room) : xstrdup("");
    text_append(&text, "%s%s%s", site ? joint : "", site ? site : "", figures);
    free(site);
    return text;
}

/* What follows a subject's name. Its time goes without saying if it is the whole part's. */
static char *describe_figures(const struct text_start_subjects_row *row, int64_t whole_ns,
                              bool with_bytes) {
    char *text = row->ns == whole_ns ? xstrdup("") : concat(" ", figure_time(row->ns).text, NULL);
    char *bytes = describe_bytes(row->bytes, row->disk_bytes, row->ns);
    if (with_bytes && *bytes)
        text_append(&text, " (%s)", bytes);
    free(bytes);
    return text;
}

/* Returns whether it fitted. The first item always does. Frees `item`. */
static bool add_if_it_fits(char **list, const char *joint, char *item, size_t width) {
    bool fits = !**list || text_width(*list) + strlen(joint) + text_width(item) <= width;
    if (fits)
        text_append(list, "%s%s", **list ? joint : "", item);
    free(item);
    return fits;
}

struct part {
    char *cause;
    int64_t ns;
    int64_t bytes;
};

/* The rate is that of the whole, as the files behind it are seldom all known. The time in calls
 * that only queued their copies gives no rate. */
static char *describe_upload(struct db *db, const struct part *part) {
    if (part->bytes > 0 && part->ns < sql_text_upload_ns(db, part->bytes) / 2)
        return concat(figure_bytes(part->bytes).text, ", mostly copied during other parts", NULL);
    return describe_bytes(part->bytes, UNKNOWN, part->ns);
}

static char *describe_part(struct db *db, const struct part *part, size_t width) {
    bool is_upload = strcmp(part->cause, "upload") == 0;
    char *text = is_upload ? describe_upload(db, part) : xstrdup("");
    const char *joint = "; ";
    bool is_first = true;
    FOR_EACH_ROW(row, sql_text_start_subjects(db, part->cause)) {
        if (!is_first && row.ns < part->ns / SMALLEST_SUBJECT_SHARE)
            break;
        char *figures = describe_figures(&row, part->ns, !is_upload);
        size_t left = less_but_at_least(width, *text ? text_width(text) + strlen(joint) : 0, 0);
        char *item = describe_subject(db, &row, figures, left,
                                      is_first ? SHORTEST_NAME_COLUMNS : NAME_COLUMNS);
        free(figures);
        if (!add_if_it_fits(&text, joint, item, width))
            break;
        joint = ", ";
        is_first = false;
    }
    return text;
}

static size_t count_shown(const struct report *report, const struct part *parts, size_t count,
                          int64_t waited_ns) {
    if (report_limit(report, CAUSES_SHOWN) == SIZE_MAX)
        return count;
    size_t shown = 0;
    while (shown < count && shown < CAUSES_SHOWN - 1 &&
           parts[shown].ns >= waited_ns / SMALLEST_SHARE)
        shown++;
    return shown + 1 == count ? count : shown;
}

static void add_rest(struct grid *grid, const struct part *parts, size_t count, int64_t waited_ns,
                     size_t width) {
    char *names = xstrdup("");
    int64_t ns = 0;
    bool has_room = true;
    for (size_t i = 0; i < count; i++) {
        ns += parts[i].ns;
        has_room = has_room &&
                   add_if_it_fits(&names, ", ",
                                  concat(parts[i].cause, " ", figure_time(parts[i].ns).text, NULL),
                                  width - strlen(", ..."));
    }
    text_append(&names, "%s", has_room ? "" : ", ...");
    char *label = string_format("(%zu more)", count);
    GRID_ADD(grid, label, figure_time(ns).text, figure_share(ns, waited_ns).text, names);
    free(label);
    free(names);
}

/* What the page leaves for the last column. */
static size_t room_beside(const struct part *parts, size_t count) {
    size_t widest = strlen("(99 more)");
    for (size_t i = 0; i < count; i++) {
        size_t width = text_width(parts[i].cause);
        widest = width > widest && width <= NAME_COLUMNS ? width : widest;
    }
    return TEXT_COLUMNS - INDENT - widest - strlen("  99.9 ms  100%  ");
}

static void write_parts(const struct report *report, int64_t waited_ns) {
    struct part *parts = NULL;
    size_t count = 0;
    FOR_EACH_ROW(row, sql_text_start_causes(report->db))
        *ARRAY_APPEND(parts, count) =
            (struct part){xstrdup(row.cause ? row.cause : "unknown"), row.ns, row.bytes};
    size_t shown = count_shown(report, parts, count, waited_ns);
    size_t width = room_beside(parts, shown);
    struct grid grid;
    grid_init(&grid, INDENT, "lrrl");
    for (size_t i = 0; i < shown; i++) {
        char *subjects = describe_part(report->db, &parts[i], width);
        GRID_ADD(&grid, parts[i].cause, figure_time(parts[i].ns).text,
                 figure_share(parts[i].ns, waited_ns).text, subjects);
        free(subjects);
    }
    if (shown < count)
        add_rest(&grid, parts + shown, count - shown, waited_ns, width);
    grid_print(&grid, report->out, true);
    grid_free(&grid);
    for (size_t i = 0; i < count; i++)
        free(parts[i].cause);
    free(parts);
}

static void write_unexplained(const struct report *report, int64_t waited_ns) {
    int64_t ns = sql_text_start_unexplained_ns(report->db);
    if (ns > waited_ns / UNEXPLAINED_SHARE)
        fprintf(report->out,
                "  %s of the start is unexplained: the time is real, but accspy could not see "
                "its cause.\n",
                figure_share(ns, waited_ns).text);
}

/* A list after a lead, which goes on to another line only between its items. */
struct list {
    FILE *out;
    const char *lead;
    size_t column; /* 0 until it has an item */
};

/* Frees `item`. */
static void list_add(struct list *list, char *item) {
    size_t indent = strlen(list->lead);
    char *fitted = text_fit(item, TEXT_COLUMNS - indent - strlen(","));
    if (!list->column) {
        fputs(list->lead, list->out);
        list->column = indent;
    } else if (list->column + strlen(", ,") + text_width(fitted) > TEXT_COLUMNS) {
        fprintf(list->out, ",\n%*s", (int)indent, "");
        list->column = indent;
    } else {
        fputs(", ", list->out);
        list->column += strlen(", ");
    }
    fputs(fitted, list->out);
    list->column += text_width(fitted);
    free(fitted);
    free(item);
}

static void list_end(const struct list *list) {
    if (list->column)
        fputc('\n', list->out);
}

static void write_processes(const struct report *report) {
    struct list list = {report->out, "  By process: "};
    size_t limit = report_limit(report, PROCESSES_SHOWN);
    size_t count = 0;
    size_t folded = 0;
    int64_t folded_ns = 0;
    FOR_EACH_ROW(row, sql_text_start_processes(report->db)) {
        if (++count == 1 && row.later == 0)
            break;
        if (count > limit || (count == limit && row.later > 0)) {
            folded++;
            folded_ns += row.ns;
            continue;
        }
        char *command = label_command(row.command, COMMAND_COLUMNS);
        list_add(&list, string_format("%s %s (%s)", command, figure_time(row.ns).text,
                                      job_label(report->db, &report->job, row.process).text));
        free(command);
    }
    if (folded)
        list_add(&list, string_format("%zu more %s", folded, figure_time(folded_ns).text));
    list_end(&list);
}

/* A package's time has whatever happened while it was imported, such as compiling and loading. */
static void write_packages(const struct report *report) {
    struct list list = {report->out, "  By import:  "};
    size_t left = report_limit(report, PACKAGES_SHOWN);
    FOR_EACH_ROW(row, sql_text_start_packages(report->db)) {
        if (left-- == 0)
            break;
        char *item = text_fit(row.package, NAME_COLUMNS);
        text_append(&item, " %s", figure_time(row.ns).text);
        struct text_start_importer_row importer = sql_text_start_importer(report->db, row.package);
        if (importer.file) {
            char *file = text_fit_tail(lbasename(importer.file), NAME_COLUMNS);
            text_append(&item, " (%s:%lld)", file, (long long)importer.line);
            free(file);
        }
        list_add(&list, item);
    }
    list_end(&list);
}

void report_write_start(const struct report *report) {
    if (!report->has_start)
        return;
    sql_text_store_start_parts(report->db);
    struct text_start_row start = sql_text_start(report->db);
    fputc('\n', report->out);
    write_time(report, &start);
    write_milestones(report);
    write_parts(report, start.waited_ns);
    write_unexplained(report, start.waited_ns);
    write_processes(report);
    write_packages(report);
}
