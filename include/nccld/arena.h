/* Memory that is freed all at once. Start from {0}. */
#ifndef NCCLD_ARENA_H
#define NCCLD_ARENA_H

#include "nccld/buffer.h"

#include <stdarg.h>

struct arena {
    struct chunk *chunks;
    char *next;
    size_t room;
    size_t size; /* Of all its chunks. */
};

/* Zeroed, and never NULL: with no memory the program ends. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *item, size_t size)
    __attribute__((returns_nonnull));
/* A pointer to a copy of a variable, or of a compound literal. */
#define ARENA_COPY(arena, ...) arena_copy(arena, &(__VA_ARGS__), sizeof(__VA_ARGS__))
/* NULL stays NULL. */
const char *arena_string(struct arena *arena, const char *text);
const char *arena_text(struct arena *arena, struct span text);
const char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* As buffer_append_printable makes it. */
const char *arena_printable(struct arena *arena, struct span text);
/* Keeps the buffer's text, and frees the buffer. */
const char *arena_take(struct arena *arena, struct buffer *buffer);
void arena_free(struct arena *arena);

#endif
