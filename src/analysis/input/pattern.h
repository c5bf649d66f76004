/* Regular expressions with named parts, as PCRE2 has them. */
#ifndef ANALYSIS_INPUT_PATTERN_H
#define ANALYSIS_INPUT_PATTERN_H

#include "nccld/span.h"

#define MOST_PARTS 16

#define NUMBER(name) "(?<" name ">\\d+)"
#define SIGNED(name) "(?<" name ">-?\\d+)"
#define HOST "(?<host>[\\w.-]+)"

/* What a pattern has matched. */
struct parts {
    const void *pattern;
    struct span texts[MOST_PARTS];
};

/*
 * Seeks the pattern anywhere in the text, or only at its start if the pattern begins with ^. The
 * pattern must be a constant, since it is known by its address. `parts` may be NULL.
 */
bool pattern_finds(const char *pattern, struct span text, struct parts *parts);
/* The same, and moves `rest` past the match. */
bool pattern_takes(const char *pattern, struct span *rest, struct parts *parts);

/* Empty if the pattern has no such part, or the text lacks it. */
struct span part_text(const struct parts *parts, const char *name);
/* `otherwise` stands in for a part that is not there, or is beyond INT32_MAX. */
int64_t part_number(const struct parts *parts, const char *name, int64_t otherwise);

#endif
