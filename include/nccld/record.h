/* The `#nccld` records between NCCL's lines: one-line logfmt. docs/log-format.md lists them. */
#ifndef NCCLD_RECORD_H
#define NCCLD_RECORD_H

#include "nccld/buffer.h"

#define RECORD_FORMAT 1
#define RECORD_MARK "#nccld"
/* Every record, with its newline, is shorter than this. */
#define RECORD_LIMIT 2048

struct record {
    size_t size;
    char text[RECORD_LIMIT];
};

void record_begin(struct record *record, const char *kind, int64_t wall_ms);
/* `key` must hold no space, quote or `=`. False, with nothing added, if it does not fit. */
bool record_add(struct record *record, struct span key, struct span value);
/* As record_add, but a value that would take more than `room` bytes is cut and ends in "...". */
bool record_add_cut(struct record *record, struct span key, struct span value, size_t room);
bool record_add_number(struct record *record, struct span key, uint64_t value);
/* Adds `code` or `signal`. */
void record_add_wait_status(struct record *record, int wait_status);
/* The finished line, newline included. */
struct span record_end(struct record *record);

/* Splits a line, given without its line end, into the record's kind and its fields. */
bool record_parse(struct span line, struct span *kind, struct span *fields);
/* Takes the next field. `raw` is the value as written, quotes included. */
bool record_next_field(struct span *fields, struct span *key, struct span *raw);
bool record_find(struct span fields, struct span key, struct span *raw);
/* Appends the text that a raw value stands for. */
void record_unquote(struct span raw, struct buffer *out);

/*
 * True for a line that is the mark after any number of backslashes. The writer puts one more
 * backslash before a job's line of that form; a reader takes one off.
 */
bool record_lookalike(struct span line);

#endif
