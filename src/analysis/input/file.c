/* Reading a file that may be rotated, removed or truncated between two reads. */
#include "file.h"

#include "nccld/fd.h"
#include "nccld/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY)

/* Gives `fd` back if it is a regular file of `owner`, and else closes it. */
static int keep_if_file_of(int fd, uid_t owner)
{
    struct stat status;

    if (fd < 0)
        return -1;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == owner)
        return fd;
    close(fd);
    errno = FILE_REPLACED;
    return -1;
}

/*
 * Root may be reading, and the owner can put anything at the path. So this waits for no FIFO or
 * lease, and looks at a link's target before it opens that, since opening a device can have
 * effects.
 */
static int open_file_of(const char *path, uid_t owner)
{
    int fd = open(path, OPEN_FLAGS | O_NONBLOCK | O_NOFOLLOW);

    if (fd >= 0 || errno != ELOOP)
        return keep_if_file_of(fd, owner);

    int target = keep_if_file_of(open(path, O_PATH | O_CLOEXEC), owner);
    if (target < 0)
        return -1;
    fd = open(FD_LINK(target), OPEN_FLAGS | O_NONBLOCK);
    close(target);
    return fd;
}

/* Whether `fd` is the file that we have been reading. Learns more of its head if there is more. */
static bool recognise(struct file *file)
{
    char head[sizeof file->head];
    struct stat status;

    if (fstat(file->fd, &status) != 0 || status.st_ino != file->inode ||
        status.st_size < file->offset)
        return false;

    ssize_t size = pread(file->fd, head, sizeof head, 0);
    if (size < (ssize_t)file->head_size || memcmp(head, file->head, file->head_size) != 0)
        return false;
    file->head_size = (size_t)size;
    memcpy(file->head, head, file->head_size);
    return true;
}

bool file_open(struct file *file, const char *path, const struct reader_options *options)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;

    *file = (struct file){.offset = options->offset};
    if (is_stdin)
        file->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (options->listed && S_ISREG(options->listed->st_mode))
        file->fd = open_file_of(path, options->listed->st_uid);
    else
        file->fd = open(path, OPEN_FLAGS);
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return false;
    if (file->offset && lseek(file->fd, file->offset, SEEK_SET) < 0)
        return false;
    file->inode = status.st_ino;
    file->owner = status.st_uid;
    if (!options->reopen || is_stdin || !S_ISREG(status.st_mode))
        return true;
    if (recognise(file)) {
        file->path = must(strdup(path));
        fd_close(&file->fd);
    }
    return true;
}

void file_close(struct file *file)
{
    fd_close(&file->fd);
    free(file->path);
}

static ssize_t read_by_path(struct file *file, char *out, size_t capacity)
{
    file->fd = open_file_of(file->path, file->owner);
    if (file->fd < 0 && errno != ENOENT && errno != ESTALE)
        return -1;
    file->lost = file->fd < 0 || !recognise(file);

    ssize_t size = file->lost ? 0 : pread(file->fd, out, capacity, file->offset);
    fd_close(&file->fd);
    return size;
}

ssize_t file_read(struct file *file, char *out, size_t capacity)
{
    ssize_t size;

    if (file->lost)
        return 0;
    do
        size = file->path ? read_by_path(file, out, capacity) : read(file->fd, out, capacity);
    while (size < 0 && errno == EINTR);
    if (size > 0)
        file->offset += size;
    return size;
}

void file_skip_hole(struct file *file)
{
    if (file->path)
        file->fd = open_file_of(file->path, file->owner);
    else
        file->offset = lseek(file->fd, 0, SEEK_CUR); /* Standard input may not begin at 0. */

    off_t next = lseek(file->fd, file->offset, SEEK_DATA);
    if (next < 0 && errno == ENXIO)
        next = lseek(file->fd, 0, SEEK_END);
    file->offset = MAX(file->offset, next);
    if (file->path)
        fd_close(&file->fd);
}

bool file_find(struct file *file, const char *path)
{
    file->fd = open_file_of(path, file->owner);

    bool found = file->fd >= 0 && recognise(file);
    fd_close(&file->fd);
    if (!found)
        return false;
    free(file->path);
    file->path = must(strdup(path));
    file->lost = false;
    return true;
}
