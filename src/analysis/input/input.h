/* A file's text: its bytes decompressed and turned into UTF-8, as its first bytes call for. */
#ifndef ANALYSIS_INPUT_INPUT_H
#define ANALYSIS_INPUT_INPUT_H

#include "file.h"

struct stage {
    char *data;
    struct span left; /* What it has pulled and not yet used. */
    bool is_sniffed, has_failed;
    struct converter *converter; /* NULL if it has nothing to do. */
};

struct input {
    struct file file;
    struct reader_options options;
    int64_t file_bytes, text_bytes;
    const char *error;
    struct stage unpacking, decoding;
};

/* False, with errno. Call input_close either way. */
bool input_open(struct input *input, const char *path, const struct reader_options *options);
void input_close(struct input *input);

/* `capacity` is at least INPUT_LEAST_READ. Zero at the end, or on a fault. */
#define INPUT_LEAST_READ 256
size_t input_read(struct input *input, char *out, size_t capacity);
bool input_met_limit(const struct input *input);

#endif
