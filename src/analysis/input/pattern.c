/* A pattern is compiled when it is first used, since most are never needed. */
#include "pattern.h"

#include "nccld/containers.h"
#include "nccld/output.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* A line may be anyone's, so the work on it is bounded. Past this many steps it does not match. */
#define MOST_STEPS 100000

static struct {
    struct arena arena;
    struct table compiled;
    pcre2_match_context *limits;
    pcre2_match_data *match;
} matcher;

/* PCRE2 counts its steps afresh at each place where it starts, so the pattern does the seeking. */
static pcre2_code *compile(const char *pattern)
{
    if (!matcher.match) {
        matcher.match = must(pcre2_match_data_create(MOST_PARTS, NULL));
        matcher.limits = must(pcre2_match_context_create(NULL));
        pcre2_set_match_limit(matcher.limits, MOST_STEPS);
    }
    if (pattern[0] != '^')
        pattern = arena_printf(&matcher.arena, ".*?(?:%s)", pattern);

    /* The tests use every pattern, so only memory can be lacking. */
    pcre2_code *code =
        must(pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                           PCRE2_ANCHORED | PCRE2_DOTALL, &(int){0}, &(size_t){0}, NULL));
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

bool pattern_takes(const char *pattern, struct span *rest, struct parts *parts)
{
    void **code = table_place(&matcher.arena, &matcher.compiled, POINTER_KEY(pattern));

    if (!*code)
        *code = compile(pattern);
    int count =
        pcre2_match(*code, (PCRE2_SPTR)rest->data, rest->size, 0, 0, matcher.match, matcher.limits);
    const size_t *ends = pcre2_get_ovector_pointer(matcher.match);
    if (count <= 0)
        return false;

    if (parts) {
        *parts = (struct parts){.pattern = *code};
        for (size_t i = 0; i < (size_t)count; i++)
            if (ends[2 * i] != PCRE2_UNSET)
                parts->texts[i] = span_skip(span_first(*rest, ends[2 * i + 1]), ends[2 * i]);
    }
    *rest = span_skip(*rest, ends[1]);
    return true;
}

bool pattern_finds(const char *pattern, struct span text, struct parts *parts)
{
    return pattern_takes(pattern, &text, parts);
}

struct span part_text(const struct parts *parts, const char *name)
{
    int index = pcre2_substring_number_from_name(parts->pattern, (PCRE2_SPTR)name);

    return index >= 0 && parts->texts[index].size ? parts->texts[index] : SPAN("");
}

int64_t part_number(const struct parts *parts, const char *name, int64_t otherwise)
{
    struct span digits = part_text(parts, name);
    int64_t sign = span_take_prefix(&digits, SPAN("-")) ? -1 : 1;
    uint64_t number;

    if (!span_to_number(digits, &number) || number > INT32_MAX)
        return otherwise;
    return sign * (int64_t)number;
}
