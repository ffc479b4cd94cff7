#include "schema/config.h"

#include "common/at_load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "ACCSPY_"
#define SPACES " \t\r\n"

/* strcasecmp follows the program's locale, in which "I" need not be a capital "i". */
static bool is_one_of(const char *value, const char *words) {
    char needle[16] = " ";
    size_t length = strlen(value);
    if (length == 0 || length > sizeof needle - 3 || strchr(value, ' '))
        return false;
    for (size_t i = 0; i < length; i++)
        needle[i + 1] = (char)(value[i] >= 'A' && value[i] <= 'Z' ? value[i] + 32 : value[i]);
    needle[length + 1] = ' ';
    return strstr(words, needle) != NULL;
}

static bool is_on(const char *value) {
    return is_one_of(value, " 1 on true yes ");
}

static bool is_off(const char *value) {
    return is_one_of(value, " 0 off false no ");
}

static bool set_output(struct config *into, const char *value) {
    for (const char *at = strchr(value, '%'); at; at = strchr(at + 2, '%'))
        if (!at[1] || !strchr("ephr%", at[1]))
            return false;
    strcpy(into->output, value);
    return true;
}

static bool set_gpu(struct config *into, const char *value) {
    into->gpu = is_off(value) ? GPU_OFF : is_one_of(value, " sampled ") ? GPU_SAMPLED : GPU_FULL;
    return is_off(value) || is_on(value) || is_one_of(value, " full sampled ");
}

static bool set_host(struct config *into, const char *value) {
    into->host = is_off(value) ? HOST_OFF : HOST_ON;
    return is_on(value) || is_off(value);
}

static bool set_stacks(struct config *into, const char *value) {
    into->stacks = is_off(value)               ? STACKS_OFF
                   : is_one_of(value, " all ") ? STACKS_ALL
                                               : STACKS_COLD;
    return is_off(value) || is_on(value) || is_one_of(value, " cold all ");
}

static bool set_summary(struct config *into, const char *value) {
    into->summary = is_on(value);
    return is_on(value) || is_off(value);
}

static bool set_quiet(struct config *into, const char *value) {
    into->quiet = is_on(value);
    return is_on(value) || is_off(value);
}

static bool set_debug(struct config *into, const char *value) {
    into->debug = is_on(value);
    return is_on(value) || is_off(value);
}

static bool set_max_mb(struct config *into, const char *value) {
    size_t digits = strspn(value, "0123456789");
    uint64_t mb = strtoull(value, NULL, 10);
    if (value[digits] || digits > 9 || mb == 0)
        return false;
    into->max_mb = mb;
    return true;
}

static bool set_command(struct config *into, const char *value) {
    into->keeps_whole_command = is_one_of(value, " full ");
    return is_one_of(value, " safe full ");
}

static bool set_cupti(struct config *into, const char *value) {
    strcpy(into->cupti, value);
    return true;
}

static bool set_watcher(struct config *into, const char *value) {
    char *rest;
    into->watcher.pid = (int32_t)strtol(value, &rest, 10);
    into->watcher.is_of_command = true;
    into->watcher.token = *rest == ':' ? strtoull(rest + 1, NULL, 10) : 0;
    return true;
}

/* Those of schema/early.h, which are not for the shim. */
static bool pass_over(struct config *into, const char *value) {
    (void)into, (void)value;
    return true;
}

/* One that has nothing `accepted` comes last, and is only for accspy itself to set. */
static const struct setting {
    const char *name;
    bool (*set)(struct config *into, const char *value);
    const char *accepted;
} settings[] = {
    {"OUTPUT", set_output, "a path, which may hold %e, %p, %h, %r and %%"},
    {"GPU", set_gpu, "full, sampled or off"},
    {"STACKS", set_stacks, "cold, all or off"},
    {"SUMMARY", set_summary, "1, on, true, yes, 0, off, false or no"},
    {"QUIET", set_quiet, "1, on, true, yes, 0, off, false or no"},
    {"MAX_MB", set_max_mb, "a whole number of megabytes, from 1 to 999999999"},
    {"CUPTI", set_cupti, "the path of a libcupti.so"},
    {"HOST", set_host, "1, on, true, yes, 0, off, false or no"},
    {"COMMAND", set_command, "safe or full"},
    {"DEBUG", set_debug, "1, on, true, yes, 0, off, false or no"},
    {"WATCHER", set_watcher, ""},
    {"EARLY", pass_over, ""},
    {"NOTES", pass_over, ""},
};
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

static void warn(struct config *into, const char *entry, const char *problem, const char *advice) {
    size_t used = strlen(into->warnings);
    char *line = into->warnings + used;
    size_t room = sizeof into->warnings - used;
    int length = snprintf(line, room, "ignoring %.80s: %s%s\n", entry, problem, advice);
    if ((size_t)length >= room) {
        *line = '\0';
        return;
    }
    for (char *at = line; at < line + length - 1; at++)
        if (*at == '\n')
            *at = '?';
}

