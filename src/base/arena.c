/* An arena grows by chunks, small at first, since a job may have thousands of tiny steps. */
#include "nccld/arena.h"

#include "nccld/output.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_CHUNK 1024
#define LARGEST_CHUNK (256 * 1024)
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

struct chunk {
    struct chunk *older;
    alignas(uint64_t) char data[];
};

static size_t next_chunk_size(const struct arena *arena)
{
    size_t size = SMALLEST_CHUNK + arena->size / 2;

    return size < LARGEST_CHUNK ? size : LARGEST_CHUNK;
}

static char *add_chunk(struct arena *arena, size_t size)
{
    struct chunk *chunk = must(calloc(1, sizeof *chunk + size));

    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->size += size;
    return chunk->data;
}

/* One call costs less than a fault for each page. Before Linux 5.14 it fails, and does no harm. */
static void map_now(char *chunk, size_t size)
{
    size_t offset = (uintptr_t)chunk % (size_t)getpagesize();

    madvise(chunk - offset, size, MADV_POPULATE_WRITE);
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
    if (size >= arena->room) {
        size_t chunk_size = next_chunk_size(arena);

        if (size > chunk_size / 4)
            return add_chunk(arena, size);
        arena->next = add_chunk(arena, chunk_size);
        arena->room = chunk_size;
        if (chunk_size == LARGEST_CHUNK)
            map_now(arena->next, chunk_size);
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

const char *arena_text(struct arena *arena, struct span text)
{
    char *copy = arena_alloc(arena, text.size + 1);

    span_copy(text, copy, text.size + 1);
    return copy;
}

void *arena_copy(struct arena *arena, const void *item, size_t size)
{
    return memcpy(arena_alloc(arena, size), item, size);
}

const char *arena_string(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, span_of(text)) : NULL;
}

const char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char *text;
    int size = vasprintf(&text, format, arguments);

    if (size < 0)
        must(NULL);
    const char *copy = arena_text(arena, (struct span){text, (size_t)size});

    free(text);
    return copy;
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = arena_vprintf(arena, format, arguments);

    va_end(arguments);
    return text;
}

const char *arena_take(struct arena *arena, struct buffer *buffer)
{
    if (buffer->failed)
        must(NULL);

    const char *copy = arena_text(arena, buffer_span(buffer));
    buffer_free(buffer);
    return copy;
}

const char *arena_printable(struct arena *arena, struct span text)
{
    struct buffer printable = {0};

    buffer_append_printable(&printable, text);
    return arena_take(arena, &printable);
}

void arena_free(struct arena *arena)
{
    struct chunk *chunk = arena->chunks; /* The arena may itself lie in one. */

    *arena = (struct arena){0};
    while (chunk) {
        struct chunk *older = chunk->older;

        free(chunk);
        chunk = older;
    }
}
