/* Which steps a command is about. */
#include "selection.h"

#include "analysis/model/evidence.h"

#include <pwd.h>

int64_t selection_since(const struct command *command, const char *text, int64_t now_ms)
{
    int64_t since_s;

    if (!text)
        return NO_TIME;
    if (!point_in_time_parse(span_of(text), now_ms / 1000, &since_s))
        command_refuse(
            command,
            "--since is '%s', which is not a time such as 12h, 7d, yesterday, 18:00 or 2026-03-01",
            text);
    if (since_s > now_ms / 1000)
        command_refuse(command, "--since is '%s', which is in the future", text);
    return since_s > 0 ? since_s * 1000 : 0;
}

const char *selection_user(const struct command *command, const char *text)
{
    static char name[256];
    struct span trimmed = span_trim(span_of(text));
    const struct passwd *account = NULL;
    uint64_t uid;

    if (!text)
        return NULL;
    if (!trimmed.size)
        command_refuse(command, "--user is empty");
    if (span_to_number(trimmed, &uid) && uid <= UINT32_MAX)
        account = getpwuid((uid_t)uid);
    span_copy(account ? span_of(account->pw_name) : trimmed, name, sizeof name);
    return name;
}
