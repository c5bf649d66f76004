/* Picking values out of NCCL's messages, and out of records. */
#include "fields.h"
#include "nccld/clock.h"
#include "nccld/log_name.h"
#include "nccld/record.h"

#include <string.h>

bool take_past(struct span *rest, struct span label)
{
    if (rest->size < label.size)
        return false;

    /* Labels are short and near, where memmem's setup costs more than it saves. */
    const char *end = rest->data + rest->size;
    const char *stop = end - label.size + 1;
    for (const char *at = rest->data; (at = memchr(at, label.data[0], (size_t)(stop - at))); at++)
        if (at[1] == label.data[1] && memcmp(at, label.data, label.size) == 0) {
            *rest = (struct span){at + label.size, (size_t)(end - at) - label.size};
            return true;
        }
    return false;
}

bool take_hex(struct span *rest, uint64_t *value)
{
    uint64_t number = 0;
    size_t size = 0;

    for (; size < rest->size; size++) {
        unsigned digit = (unsigned char)rest->data[size] - (unsigned)'0';
        unsigned letter = (unsigned char)rest->data[size] - (unsigned)'a';

        if (digit > 9 && letter > 5)
            break;
        number = number << 4 | (digit <= 9 ? digit : letter + 10);
    }
    *value = number;
    *rest = span_skip(*rest, size);
    return size > 0;
}

bool take_decimal(struct span *rest, int64_t *value)
{
    uint64_t number;

    if (!span_take_number(rest, &number) || number > INT32_MAX)
        return false;
    *value = (int64_t)number;
    return true;
}

bool take_decimal_after(struct span *rest, struct span label, int64_t *value)
{
    return take_past(rest, label) && take_decimal(rest, value);
}

bool take_hex_after(struct span *rest, struct span label, uint64_t *value)
{
    return take_past(rest, label) && take_hex(rest, value);
}

struct span field_word(struct span fields, const char *key)
{
    struct span word;

    return record_find(fields, span_of(key), &word) ? word : SPAN("");
}

struct span field_text(struct span fields, const char *key)
{
    static struct buffer text;

    buffer_clear(&text);
    record_unquote(field_word(fields, key), &text);
    return span_of(buffer_text(&text));
}

int64_t field_number(struct span fields, const char *key)
{
    uint64_t number;

    if (!span_to_number(field_word(fields, key), &number) || number > INT64_MAX)
        return -1;
    return (int64_t)number;
}

bool holds_number(struct span text, int64_t wanted)
{
    for (uint64_t number; text.size; text = span_skip(text, 1))
        if (span_take_number(&text, &number) && number == (uint64_t)wanted)
            return true;
    return false;
}

int64_t field_time(struct span fields, const char *key)
{
    struct span word = field_word(fields, key);
    int64_t wall_ms;

    return clock_take(&word, &wall_ms) && wall_ms >= 0 ? wall_ms : -1;
}

int64_t field_step(struct span fields)
{
    uint32_t step;

    return log_step_parse(field_word(fields, "step"), &step) ? (int64_t)step : -1;
}
