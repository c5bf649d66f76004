/* Parsing lengths of time. */
#include "selection.h"

#include "analysis/input/pattern.h"

#include <stdlib.h>

/* About 1,000 years: far from any overflow, even in milliseconds. */
#define LONGEST 32e9
#define AMOUNT "^(?<amount>\\d{1,20}(?:\\.\\d{1,20})?)\\s*(?<unit>[a-zA-Z]*)\\s*"

/* Any start of a name will do. "mo" is none, so no month is taken for a minute. */
static const struct {
    const char *name;
    int64_t seconds;
} units[] = {
    {"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
    {"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"weeks", 7 * 86400},
};

static int64_t unit_seconds(struct span word)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (word.size && span_equals_nocase(word, span_first(span_of(units[i].name), word.size)))
            return units[i].seconds;
    return 0;
}

bool duration_parse(struct span text, int64_t bare_unit, int64_t *seconds)
{
    struct span rest = text = span_trim(text);
    double total = 0;

    for (struct parts parts; pattern_takes(AMOUNT, &rest, &parts);) {
        bool is_bare = part_text(&parts, "amount").size == text.size;
        int64_t unit = is_bare ? bare_unit : unit_seconds(part_text(&parts, "unit"));
        char digits[48];

        span_copy(part_text(&parts, "amount"), digits, sizeof digits);
        double amount = strtod(digits, NULL);
        if (!unit && (!is_bare || amount > 0))
            return false;
        total += amount * (double)unit;
    }
    if (!text.size || rest.size || total > LONGEST)
        return false;
    *seconds = (int64_t)total;
    return true;
}
