/*
 * The decoding stage pulls from the unpacking stage, which pulls from the file. A plain file passes
 * through neither's buffer after its first few bytes.
 */
#include "input.h"

#include "converter.h"
#include "nccld/output.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

/* Enough to tell a format, and less than any reader's buffer. */
#define SNIFF_SIZE 128
#define STAGE_SIZE 8192
/* Logs pack about 20 times, so only a file that is made to waste our time goes past this. */
#define LARGEST_PACKING_RATIO 1000

static size_t read_stage(struct input *input, struct stage *stage, char *out, size_t capacity);

bool input_met_limit(const struct input *input)
{
    return MAX(input->file_bytes, input->text_bytes) >= input->options.limit;
}

static size_t read_file(struct input *input, char *out, size_t capacity)
{
    if (input->error || input_met_limit(input))
        return 0;

    ssize_t size = file_read(&input->file, out,
                             MIN(capacity, (size_t)(input->options.limit - input->file_bytes)));
    if (size < 0)
        input->error = strerror(errno);
    if (size <= 0)
        return 0;
    input->file_bytes += size;
    /* Text holds no NUL, so one may begin a hole. A sparse file can have terabytes of those. */
    if (out[size - 1] == '\0' && input->unpacking.is_sniffed && !input->unpacking.converter)
        file_skip_hole(&input->file);
    return (size_t)size;
}

static size_t read_source(struct input *input, const struct stage *stage, char *out,
                          size_t capacity)
{
    if (stage == &input->decoding)
        return read_stage(input, &input->unpacking, out, capacity);
    return read_file(input, out, capacity);
}

/* Pulls more behind what is left, up to `limit` bytes in all. */
static bool pull(struct input *input, struct stage *stage, size_t limit)
{
    size_t kept = stage->left.size;

    if (!stage->data)
        stage->data = must(malloc(STAGE_SIZE));
    else if (kept)
        memmove(stage->data, stage->left.data, kept);
    size_t size = read_source(input, stage, stage->data + kept, limit - kept);
    stage->left = (struct span){stage->data, kept + size};
    return size > 0;
}

/* Pulls the first bytes, which a pipe may give one by one. A growing file may have none yet. */
static void sniff(struct input *input, struct stage *stage)
{
    const size_t longest_magic = 4;

    while (stage->left.size < longest_magic && pull(input, stage, SNIFF_SIZE))
        ;
    stage->is_sniffed = stage->left.size > 0;

    const char *fault = stage == &input->decoding
                            ? converter_open_decoder(stage->left, &stage->converter)
                            : converter_open_unpacker(stage->left, &stage->converter);
    stage->has_failed = fault != NULL;
    if (fault)
        input->error = fault;
}

/* For a stage with nothing to do: gives what it sniffed, then steps aside. */
static size_t pass(struct input *input, struct stage *stage, char *out, size_t capacity)
{
    struct span given = span_first(stage->left, capacity);

    if (!given.size)
        return read_source(input, stage, out, capacity);
    memcpy(out, given.data, given.size);
    stage->left = span_skip(stage->left, given.size);
    if (!stage->left.size) {
        free(stage->data);
        stage->data = NULL;
    }
    return given.size;
}

/* The compressed data has run out, and there is no other reason for that. */
static bool is_cut_short(const struct input *input, const struct stage *stage)
{
    if (input->error || input->options.growing)
        return false;
    if (input->file.lost || input_met_limit(input))
        return false;
    return !converter_is_whole(stage->converter);
}

static size_t read_stage(struct input *input, struct stage *stage, char *out, size_t capacity)
{
    if (!stage->is_sniffed)
        sniff(input, stage);
    if (!stage->is_sniffed || stage->has_failed)
        return 0;
    if (!stage->converter)
        return pass(input, stage, out, capacity);

    while (input->text_bytes < input->options.limit) {
        size_t unused = stage->left.size;
        size_t size = capacity;
        const char *fault = converter_run(stage->converter, &stage->left, out, &size);

        input->text_bytes += (int64_t)size;
        if (input->options.limits_unpacking &&
            input->text_bytes > LARGEST_PACKING_RATIO * input->file_bytes)
            fault = "it unpacks to more than 1,000 times its size";
        stage->has_failed = fault != NULL;
        if (fault)
            input->error = fault;
        if (fault || size)
            return size;
        if (stage->left.size == unused && !pull(input, stage, STAGE_SIZE))
            break;
    }
    if (is_cut_short(input, stage))
        input->error = "the compressed data is cut short";
    return 0;
}

size_t input_read(struct input *input, char *out, size_t capacity)
{
    return read_stage(input, &input->decoding, out, capacity);
}

bool input_open(struct input *input, const char *path, const struct reader_options *options)
{
    *input = (struct input){.options = *options};
    if (!options->limit)
        input->options.limit = INT64_MAX;
    input->unpacking.is_sniffed = input->decoding.is_sniffed = options->offset > 0;
    return file_open(&input->file, path, options);
}

void input_close(struct input *input)
{
    file_close(&input->file);
    converter_close(input->unpacking.converter);
    converter_close(input->decoding.converter);
    free(input->unpacking.data);
    free(input->decoding.data);
}
