/* gzip, zstd and UTF-16 behind one streaming interface. Functions that return text return a fault.
 */
#ifndef ANALYSIS_INPUT_CONVERTER_H
#define ANALYSIS_INPUT_CONVERTER_H

#include "nccld/span.h"

struct converter;

/* Each tells its formats by the first bytes, and leaves `converter` NULL for any other. */
const char *converter_open_unpacker(struct span start, struct converter **converter);
const char *converter_open_decoder(struct span start, struct converter **converter);
/* Takes NULL. */
void converter_close(struct converter *converter);
/* Moves `in` past what it used. `size` is the room in `out`, and then what was written. */
const char *converter_run(struct converter *converter, struct span *in, char *out, size_t *size);
/* Whether the data may end here. */
bool converter_is_whole(const struct converter *converter);

#endif
