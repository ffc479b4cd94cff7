#include "collector/export/heading.h"

#include "collector/base/memory.h"

char *heading_capture(const struct report *report, void (*write)(const struct report *)) {
    char *text = NULL;
    size_t bytes = 0;
    struct report captured = *report;
    captured.out = open_memstream(&text, &bytes);
    if (!captured.out)
        xmalloc_failed(0);
    write(&captured);
    fclose(captured.out);
    return text;
}

void heading_store(const struct report *report) {
    db_script(report->db, "CREATE TEMP TABLE e_heading (lead, text)");
    char *heading = heading_capture(report, report_write_heading);
    char *rest = NULL;
    int64_t row = 0;
    for (char *line = strtok_r(heading, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *text = line[0] == ' ' ? NULL : strchr(line, ':');
        if (text) {
            *text++ = '\0';
            row = db_run(report->db, "INSERT INTO e_heading VALUES (:lead, trim(:text))", NULL,
                         TEXTS(line, text));
        } else {
            db_run(report->db,
                   "UPDATE e_heading SET text = text || ' ' || trim(:more) WHERE rowid = ?",
                   INTS(row), TEXTS(line));
        }
    }
    free(heading);
}
