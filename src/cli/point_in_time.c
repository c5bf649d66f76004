/* Parsing points in time. */
#include "selection.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define LONGEST_TEXT 64

/* Moves on only if the whole format matches. */
static bool take(const char **rest, const char *format, struct tm *fields)
{
    struct tm read = *fields;
    const char *end = strptime(*rest, format, &read);

    if (!end)
        return false;
    *fields = read;
    *rest = end + strspn(end, " ");
    return true;
}

static bool parse_age(struct span text, int64_t now, int64_t *seconds)
{
    int64_t age;

    span_take_prefix(&text, SPAN("NOW"));
    text = span_trim(text);
    span_take_prefix(&text, SPAN("-"));
    if (span_ends_with(text, SPAN("AGO")))
        text.size -= strlen("AGO");
    if (!duration_parse(text, 0, &age))
        return false;
    *seconds = now - age;
    return true;
}

/* mktime would take 30 February for a day in March. */
static bool is_real_date(struct tm fields)
{
    int day = fields.tm_mday;

    timegm(&fields);
    return fields.tm_mday == day;
}

static bool parse_date(const char *rest, int64_t now, int64_t *seconds)
{
    struct tm fields;

    localtime_r(&(time_t){now}, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;

    bool yesterday = take(&rest, "YESTERDAY", &fields);
    bool has_day = yesterday || take(&rest, "TODAY", &fields) || take(&rest, "%Y-%m-%d", &fields) ||
                   take(&rest, "%Y/%m/%d", &fields);
    if (has_day)
        take(&rest, "T", &fields);

    bool has_time = take(&rest, "%I:%M %p", &fields) || take(&rest, "%I %p", &fields) ||
                    take(&rest, "%H:%M:%S", &fields) || take(&rest, "%H:%M", &fields);
    /* Our own times have a fraction. */
    if (has_time && rest[0] == '.')
        rest += 1 + strspn(rest + 1, DIGITS);
    fields.tm_gmtoff = 0;

    bool has_zone = take(&rest, "UTC", &fields) || take(&rest, "%z", &fields);
    if (*rest || (!has_day && !has_time))
        return false;
    /* A day-first date such as 01/03/26 would read as one in the year 1. */
    if (fields.tm_year < 70 || !is_real_date(fields))
        return false;

    long offset = fields.tm_gmtoff;
    fields.tm_mday -= yesterday;
    fields.tm_isdst = -1;
    *seconds = has_zone ? timegm(&fields) - offset : mktime(&fields);
    /* A time of day alone is the last time that the clock showed it. */
    if (!has_day && *seconds > now) {
        fields.tm_mday--;
        fields.tm_isdst = -1;
        *seconds = has_zone ? timegm(&fields) - offset : mktime(&fields);
    }
    return true;
}

bool point_in_time_parse(struct span text, int64_t now, int64_t *seconds)
{
    char capitals[LONGEST_TEXT + 1] = "";
    uint64_t number;

    text = span_trim(text);
    if (text.size > LONGEST_TEXT)
        return false;
    for (size_t i = 0; i < text.size; i++)
        capitals[i] = (char)toupper((unsigned char)text.data[i]);
    if (span_take_prefix(&text, SPAN("@")) && span_to_number(text, &number) &&
        number <= UINT32_MAX) {
        *seconds = (int64_t)number;
        return true;
    }
    return parse_date(capitals, now, seconds) || parse_age(span_of(capitals), now, seconds);
}
