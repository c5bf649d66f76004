/*
 * Any bytes as the lines that the table of messages reads. A byte from 0x80 up, with the next,
 * stands for a row's sample.
 */
#include "source.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct buffer text = {0};

    buffer_append(&text, SPAN("output\n"));
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)data[i] < FIRST_PHRASE_BYTE || i + 1 == size) {
            buffer_append(&text, (struct span){&data[i], 1});
            continue;
        }
        i++;
        size_t row = (unsigned char)data[i] % wording_source.count;
        buffer_append(&text, span_of(wording_source.messages[row].sample));
    }
    return fuzz_output(&text);
}
