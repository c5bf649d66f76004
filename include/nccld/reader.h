/*
 * Reads one file of any kind as lines and records, and keeps track of what the records say of the
 * lines. Undoes gzip, zstd, UTF-16 with a byte-order mark, CRLF, colours and no-break spaces.
 */
#ifndef NCCLD_READER_H
#define NCCLD_READER_H

#include "nccld/buffer.h"

#include <sys/stat.h>

/* A longer line comes in pieces of this size. */
#define READER_LINE_LIMIT (1024 * 1024)

struct reader;

struct reader_options {
    size_t buffer_size; /* 0: one that suits reading a file at a time. */
    bool reopen;        /* Hold no descriptor between reads, so that thousands can be open. */
    bool growing;       /* Hold back an unfinished last line, and read on after the end. */
    int64_t offset;     /* Start at this byte of a plain file, which may be within a line. */
    int64_t limit;      /* Stop after about so many bytes of the file, or of its text. 0: never. */
    /* What stat gave for the path, or NULL. A regular file must still be one, of that owner. */
    const struct stat *listed;
    bool limits_unpacking; /* Fail if it unpacks to more than 1,000 times its size. */
};

/*
 * A line or a record, never blank. Its spans last until the next read. A NUL hole or a lone CR
 * also ends a line, but only LF counts in `number`, which so agrees with `grep -n`.
 */
struct reader_entry {
    struct span text; /* With no line end; an escaped "#nccld" is restored. */
    uint64_t number;
    int64_t end;        /* The bytes of text up to here, with its line end. */
    bool cut;           /* The file, or a NUL hole, ended it. */
    struct span kind;   /* Empty unless it is a record. */
    struct span fields; /* A record's, for record_find. */
};

/* From the last `from` record. Each is -1 where none has said. */
struct reader_origin {
    int64_t time_ms;
    int64_t task;
    int64_t pid;
};

/* "-" is standard input; `options` may be NULL. NULL, with errno, if it cannot be opened. */
struct reader *reader_open(const char *path, const struct reader_options *options);
/* That errno in words. */
const char *reader_open_error(int number);
/* Takes NULL. */
void reader_close(struct reader *reader);

/* False at the end, or on a fault. */
bool reader_next(struct reader *reader, struct reader_entry *entry);

/* Why reading stopped early, or NULL. All that came before the fault has been given. */
const char *reader_error(const struct reader *reader);
bool reader_met_limit(const struct reader *reader);
/* With `reopen`: reading stopped because the file was renamed, removed or truncated. */
bool reader_lost_file(const struct reader *reader);
/* The uid of the very file that was opened. */
int64_t reader_owner(const struct reader *reader);
/* If the lost file is now at `path`, reads on from there, as a file that no longer grows. */
bool reader_find_file(struct reader *reader, const char *path);

/* Parses on demand, so ask only for the lines that matter. */
struct reader_origin reader_origin(struct reader *reader);

/* Whether the file's start, compressed or not, is that of a log that a plugin wrote on `host`. */
bool reader_is_log_of(int fd, struct span host);
/* Whether the last line of a file that is not compressed is an `end` record. */
bool reader_is_ended_log(int fd);

#endif
