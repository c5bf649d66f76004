/*
 * Cuts a file's text into lines and records. The map of this folder:
 *
 *   target.c   which files a command's arguments name
 *   jobs.c     which of them are one job's
 *   file.c     a file's bytes, with or without a descriptor held
 *   input.c    its text, through converter.c (gzip, zstd, UTF-16)
 *   reader.c   lines and records, in place in one buffer
 *   pattern.c  regular expressions
 *   prefix.c   what launchers put before a line
 *   fields.c   labelled values in a line or a record
 */
#include "nccld/reader.h"

#include "fields.h"
#include "input.h"
#include "nccld/output.h"
#include "nccld/record.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Small enough to stay in a core's cache between the read and the scan. */
#define USUAL_BUFFER_SIZE (128 * 1024)
/* A progress bar writes many CRs and no LF, so each search for an LF goes only this far. */
#define SEARCH_SIZE 512
#define NO_BREAK_SPACE "\xc2\xa0"
#define ESCAPE '\x1b'
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    struct input input;

    char *data;
    size_t capacity;
    int64_t passed; /* The bytes before `data`. */
    size_t begin;   /* From here to `end` is not yet given. */
    size_t end;
    size_t scanned; /* So many bytes from `begin` are known to hold no line end. */
    bool has_cr, has_nul;
    bool needs_repair; /* The buffer may hold a colour code, or a web page's no-break space. */
    bool mid_line;     /* `begin` follows a lone CR, or a piece of an overlong line. */
    uint64_t number;   /* Of the line at `begin`. */

    struct span unread_from; /* The fields of a `from` that nobody has asked about. */
    struct reader_origin origin;
};

static const struct reader_origin unknown_origin = {-1, -1, -1};

struct reader *reader_open(const char *path, const struct reader_options *options)
{
    struct reader_options chosen = options ? *options : (struct reader_options){0};
    struct reader *reader = must(calloc(1, sizeof *reader));

    if (!input_open(&reader->input, path, &chosen)) {
        int cause = errno;

        reader_close(reader);
        errno = cause;
        return NULL;
    }
    reader->capacity =
        chosen.buffer_size ? chosen.buffer_size + INPUT_LEAST_READ : USUAL_BUFFER_SIZE;
    reader->data = must(malloc(reader->capacity));
    reader->number = 1;
    reader->origin = unknown_origin;
    return reader;
}

const char *reader_open_error(int number)
{
    return number == FILE_REPLACED ? "it was replaced after it was listed" : strerror(number);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    input_close(&reader->input);

    free(reader->data);
    free(reader);
}

static bool may_need_repair(const char *text, size_t size)
{
    return memchr(text, NO_BREAK_SPACE[1], size) || memchr(text, ESCAPE, size);
}

static void look_for_odd_bytes(struct reader *reader, size_t from)
{
    reader->has_cr = memchr(reader->data + from, '\r', reader->end - from) != NULL;
    reader->has_nul = memchr(reader->data + from, '\0', reader->end - from) != NULL;
    reader->needs_repair = may_need_repair(reader->data, reader->end);
}

/* Reads more behind the unfinished line, which holds no CR or NUL. */
static bool refill(struct reader *reader)
{
    size_t kept = reader->end - reader->begin;

    reader_origin(reader); /* Its record is about to leave the buffer. */
    memmove(reader->data, reader->data + reader->begin, kept);

    reader->passed += (int64_t)reader->begin;
    reader->begin = 0;
    reader->end = kept;
    if (reader->capacity - kept < INPUT_LEAST_READ) {
        reader->capacity *= 2;
        reader->data = must(realloc(reader->data, reader->capacity));
    }

    size_t size = input_read(&reader->input, reader->data + kept, reader->capacity - kept);
    reader->end += size;
    look_for_odd_bytes(reader, kept);
    return size > 0;
}

/* Returns `limit` if the byte is not there. */
static const char *find_before(const char *from, const char *limit, char byte)
{
    const char *found = memchr(from, byte, (size_t)(limit - from));

    return found ? found : limit;
}

static const char *find_line_end(const struct reader *reader, const char *from, const char *end)
{
    if (!reader->has_cr && !reader->has_nul)
        return memchr(from, '\n', (size_t)(end - from));
    while (from < end) {
        const char *limit = from + MIN(end - from, SEARCH_SIZE);
        const char *found = find_before(from, limit, '\n');

        found = find_before(from, found, '\r');
        if (reader->has_nul)
            found = find_before(from, found, '\0');
        if (found < limit)
            return found;
        from = limit;
    }
    return NULL;
}

/* The size of the code that sets a colour or moves a progress bar's cursor here, or 0. */
static size_t measure_colour(struct span text)
{
    size_t size = 2;

    if (!span_starts_with(text, SPAN("\x1b[")))
        return 0;
    while (size < text.size && text.data[size] >= '0' && text.data[size] <= ';')
        size++;
    return size < text.size && strchr("mKA", text.data[size]) ? size + 1 : 0;
}

