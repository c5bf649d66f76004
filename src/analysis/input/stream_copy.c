/* Makes standard input or a pipe readable twice. */
#include "stream_copy.h"

#include "nccld/fd.h"
#include "nccld/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool copy_all(int from, FILE *to)
{
    char bytes[64 * 1024];
    ssize_t size;

    while ((size = read(from, bytes, sizeof bytes)) > 0)
        if (fwrite(bytes, 1, (size_t)size, to) != (size_t)size)
            return false;
    return size == 0 && fflush(to) == 0;
}

static bool copy_if_stream(struct arena *arena, struct target_file *file)
{
    bool is_stdin = strcmp(file->path, "-") == 0;

    /* The label of a file of ours points into its path, which must therefore stay. */
    if (file->ours || (!is_stdin && !S_ISFIFO(file->status.st_mode)))
        return true;

    /* With no copy the stream is still read once, and only the context is missing. */
    FILE *copy = tmpfile();
    if (!copy)
        return true;

    int from = is_stdin ? dup(STDIN_FILENO) : open(file->path, O_RDONLY | O_CLOEXEC);
    bool is_whole = from >= 0 && copy_all(from, copy) && fstat(fileno(copy), &file->status) == 0;
    if (!is_whole)
        complain("cannot copy %s to a temporary file: %s", file->label, strerror(errno));
    fd_close(&from);
    file->path = arena_string(arena, FD_LINK(fileno(copy)));
    return is_whole;
}

const struct target_file *copy_streams(struct arena *arena, const struct target_file *files,
                                       size_t count, bool *whole)
{
    struct target_file *copies = arena_copy(arena, files, count * sizeof *files);

    for (size_t i = 0; i < count; i++)
        *whole &= copy_if_stream(arena, &copies[i]);
    return copies;
}
