/*
 * A node may send only regular files, with our names, of the job that was asked for, and within the
 * limits. Each gets its name only once it is whole, by a rename, so no link is written through.
 */
#include "gather.h"

#include "nccld/fd.h"
#include "nccld/log_name.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define LONGEST_LINE 1024
#define MOST_CHATTER (1024 * 1024)

struct header {
    uint64_t size, modified, mode_digits, inode;
    struct span name;
};

static void fail(struct receiver *receiver, const char *why)
{
    buffer_clear(&receiver->problem);
    buffer_append(&receiver->problem, span_of(why));
    receiver->state = RECEIVER_FAILED;
}

static void fail_to_write(struct receiver *receiver)
{
    const char *cause = strerror(errno);

    fail(receiver, "cannot write ");
    buffer_printf(&receiver->problem, "%s: %s", receiver->name, cause);
    receiver->store->write_failed = true;
}

static bool parse_header(struct span line, struct header *header)
{
    uint64_t *const numbers[] = {&header->size, &header->modified, &header->mode_digits,
                                 &header->inode};

    if (!span_take_prefix(&line, SPAN(GATHER_FILE)))
        return false;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!span_to_number(span_take_until(&line, ' '), numbers[i]))
            return false;
    header->name = line;
    return header->modified <= INT64_MAX;
}

/* A host's name may differ from its node's, but no node speaks for another. */
static bool is_wanted(const struct receiver *receiver, struct span text)
{
    const struct gather_store *store = receiver->store;
    struct log_name name;
    char job[16];

    if (text.size > NAME_MAX || !log_name_parse(text, &name))
        return false;
    snprintf(job, sizeof job, "%" PRIu32, name.job);
    if (!host_set_has(&store->jobs, span_of(job)) || (store->step >= 0 && name.step != store->step))
        return false;
    return span_equals(name.host, receiver->node) ||
           (!host_set_has(&store->nodes, name.host) && !host_set_has(&store->files, text));
}

