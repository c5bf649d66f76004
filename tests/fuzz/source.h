/*
 * Fuzzes one source of a job's output: alone, and behind the logs of a step, whose processes its
 * lines can name. A byte from 0x80 up stands for one of the source's phrases.
 */
#ifndef TESTS_FUZZ_SOURCE_H
#define TESTS_FUZZ_SOURCE_H

#include "analysis/sources/source.h"
#include "diagnosed.h"

#define FIRST_PHRASE_BYTE 0x80

#define HOST_LOG(host, task)                                                              \
    "#nccld step time=2025-03-01T03:00:00.000Z host=gpu-" host " job=7 step=0 tasks=3 "   \
    "node_tasks=1 level=INFO uptime=1000 nodes=gpu-[1-3]\n"                               \
    "#nccld from time=2025-03-01T03:00:01.000Z task=" task " pid=10" task "\n"            \
    "gpu-" host ":10" task ":1 [0] NCCL INFO comm 0x1 rank " task " nranks 3 busId 1000 " \
    "commId 0x1 - Init COMPLETE\n"                                                        \
    "#nccld exit time=2025-03-01T03:00:09.000Z task=" task " code=1\n"

/* Frees the text. */
static inline int fuzz_output(struct buffer *text)
{
    check_diagnosis(buffer_span(text));
    check_joined_diagnosis(SPAN(HOST_LOG("1", "0") HOST_LOG("2", "1") HOST_LOG("3", "2")),
                           buffer_span(text));
    buffer_free(text);
    return 0;
}

static inline int fuzz_source(const struct source *source, const char *data, size_t size)
{
    struct buffer text = {0};
    /* The first line keeps the text from being taken for a compressed file. */
    buffer_append(&text, SPAN("output\n"));
    for (size_t i = 0; i < size; i++) {
        size_t byte = (unsigned char)data[i];

        if (byte >= FIRST_PHRASE_BYTE)
            buffer_append(&text, message_phrase(&source->messages[byte % source->count]));
        else
            buffer_append(&text, (struct span){&data[i], 1});
    }
    return fuzz_output(&text);
}

#endif