/* Drops colours and makes spaces plain. Returns the new size. */
static size_t repair(char *text, size_t size)
{
    size_t kept = 0;

    for (struct span rest = {text, size}; rest.size;) {
        size_t colour = measure_colour(rest);

        if (colour) {
            rest = span_skip(rest, colour);
        } else if (span_take_prefix(&rest, SPAN(NO_BREAK_SPACE))) {
            text[kept++] = ' ';
        } else {
            text[kept++] = rest.data[0];
            rest = span_skip(rest, 1);
        }
    }
    return kept;
}

/* Takes the next line, even an empty one. */
static bool take_line(struct reader *reader, struct reader_entry *entry)
{
    const char *found;
    size_t size;

    for (;;) {
        const char *begin = reader->data + reader->begin;

        size = MIN(reader->end - reader->begin, READER_LINE_LIMIT);
        found = find_line_end(reader, begin + reader->scanned, begin + size);
        if (found)
            size = (size_t)(found - begin);
        if (found || size == READER_LINE_LIMIT)
            break;
        reader->scanned = size;
        if (refill(reader))
            continue;
        if (!size || reader_lost_file(reader))
            return false;
        if (reader->input.options.growing && !reader_error(reader))
            return false;
        break;
    }
    entry->text = (struct span){reader->data + reader->begin, size};
    if (reader->needs_repair && may_need_repair(entry->text.data, size))
        entry->text.size = repair(reader->data + reader->begin, size);
    entry->number = reader->number;
    entry->cut = found ? *found == '\0' : size < READER_LINE_LIMIT;
    reader->begin += size + (found != NULL);
    while (found && *found == '\0' && reader->begin < reader->end && !reader->data[reader->begin])
        reader->begin++;
    reader->scanned = 0;
    reader->number += found && *found == '\n';
    /* Until the first LF, CR may be the file's own line end. */
    reader->mid_line = !found || (*found == '\r' && reader->number > 1);
    return true;
}

static bool is_blank(struct span text)
{
    return !text.size || ((unsigned char)text.data[0] <= ' ' && !span_trim(text).size);
}

/* Takes the next line if it is whole, in the buffer, and needs no repair. Nearly all are. */
static bool take_plain_line(struct reader *reader, struct reader_entry *entry)
{
    const char *begin = reader->data + reader->begin;

    if (reader->has_cr || reader->has_nul || reader->needs_repair)
        return false;
    if (reader->mid_line || reader->scanned)
        return false;

    const char *found = memchr(begin, '\n', reader->end - reader->begin);
    if (!found || (signed char)begin[0] <= ' ' || found - begin >= READER_LINE_LIMIT)
        return false;
    entry->text = span_between(begin, found);
    entry->number = reader->number++;
    entry->cut = false;
    reader->begin = (size_t)(found + 1 - reader->data);
    return true;
}

__attribute__((noinline)) static void recognise_record(struct reader *reader,
                                                       struct reader_entry *entry)
{
    if (!record_parse(entry->text, &entry->kind, &entry->fields)) {
        if (entry->text.data[0] == '\\' && record_lookalike(entry->text))
            entry->text = span_skip(entry->text, 1);
    } else if (span_equals(entry->kind, SPAN("from"))) {
        reader->unread_from = entry->fields;
        reader->origin = unknown_origin;
    } else if (span_equals(entry->kind, SPAN("step"))) {
        reader->unread_from.size = 0;
        reader->origin = unknown_origin;
    }
}

/* Takes the next line that is not blank. `starts_line` is false for a piece after the first. */
__attribute__((noinline)) static bool take_any_line(struct reader *reader,
                                                    struct reader_entry *entry, bool *starts_line)
{
    do {
        *starts_line = !reader->mid_line;
        if (!take_line(reader, entry))
            return false;
        /* Files that were joined by cat each bring their own mark. */
        span_take_prefix(&entry->text, SPAN(BYTE_ORDER_MARK));
    } while (is_blank(entry->text));
    return true;
}

bool reader_next(struct reader *reader, struct reader_entry *entry)
{
    bool starts_line = true;

    if (!take_plain_line(reader, entry) && !take_any_line(reader, entry, &starts_line))
        return false;
    entry->end = reader->passed + (int64_t)reader->begin;
    entry->kind.data = entry->fields.data = entry->text.data;
    entry->kind.size = entry->fields.size = 0;
    if (starts_line && (entry->text.data[0] == '#' || entry->text.data[0] == '\\'))
        recognise_record(reader, entry);
    return true;
}

const char *reader_error(const struct reader *reader)
{
    return reader->input.error;
}

bool reader_met_limit(const struct reader *reader)
{
    return input_met_limit(&reader->input);
}

bool reader_lost_file(const struct reader *reader)
{
    return reader->input.file.lost;
}

int64_t reader_owner(const struct reader *reader)
{
    return reader->input.file.owner;
}

bool reader_find_file(struct reader *reader, const char *path)
{
    bool found = file_find(&reader->input.file, path);

    reader->input.options.growing &= !found;
    return found;
}

struct reader_origin reader_origin(struct reader *reader)
{
    struct span fields = reader->unread_from;

    if (fields.size)
        reader->origin = (struct reader_origin){
            field_time(fields, "time"), field_number(fields, "task"), field_number(fields, "pid")};
    reader->unread_from.size = 0;
    return reader->origin;
}
