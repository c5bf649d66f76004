/* The pieces of which every command makes its JSON. */
#include "json.h"

#include "nccld/clock.h"
#include "nccld/log_name.h"
#include "nccld/utf8.h"

#include <stdio.h>

json_t *json_span(struct span text)
{
    struct buffer valid = {0};

    while (text.size) {
        bool ascii = (unsigned char)text.data[0] < 0x80;
        size_t size = ascii ? 1 : utf8_printable_size(text);

        buffer_append(&valid, size ? span_first(text, size) : SPAN("\xef\xbf\xbd"));
        text = span_skip(text, size ? size : 1);
    }

    json_t *string = must(valid.failed ? NULL : json_stringn(buffer_text(&valid), valid.size));
    buffer_free(&valid);
    return string;
}

json_t *json_text(const void *text)
{
    return json_span(span_of(text));
}

json_t *json_text_or_null(const char *text)
{
    return text && text[0] ? json_text(text) : json_null();
}

json_t *json_list(const struct list *items, json_t *(*item_json)(const void *item))
{
    json_t *array = must(json_array());

    for (size_t i = 0; i < items->count; i++)
        json_array_append_new(array, item_json(items->items[i]));
    return array;
}

json_t *json_number_at(const void *number)
{
    return json_integer(*(const int64_t *)number);
}

json_t *json_known(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

json_t *json_time(int64_t wall_ms)
{
    return wall_ms < 0 ? json_null() : json_string(CLOCK_TEXT(wall_ms));
}

json_t *json_step(int64_t step)
{
    return step < 0 ? json_null() : json_string(LOG_STEP_TEXT(step));
}

void print_json(json_t *value)
{
    json_dumpf(must(value), stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}
