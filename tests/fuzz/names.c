/* Paths, log names, jobs and lengths of time. */
#include "fuzz.h"

#include "cli/selection.h"
#include "nccld/path.h"
#include "nccld/target.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static const struct placeholder host = {'h', "%h"};
    const struct span text = {data, size};
    struct buffer escaped = {0};
    struct buffer expanded = {0};
    struct log_name name;
    struct target_job job;
    struct span part;
    int64_t seconds;

    path_escape(text, &escaped);
    path_expand(buffer_span(&escaped), &host, 1, &expanded);
    assert(span_equals(buffer_span(&expanded), text));
    path_expand(text, &host, 1, &expanded);
    assert(path_find_placeholder(text, "hj") <= size);
    for (struct span rest = text; path_take_part(&rest, &part);)
        assert(part.size && lies_within(part, text));
    assert(path_split(text, &part).size + part.size == size);

    /* `gather` makes a file of any name that passes. */
    if (log_name_parse(text, &name))
        assert(data[0] != '.' && !span_find(text, SPAN("/")) && !span_find(text, SPAN("\0")));
    if (target_parse_job(text, &job))
        assert(job.job >= 0 && (job.array_task < 0 || job.het_offset < 0));
    if (duration_parse(text, 1, &seconds))
        assert(seconds >= 0);
    buffer_free(&escaped);
    buffer_free(&expanded);
    return 0;
}
