/*
 * Looks at the two ends of a log. Its name proves nothing: Slurm's `%x.%A.%a.out` gives a job's own
 * output one like it. Root runs this on users' files, so it reads a fixed amount.
 */
#include "nccld/fd.h"
#include "nccld/line.h"
#include "nccld/reader.h"
#include "nccld/record.h"

#include <sys/param.h>
#include <unistd.h>

#define TEXT_SIZE 8192
/* zstd gives nothing until it has a whole block, of up to 128 KiB. */
#define PACKED_SIZE (160 * 1024)

/* With no records, the first of NCCL's lines must be from the host that the file is named for. */
static bool starts_log(struct reader *reader, struct span host)
{
    struct reader_entry entry;
    struct line line;

    for (size_t size = 0; size < TEXT_SIZE && reader_next(reader, &entry);
         size += entry.text.size) {
        if (entry.kind.size && entry.number == 1)
            return true;
        if (line_parse(entry.text, &line) && line.host.size)
            return span_equals(span_take_until(&line.host, '.'), span_take_until(&host, '.'));
    }
    return false;
}

bool reader_is_log_of(int fd, struct span host)
{
    const struct reader_options options = {.buffer_size = TEXT_SIZE, .limit = PACKED_SIZE};
    struct reader *reader = reader_open(FD_LINK(fd), &options);
    bool is_log = reader && starts_log(reader, host);

    reader_close(reader);
    return is_log;
}

bool reader_is_ended_log(int fd)
{
    char tail[2 * RECORD_LIMIT];
    ssize_t size =
        pread(fd, tail, sizeof tail, MAX(lseek(fd, 0, SEEK_END) - (off_t)sizeof tail, 0));
    struct span rest = span_trim((struct span){tail, (size_t)MAX(size, 0)});
    struct span line = rest;

    while (rest.size)
        line = span_take_until(&rest, '\n');
    return span_starts_with(line, SPAN(RECORD_MARK " end "));
}
