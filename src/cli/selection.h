/* The options that choose steps: --since and --user, and the times that people type. */
#ifndef CLI_SELECTION_H
#define CLI_SELECTION_H

#include "command.h"
#include "nccld/span.h"

#define OPTION_SINCE(variable, help)               \
    {                                              \
        "since", 's', "TIME", help, variable, NULL \
    }
#define OPTION_USER(variable)                                        \
    {                                                                \
        "user", 'u', "NAME", "only this user's jobs", variable, NULL \
    }

#define SINCE_HELP                                                           \
    "TIME is such as 12h, \"3 days ago\", yesterday, 18:00, 2026-03-01 or\n" \
    "\"2026-03-01 18:00\". It is local time, unless it ends in Z, UTC or +01:00.\n"

/* Each refuses a bad choice, and then exits. A NULL `text` gives NO_TIME, or NULL. */
int64_t selection_since(const struct command *command, const char *text, int64_t now_ms);
/* A uid becomes its name, if it has one. The result lasts until the program ends. */
const char *selection_user(const struct command *command, const char *text);

/* duration.c */
#define DURATION_FORMS "a time such as 90s, 30m, 12h, 7d or 2w"

/* `7d`, `1.5 Hours`, `1h30m`. A bare number counts in `bare_unit` seconds; 0 refuses all but 0. */
bool duration_parse(struct span text, int64_t bare_unit, int64_t *seconds);

/*
 * `7d`, `3 days ago`, `now-2h`, `yesterday 18:00`, `18:00`, `2026-03-01T18:00+01:00`,
 * `@1772388000`. With no zone it is local time. Both times are seconds since 1970.
 */
bool point_in_time_parse(struct span text, int64_t now, int64_t *seconds);

#endif
