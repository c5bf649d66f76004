/* Writing and reading `#nccld` records. */
#include "nccld/record.h"

#include "nccld/clock.h"
#include "nccld/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

/* Leaves room for the newline. */
#define FIELDS_LIMIT (RECORD_LIMIT - 2)
#define CUT_MARK "..."

/* Bytes with a short escape, and the letter of each. */
static const char escaped_bytes[] = {'"', '\\', '\n', '\r', '\t'};
static const char escape_letters[] = {'"', '\\', 'n', 'r', 't'};
static const char hex_digits[16] = {'0', '1', '2', '3', '4', '5', '6', '7',
                                    '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'};

static void put(struct record *record, struct span text)
{
    if (text.size)
        memcpy(record->text + record->size, text.data, text.size);
    record->size += text.size;
}

/* Takes one character of `value`, and returns it as it stands between quotes. */
static struct span take_encoded(struct span *value, char scratch[4])
{
    unsigned char byte = (unsigned char)value->data[0];
    const char *special = memchr(escaped_bytes, byte, sizeof escaped_bytes);
    size_t size = special ? 0 : utf8_printable_size(*value);
    struct span plain = span_first(*value, size);

    *value = span_skip(*value, size ? size : 1);
    if (size)
        return plain;
    scratch[0] = '\\';
    if (special) {
        scratch[1] = escape_letters[special - escaped_bytes];
        return (struct span){scratch, 2};
    }
    scratch[1] = 'x';
    scratch[2] = hex_digits[byte >> 4];
    scratch[3] = hex_digits[byte & 15];
    return (struct span){scratch, 4};
}

/* The size of `value` as written. It equals the plain size only if no quotes are needed. */
static size_t written_size(struct span value)
{
    bool quoted = !value.size;
    size_t size = 0;
    char scratch[4];

    while (value.size) {
        struct span piece = take_encoded(&value, scratch);

        quoted |= piece.data == scratch || piece.data[0] == ' ' || piece.data[0] == '=';
        size += piece.size;
    }
    return quoted ? size + 2 : size;
}

void record_begin(struct record *record, const char *kind, int64_t wall_ms)
{
    char time[CLOCK_TEXT_SIZE];

    clock_format(wall_ms, time);
    record->size = 0;
    put(record, SPAN(RECORD_MARK " "));
    put(record, span_of(kind));
    put(record, SPAN(" time="));
    put(record, (struct span){time, sizeof time - 1});
}

bool record_add_cut(struct record *record, struct span key, struct span value, size_t room)
{
    size_t size = written_size(value);
    bool cut = size > room;
    struct span closing = cut ? SPAN(CUT_MARK "\"") : SPAN("\"");
    char scratch[4];

    if (cut)
        size = room;
    if ((cut && size <= closing.size) || record->size + key.size + 2 + size > FIELDS_LIMIT)
        return false;
    put(record, SPAN(" "));
    put(record, key);
    put(record, SPAN("="));
    if (!cut && size == value.size) {
        put(record, value);
        return true;
    }

    size_t end = record->size + size - closing.size;
    put(record, SPAN("\""));
    while (value.size) {
        struct span piece = take_encoded(&value, scratch);

        if (record->size + piece.size > end)
            break;
        put(record, piece);
    }
    put(record, closing);
    return true;
}

bool record_add(struct record *record, struct span key, struct span value)
{
    return record_add_cut(record, key, value, SIZE_MAX);
}

bool record_add_number(struct record *record, struct span key, uint64_t value)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%" PRIu64, value);
    return record_add(record, key, span_of(digits));
}

void record_add_wait_status(struct record *record, int wait_status)
{
    if (WIFSIGNALED(wait_status))
        record_add_number(record, SPAN("signal"), (uint64_t)WTERMSIG(wait_status));
    else
        record_add_number(record, SPAN("code"), (uint64_t)WEXITSTATUS(wait_status));
}

struct span record_end(struct record *record)
{
    record->text[record->size] = '\n';
    return (struct span){record->text, record->size + 1};
}

bool record_parse(struct span line, struct span *kind, struct span *fields)
{
    if (!span_take_prefix(&line, SPAN(RECORD_MARK " ")))
        return false;

    size_t size = 0;
    while (size < line.size && line.data[size] != ' ')
        size++;
    *kind = span_first(line, size);
    *fields = span_skip(line, size + 1);
    return size > 0;
}

bool record_next_field(struct span *fields, struct span *key, struct span *raw)
{
    size_t size = 0;

    while (fields->size && fields->data[0] == ' ')
        *fields = span_skip(*fields, 1);
    if (!fields->size)
        return false;
    while (size < fields->size && fields->data[size] != '=' && fields->data[size] != ' ')
        size++;
    *key = span_first(*fields, size);
    *fields = span_skip(*fields, size);
    span_take_prefix(fields, SPAN("="));
    if (!fields->size || fields->data[0] != '"') {
        *raw = span_take_until(fields, ' ');
        return true;
    }
    for (size = 1; size < fields->size && fields->data[size] != '"'; size++)
        size += fields->data[size] == '\\';
    *raw = span_first(*fields, size + 1);
    *fields = span_skip(*fields, size + 1);
    return true;
}

bool record_find(struct span fields, struct span key, struct span *raw)
{
    struct span found;
    struct span value;

    while (record_next_field(&fields, &found, &value))
        if (span_equals(found, key)) {
            *raw = value;
            return true;
        }
    return false;
}

/* `rest` begins just after a backslash. An unknown escape stands for itself. */
static char take_escaped(struct span *rest)
{
    const char *letter =
        rest->size ? memchr(escape_letters, rest->data[0], sizeof escape_letters) : NULL;

    if (letter) {
        *rest = span_skip(*rest, 1);
        return escaped_bytes[letter - escape_letters];
    }
    if (rest->size < 3 || rest->data[0] != 'x')
        return '\\';

    const char *high = memchr(hex_digits, rest->data[1], sizeof hex_digits);
    const char *low = memchr(hex_digits, rest->data[2], sizeof hex_digits);
    if (!high || !low)
        return '\\';
    *rest = span_skip(*rest, 3);
    return (char)((high - hex_digits) * 16 + (low - hex_digits));
}

void record_unquote(struct span raw, struct buffer *out)
{
    if (!span_take_prefix(&raw, SPAN("\""))) {
        buffer_append(out, raw);
        return;
    }
    while (raw.size && raw.data[0] != '"') {
        char byte = raw.data[0];

        raw = span_skip(raw, 1);
        if (byte == '\\')
            byte = take_escaped(&raw);
        buffer_append(out, (struct span){&byte, 1});
    }
}

bool record_lookalike(struct span line)
{
    while (line.size && line.data[0] == '\\')
        line = span_skip(line, 1);
    return span_starts_with(line, SPAN(RECORD_MARK));
}
