/* Any bytes as the lines that src/analysis/sources/remarks.c folds, with words that have a tone. */
#include "source.h"

static const struct message words[] = {
    {.pattern = PHRASE("\nsrun: error: gpu-2: task 1: Exited with exit code 1\n")},
    {.pattern = PHRASE("\n1: ")},
    {.pattern = PHRASE("\n[rank2]: ")},
    {.pattern = PHRASE("error: ")},
    {.pattern = PHRASE("FATAL")},
    {.pattern = PHRASE("cannot ")},
    {.pattern = PHRASE("core dumped")},
    {.pattern = PHRASE("\x1b[31m")},
    {.pattern = PHRASE("\xc3\xa9")},
};

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    return fuzz_source(&(struct source){words, COUNT_OF(words), NULL}, data, size);
}