/* The value is left out, as it may be some other program's secret. */
static void warn_unknown(struct config *into, const char *entry) {
    char variable[81];
    snprintf(variable, sizeof variable, "%.*s=***", (int)strcspn(entry, "="), entry);
    char names[256] = "";
    for (size_t i = 0, used = 0; i < SETTING_COUNT && *settings[i].accepted; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s" PREFIX "%s", i ? ", " : "",
                                 settings[i].name);
    warn(into, variable, "no such setting; there are ", names);
}

static void parse_entry(struct config *into, const char *entry) {
    const char *name = entry + strlen(PREFIX);
    size_t name_length = strcspn(name, "=");
    const struct setting *setting = NULL;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (strlen(settings[i].name) == name_length && !memcmp(settings[i].name, name, name_length))
            setting = &settings[i];
    if (!setting || !name[name_length]) {
        warn_unknown(into, entry);
        return;
    }

    const char *start = name + name_length + 1;
    start += strspn(start, SPACES);
    size_t length = strlen(start);
    while (length > 0 && strchr(SPACES, start[length - 1]))
        length--;
    if (length == 0)
        return;

    char value[PATH_MAX];
    snprintf(value, sizeof value, "%.*s", (int)length, start);
    if (length >= sizeof value || !setting->set(into, value))
        warn(into, entry, "the value must be ", setting->accepted);
}

RUN_AT_LOAD void config_parse(struct config *into, char *const *environment) {
    into->gpu = GPU_FULL;
    into->host = HOST_ON;
    into->stacks = STACKS_COLD;
    into->summary = into->quiet = into->debug = into->keeps_whole_command = false;
    into->max_mb = 4096;
    const volatile char *name = program_invocation_short_name; /* so that no function is called */
    for (size_t i = 0; name && i < NAME_MAX && name[i]; i++)
        into->program[i] = name[i];
    for (; environment && *environment; environment++)
        if (**environment == 'A' && strncmp(*environment, PREFIX, strlen(PREFIX)) == 0)
            parse_entry(into, *environment);
}

/* Negative unless the variable is a whole number. */
static long read_number(const char *name) {
    const char *value = name ? getenv(name) : NULL;
    size_t digits = value ? strspn(value, "0123456789") : 0;
    return digits > 0 && digits < 10 && !value[digits] ? strtol(value, NULL, 10) : -1;
}

/* A process inherits the variables of every launcher above it, and the innermost one's count.
 * mpirun starts its daemons with srun, so MPI's come before Slurm's. RANK is set beneath both by
 * torchrun and its like, but also above them by pods and shells, and then its world is no larger.
 */
static long find_rank(void) {
    static const struct {
        const char *rank;
        const char *size;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", NULL},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    };
    /* A batch script has SLURM_PROCID=0, though it is no task of any step. */
    bool is_batch_script = getenv("SLURM_JOB_ID") && read_number("SLURM_STEP_ID") < 0;
    long plain = read_number("RANK");
    if (plain >= 0 && getenv("TORCHELASTIC_RUN_ID"))
        return plain;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers - is_batch_script; i++) {
        long rank = read_number(launchers[i].rank);
        long size = read_number(launchers[i].size);
        if (rank >= 0)
            return plain >= 0 && (size < 0 || read_number("WORLD_SIZE") > size) ? plain : rank;
    }
    return plain;
}

struct output_fields config_output_fields(const struct config *config) {
    static char host[HOST_NAME_MAX + 1];
    gethostname(host, sizeof host - 1);
    return (struct output_fields){
        .program = config->program,
        .host = host,
        .pid = getpid(),
        .rank = find_rank(),
    };
}

bool config_expand_output(const char *pattern, const struct output_fields *fields,
                          char path[PATH_MAX]) {
    size_t used = 0;
    for (const char *at = *pattern ? pattern : "accspy-%e-%p.sqlite"; *at && used < PATH_MAX;
         at++) {
        char *end = path + used;
        size_t room = PATH_MAX - used;
        char field = *at == '%' ? *++at : '\0';
        if (field == 'e' || field == 'h')
            used +=
                (size_t)snprintf(end, room, "%s", field == 'e' ? fields->program : fields->host);
        else if (field == 'p')
            used += (size_t)snprintf(end, room, "%ld", fields->pid);
        else if (field == 'r')
            used += (size_t)snprintf(end, room, "%ld", fields->rank < 0 ? 0 : fields->rank);
        else
            used += (size_t)snprintf(end, room, "%c", *at);
    }
    return used < PATH_MAX;
}
