#include "collector/cli/time_option.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int64_t time_option_parse(const char *text) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"us", 1e3}, {"\xc2\xb5s", 1e3},
                 {"ms", 1e6}, {"s", 1e9},  {"min", 6e10}};
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double value = strtod(text, &end);
    if (digits == 0 || end != text + digits)
        return UNKNOWN;
    end += strspn(end, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);
        if (strncasecmp(end, units[i].name, length) == 0 &&
            !end[length + strspn(end + length, " ")] && value * units[i].ns < 1e18)
            return llround(value * units[i].ns);
    }
    return value == 0 && !*end ? 0 : UNKNOWN;
}

int64_t time_option_require(const struct command *command, const char *option, const char *text) {
    int64_t ns = time_option_parse(text);
    if (ns == UNKNOWN)
        cli_refuse(command, "%s takes a time with a unit, such as 50ms or 2s, not '%s'", option,
                   text);
    return ns;
}
