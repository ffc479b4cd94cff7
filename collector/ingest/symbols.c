#include "collector/ingest/symbols.h"

#include "collector/base/memory.h"
#include "collector/frameworks/roles.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct function {
    uint64_t address;
    uint64_t bytes;
    const char *name;
};

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    struct function *functions; /* by address; libdw would scan the whole table for each lookup */
    size_t function_count;
    bool has_lines;
};

static int by_address(const void *left, const void *right) {
    const struct function *a = left;
    const struct function *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void index_functions(struct symbols *symbols) {
    int count = dwfl_module_getsymtab(symbols->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
            *ARRAY_APPEND(symbols->functions, symbols->function_count) =
                (struct function){address, symbol.st_size, name};
    }
    if (symbols->function_count)
        qsort(symbols->functions, symbols->function_count, sizeof(struct function), by_address);
}

/* With this variable, which some systems set for everyone, libdw would tell a server the build id
 * of each file that lacks its lines. A command that accspy runs later still gets it. */
static int find_local_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word checksum,
                                char **path) {
    static const char variable[] = "DEBUGINFOD_URLS";
    const char *value = getenv(variable);
    char *urls = value ? xstrdup(value) : NULL;
    if (urls)
        unsetenv(variable);
    int fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, path);
    if (urls)
        setenv(variable, urls, 1);
    free(urls);
    return fd;
}

struct symbols *symbols_open(const char *path) {
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = find_local_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    /* No report shows a line of the C library, whose tables take 25 MB to unpack, or of an
     * interpreter, in whose tables one search can take 50 ms. */
    struct place place = {.object = path};
    symbols->has_lines = !role_is_system(place) && !role_is_interpreter(place);
    symbols->session = dwfl_begin(&callbacks);
    if (symbols->session) {
        symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
        dwfl_report_end(symbols->session, NULL, NULL);
    }
    if (!symbols->module) {
        symbols_close(symbols);
        return NULL;
    }
    index_functions(symbols);
    return symbols;
}

void symbols_close(struct symbols *symbols) {
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    free(symbols->functions);
    free(symbols);
}

static int holds_address(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const struct function *function = element;
    return address < function->address ? -1 : address - function->address >= function->bytes;
}

static const char *function_at(const struct symbols *symbols, uint64_t address) {
    const struct function *function =
        symbols->function_count ? bsearch(&address, symbols->functions, symbols->function_count,
                                          sizeof *function, holds_address)
                                : NULL;
    return function ? function->name : NULL;
}

/* libdw's index may be missing (clang writes none), or claim a gap for the unit before it. */
static Dwarf_Die *unit_at(struct symbols *symbols, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(symbols->module, address, bias);
    if (unit)
        return dwarf_haspc(unit, address - *bias) > 0 ? unit : NULL;
    while ((unit = dwfl_module_nextcu(symbols->module, unit, bias)))
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *name_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static struct source_place call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined) {
    struct source_place place = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &value) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place.file = dwarf_filesrc(files, value, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &value) == 0)
        place.line = (int)value;
    return place;
}

static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address) {
    int status = dwarf_child(scope, scope);
    while (status == 0 && dwarf_haspc(scope, address) <= 0)
        status = dwarf_siblingof(scope, scope);
    return status == 0;
}

/* dwarf_getscopes fails, and leaks, for a call that was inlined from another unit. */
static size_t add_callers(Dwarf_Die *unit, Dwarf_Addr address,
                          struct source_place places[SYMBOLS_INLINE_MAX]) {
    Dwarf_Die *inlined = NULL;
    size_t depth = 0;
    for (Dwarf_Die scope = *unit; enter_scope(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            *ARRAY_APPEND(inlined, depth) = scope;
    size_t count = 1;
    while (depth-- > 0) {
        places[count - 1].function = name_of(&inlined[depth]);
        count += count < SYMBOLS_INLINE_MAX; /* past the limit, the outermost still counts */
        places[count - 1] = call_site_of(unit, &inlined[depth]);
    }
    free(inlined);
    return count;
}

size_t symbols_resolve(struct symbols *symbols, uint64_t address,
                       struct source_place places[SYMBOLS_INLINE_MAX]) {
    places[0] = (struct source_place){0};
    size_t count = 1;
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = symbols->has_lines ? unit_at(symbols, address, &bias) : NULL;
    if (unit) {
        Dwarf_Line *line = dwarf_getsrc_die(unit, address - bias);
        if (line && dwarf_lineno(line, &places[0].line) == 0)
            places[0].file = dwarf_linesrc(line, NULL, NULL);
        count = add_callers(unit, address - bias, places);
    }
    places[count - 1].function = function_at(symbols, address);
    return count;
}
