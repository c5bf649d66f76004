/* Picking values out of NCCL's messages, and out of records. */
#ifndef ANALYSIS_INPUT_FIELDS_H
#define ANALYSIS_INPUT_FIELDS_H

#include "nccld/arena.h"
#include "nccld/span.h"

/*
 * For the lines that come too often for a pattern. Each function moves `rest` past what it took.
 * The first goes to the end of the first `label`, which has at least two bytes.
 */
bool take_past(struct span *rest, struct span label);
/* At most INT32_MAX. */
bool take_decimal(struct span *rest, int64_t *value);
/* Lower-case digits, with no 0x. */
bool take_hex(struct span *rest, uint64_t *value);
bool take_decimal_after(struct span *rest, struct span label, int64_t *value);
bool take_hex_after(struct span *rest, struct span label, uint64_t *value);

/* A record's field as it is written; empty if there is none. */
struct span field_word(struct span fields, const char *key);
/* The same without its quotes. It lasts until the next call. */
struct span field_text(struct span fields, const char *key);
/* Each is -1 if there is no such field. A step is as in log_name.h. */
int64_t field_number(struct span fields, const char *key);
int64_t field_time(struct span fields, const char *key);
int64_t field_step(struct span fields);

/* As a whole, so that 42 is not in 1042. */
bool holds_number(struct span text, int64_t wanted);

#endif
