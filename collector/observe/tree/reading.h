/* Which file a process is reading. The system names it only while a thread waits for storage. At
 * other times it is the one large file that is open or mapped, or the one whose position moves. */
#pragma once

#include "collector/observe/tree/tree.h"

/* The path of a descriptor, in the log, or 0. */
uint32_t reading_name(struct tree *tree, const struct member *member, int fd);

/* Goes through a process's descriptors: each is noted, and then the choice is made. */
struct open_files {
    size_t count, moved_count;
    struct open_file last, moved;
    struct open_file chosen; /* the earlier choice, if that is still among them */
    bool has_endless_source;
};

void reading_note(struct tree *tree, struct member *member, int fd, const char *target,
                  struct open_files *files);
void reading_choose(struct member *member, const struct open_files *files);

/* For each look: whether a file is chosen, and nothing shows that what the thread has read since
 * its last look came from it. */
bool reading_was_elsewhere(const struct member *member, struct watched_thread *thread,
                           struct task_io io);

/* For a thread that takes page faults: adds what they mapped of large files to the look. */
void reading_by_faults(struct tree *tree, struct member *member, struct look_entry *look);