/* Where the output folder is the out-dir itself, a copy must not replace the live file. */
static bool is_the_original(const struct receiver *receiver, const struct header *header)
{
    struct stat status;

    return fstatat(receiver->store->folder, receiver->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && status.st_ino == header->inode &&
           (uint64_t)status.st_size >= header->size;
}

static void create_temporary(struct receiver *receiver, const struct header *header)
{
    /* The mode came in octal, so its last digit is the others'. */
    bool was_public = header->mode_digits % 10 >= 4;
    /* The mode is its user's choice, and root may have read what that user cannot. */
    mode_t mode = was_public && geteuid() != 0 ? 0644 : 0600;
    unsigned long long salt = 0;

    if (getrandom(&salt, sizeof salt, 0) == sizeof salt) {
        snprintf(receiver->temporary_name, sizeof receiver->temporary_name, ".nccld-gather.%llx",
                 salt);
        receiver->fd = openat(receiver->store->folder, receiver->temporary_name,
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
    if (receiver->fd < 0)
        fail_to_write(receiver);
}

static void begin_file(struct receiver *receiver, const struct header *header)
{
    if (++receiver->files > GATHER_MOST_FILES) {
        fail(receiver, "it has more than 100,000 files of the job");
        return;
    }
    if (header->size > receiver->store->max_bytes - receiver->bytes) {
        fail(receiver, "its logs are larger than --max-size");
        return;
    }
    receiver->bytes += header->size;
    receiver->left = header->size;
    receiver->modified = (time_t)header->modified;
    receiver->state = RECEIVER_IN_FILE;
    if (!is_wanted(receiver, header->name))
        return;
    span_copy(header->name, receiver->name, sizeof receiver->name);
    receiver->kept++;
    if (is_the_original(receiver, header)) {
        host_set_add(&receiver->store->files, header->name);
        receiver->store->bytes += header->size;
    } else {
        create_temporary(receiver, header);
    }
}

static void discard_temporary(struct receiver *receiver)
{
    if (receiver->fd >= 0)
        unlinkat(receiver->store->folder, receiver->temporary_name, 0);
    fd_close(&receiver->fd);
}

static void finish_file(struct receiver *receiver)
{
    struct gather_store *store = receiver->store;
    const struct timespec times[2] = {{0, UTIME_OMIT}, {receiver->modified, 0}};
    struct stat status;

    receiver->state = RECEIVER_BETWEEN_FILES;
    if (receiver->fd < 0 || !is_wanted(receiver, span_of(receiver->name))) {
        discard_temporary(receiver);
        return;
    }
    futimens(receiver->fd, times);

    /* NFS reports a full disk at close. */
    bool written = fstat(receiver->fd, &status) == 0;
    written &= close(receiver->fd) == 0;
    receiver->fd = -1;
    if (!written ||
        renameat(store->folder, receiver->temporary_name, store->folder, receiver->name) != 0) {
        fail_to_write(receiver);
        unlinkat(store->folder, receiver->temporary_name, 0);
        return;
    }
    host_set_add(&store->files, span_of(receiver->name));
    store->bytes += (uint64_t)status.st_size;
}

static void read_between_files(struct receiver *receiver, struct span line)
{
    struct header header;

    if (parse_header(line, &header)) {
        begin_file(receiver, &header);
    } else if (span_take_prefix(&line, SPAN(GATHER_DENIED))) {
        if (!receiver->problem.size && is_wanted(receiver, line))
            buffer_printf(&receiver->problem, "cannot read %.*s there", SPAN_ARGS(line));
    } else if (span_equals(line, SPAN(GATHER_END))) {
        receiver->state = RECEIVER_DONE;
    } else {
        fail(receiver, "its answer is garbled");
    }
}

static void read_line(struct receiver *receiver, struct span line)
{
    if (receiver->state == RECEIVER_BETWEEN_FILES)
        read_between_files(receiver, line);
    else if (receiver->state == RECEIVER_AFTER_FILE && span_equals(line, SPAN(GATHER_SENT)))
        finish_file(receiver);
    else if (receiver->state == RECEIVER_AFTER_FILE && line.size)
        fail(receiver, "a file shrank while it was sent, or the answer is garbled");
    else if (span_equals(line, SPAN(GATHER_BEGIN)))
        receiver->state = RECEIVER_BETWEEN_FILES;
    else if (span_equals(line, SPAN(GATHER_BEGIN "\r")))
        fail(receiver,
             "the command gives it a terminal, which would change the files: leave out -t");
}

static void feed_line(struct receiver *receiver, struct span *bytes)
{
    size_t before = bytes->size;
    struct span piece = span_take_until(bytes, '\n');

    buffer_append(&receiver->line, span_first(piece, LONGEST_LINE - receiver->line.size));
    receiver->chatter += before - bytes->size;
    if (receiver->chatter > MOST_CHATTER + receiver->files * LONGEST_LINE) {
        fail(receiver, "it sends something other than logs");
    } else if (piece.size < before) {
        read_line(receiver, buffer_span(&receiver->line));
        buffer_clear(&receiver->line);
    }
}

static void feed_file(struct receiver *receiver, struct span *bytes)
{
    struct span piece = span_first(*bytes, receiver->left);

    *bytes = span_skip(*bytes, piece.size);
    receiver->left -= piece.size;
    if (receiver->fd >= 0 && fd_write_all(receiver->fd, piece) < piece.size)
        fail_to_write(receiver);
    else if (!receiver->left)
        receiver->state = RECEIVER_AFTER_FILE;
}

void receiver_begin(struct receiver *receiver, struct gather_store *store, struct span node)
{
    *receiver = (struct receiver){.store = store, .node = node, .fd = -1};
}

bool receiver_feed(struct receiver *receiver, struct span bytes)
{
    while (bytes.size && receiver->state < RECEIVER_DONE) {
        if (receiver->state == RECEIVER_IN_FILE)
            feed_file(receiver, &bytes);
        else
            feed_line(receiver, &bytes);
    }
    return receiver->state < RECEIVER_DONE;
}

void receiver_free(struct receiver *receiver)
{
    discard_temporary(receiver);
    buffer_free(&receiver->problem);
    buffer_free(&receiver->line);
}
