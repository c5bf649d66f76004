/*
 * The words by which any program's line looks fatal, and those that hint at its kind. They give no
 * name, class or advice: a wording that does is a row of the messages' table.
 * Letter case counts only inside (?-i:...).
 */
#define PCRE2_CODE_UNIT_WIDTH 8
#include "source.h"

#include "analysis/input/pattern.h"
#include "nccld/buffer.h"

#include <ctype.h>

/* clang-format off */
static const char noise_pattern[] =
    /* Rules and progress bars. */
    "(?i)^[^a-z]*$"
    "|\\d%\\|[^\\]]*\\]?\\s*$"
    /* Stacks, and the source lines in them. */
    "|frame #\\d|^\\W*(#\\s*\\d+|\\d+#?)\\s+(0x|\\S*/)|^(at|from|@) +\\S*[/(.x]"
    "|\\[0x[0-9a-f]+\\]|\\+ ?0x[0-9a-f]+\\)|\\b[0-9a-f]{16}\\s+\\S+\\s+\\S+\\s+\\S+$"
    "|File \"[^\"]*\", line|:\\d+\\] {4,}\\S|^\\W*(?-i:(raise|except|assert|return) [\\w.(]+([(:]|$| [=<>!i]))"
    "|^\\W*(\\w+ )?(back|stack ?)trace\\W*$|most recent call|Exception raised from"
    "|(End of error message|Process received signal) \\*\\*\\*|\\] (Signal code|Failing at address):"
    /* What a program says that it got over, and the shell's trace. */
    "|\\bretrying|\\bignor(ed|ing)\\b|non-?fatal|falling back|^\\++ "
    "|going to /tmp instead|TIOCGWINSZ|Unable to register cu\\w+ factory"
    /* The advice that libraries add to their errors. */
    "|CUDA_LAUNCH_BLOCKING|TORCH_USE_CUDA_DSA|HYDRA_FULL_ERROR|^Last error:|^wandb: (?!ERROR)"
    "|Stack trace of the failed collective|^ncclRemoteError: A call failed possibly"
    /* The kernel's lines may be about any job. */
    "|\\bkernel: |^\\[ *\\d+\\.\\d{6}\\] |segfault at \\w+ ip"
    /* What launchers say of any failure. */
    "|^(time|host|rank|exitcode|error_file|traceback) *: |^(Failures:|Root Cause|\\S+ FAILED$)"
    "|NO_OTHER_FAILURES|closing signal|Killing subprocess|terminated with the following error"
    "|Primary job +terminated|a non-zero exit code\\. Per|mpi(run|exec) detected that one"
    "|the job to be terminated|MPI_ABORT causes Open MPI|You may or may not see output"
    "|exactly when Open MPI kills|sent help message|orte_base_help_aggregate"
    "|^srun: (?!error|fatal)|^nccld: ";

static const char warning_pattern[] =
    "(?i)^\\S+\\.py:\\d+: (?!\\w*Error)"
    "|^.{0,120}(warning[]:|]|\\bwarn\\b)|(?-i:\\bWARNING\\b|^\\W*W(\\d{3,4})? |: W )";

static const char exception_pattern[] =
    "(?i)(?-i:\\b[A-Z]\\w*(Error|Exception)(\\(\\w*\\))?: +\\S)";

static const char fatal_pattern[] =
    "(?i)\\bfatal\\b(?![_=-])|\\bpanic(ked at|:)|(?-i:^\\W*F\\d{4} |: F )"
    "|\\bassert(ion)?\\b.*\\bfail|\\bcheck failed|\\bERROR STOP\\b|forrtl: severe"
    "|\\b(unhandled|uncaught) exception|Exception in thread \"main"
    "|double free|corrupted (size|double|top)|stack smashing|(free|malloc)\\(\\): "
    "|^s(run|batch): error: (Unable to (create|allocate)|.*(launch|submission).* failed)"
    "|^(Syntax|Indentation)Error: |: error: (unrecognized arguments|argument |the following arg)";

static const char death_pattern[] =
    "(?i)segmentation (fault|violation)|\\bsegfault|core dumped|\\bbus error|illegal instruction"
    "|floating.point exception(?!s)|(?-i:\\b(SIG(SEGV|ABRT|BUS|FPE|ILL|KILL)|Killed|Aborted)\\b)"
    "|\\b(called|calling) MPI_Abort|MPI_Abort was|terminate called|BAD TERMINATION"
    "|Execution halted|\\baborting\\b|\\b(died|exited|terminated) unexpectedly"
    "|(caught|received|killed by) signal|^State: (FAILED|OUT_OF_MEMORY)|\\*\\*\\* .*Error \\d";

static const char error_pattern[] =
    /* The word as a label, but not that of a result, as in "L2 error: 0.003". */
    "(?i)(?<![\\w/.-])(error|exception)( ?[]:!(]| #?\\w+:)(?! *[-+]?\\d*\\.\\d| *(0|none)\\s*$)"
    "|(?<![\\w/.-])(error|exception) (in|on|at|while|when|during|from|occurred)\\b"
    "|(?-i:\\b(ERROR|CRITICAL|FAILED|FAILURE)\\b|\\w(Error|Exception)(:|$)|^\\W*E\\d{3,4} |: E )"
    "|command not found|no such file|permission denied|syntax error|unbound variable"
    "|out of memory|cannot allocate|bad_alloc|no space left|quota exceeded|input/output error"
    "|undefined symbol|\\bcan't open|unable to (launch|start)";

static const char trouble_pattern[] =
    /* Not as part of a name, nor beside a count of none. */
    "(?i)(?<!\\b0 |\\bno |[\\w/.-])(error|fail(s|ed|ure)?)\\b(?![/=_-]|( is| of)?\\W*\\d*\\.\\d|\\W*0\\b)"
    "|\\b(cannot|can't|could ?n[o']t|unable to|invalid|illegal|denied|refused|exceed(s|ed))\\b"
    "|\\b(not (found|supported|available|permitted|enough|exist)|insufficient|missing)\\b"
    "|\\b(corrupt|mismatch|unsupported|unrecognized|unexpected|(?-i:[Uu]nknown )|must be )"
    "|\\btoo (many|few|large|small|long)|\\b(abort(ed)?|crashed|died|timed out)\\b|^STOP\\b"
    "|\\btime-?out\\b(?! ?[=:(]? ?[\\d.]| *=)"
    "|\\b(is|found|got) nan\\b|\\bnan (detected|loss)";

static const char echo_pattern[] =
    "(?i)connect|\\bpeer|\\bremote|time[d ]*out|broken pipe|\\bsocket|heartbeat|\\bbarrier|unreachable"
    "|SIGTERM|signal 15|shutting down|ProcessGroup|\\b(nccl|gloo|mpi_\\w+|ucx|ofi|pmix?)\\b";

/* What an error is about, by its vocabulary. The first that fits counts. */
static const struct {
    enum kind kind;
    const char *pattern;
} topics[] = {
    {KIND_CUDA_OOM,
        "(?i)\\b(cuda|hip|gpu|device|hbm|vram).*out.?of.?memory|RESOURCE_EXHAUSTED|MemoryAllocation"},
    {KIND_HOST_OOM,
        "(?i)out.of.memory|bad_alloc|(cannot|unable to|failed to) allocate|\\boom\\b|MemoryError"},
    {KIND_STORAGE_ERROR,
        "(?i)no space left|quota|stale file|read-only file|(write|read|file).*input/output error"},
    {KIND_RESOURCE_LIMIT,
        "(?i)too many open files|temporarily unavailable|pthread_create"},
    {KIND_LAUNCH_FAILED,
        "(?i)(command|executable( file)?) not found|shared librar|exec(v[ep]?| format)|bad interpreter"
        "|\\b(launch|container)\\b.*\\bfail|unable to (launch|create step|allocate resources)"
        "|^s(run|batch): (fatal|error)|^Lmod|\\bGLIBC(XX)?_[\\d.]+. not found"},
    {KIND_OFI_ERROR,
        "(?i)(?<![a-z])(ofi|libfabric|cxil?)(?![a-z])"},
    {KIND_IB_RETRY_EXCEEDED,
        "(?i)retry.(count.)?exc"},
    {KIND_CUDA_DRIVER_PROBLEM,
        "(?i)driver.*(insufficient|mismatch|too old)|no (CUDA-capable|CUDA GPU|NVIDIA driver|GPU is)|NO_DEVICE"},
    {KIND_CUDA_FAULT,
        "(?i)\\b(cuda|hip|cublas|cudnn|hsa)[ _]?(runtime |status_)?(error|failure)|illegal (memory|address)"},
    {KIND_TCP_CONNECT_FAILED,
        "(?i)connection refused|no route to host|network is unreachable|connectFullMesh"},
    {KIND_HANG_AFTER_INIT,
        "(?i)\\b(watchdog|collective|barrier|dispatch|combine|receiver|rpc)\\b.*time[d ]*out|\\bhang\\b"},
    {KIND_TASK_FAILED,
        "(?i)\\b(actor|worker|process)\\b.*\\b(died|dead|killed)\\b"},
};
/* clang-format on */

bool is_noise(struct span text)
{
    return pattern_finds(noise_pattern, text, NULL);
}

enum kind find_topic(struct span text)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (pattern_finds(topics[i].pattern, text, NULL))
            return topics[i].kind;
    return KIND_UNRECOGNIZED;
}

enum tone find_tone(struct span text)
{
    static const struct {
        enum tone tone;
        const char *pattern;
    } tones[] = {
        {TONE_WARNING, warning_pattern},     {TONE_FATAL, fatal_pattern},
        {TONE_EXCEPTION, exception_pattern}, {TONE_DEATH, death_pattern},
        {TONE_ERROR, error_pattern},
    };

    for (size_t i = 0; i < COUNT_OF(tones); i++)
        if (pattern_finds(tones[i].pattern, text, NULL))
            return tones[i].tone;
    if (!pattern_finds(trouble_pattern, text, NULL))
        return TONE_PLAIN;
    return find_topic(text) == KIND_UNRECOGNIZED ? TONE_TROUBLE : TONE_ERROR;
}

bool sounds_like_echo(struct span text)
{
    return pattern_finds(echo_pattern, text, NULL);
}

/* Leaves out each word that has a digit, as numbers, addresses and most hosts' names do. */
struct span find_shape(struct span text)
{
    static struct buffer shape;

    buffer_clear(&shape);
    while (text.size) {
        size_t size = 0;
        bool has_digit = false;

        for (; size < text.size && isalnum((unsigned char)text.data[size]); size++)
            has_digit |= isdigit((unsigned char)text.data[size]) != 0;
        if (!has_digit)
            buffer_append(&shape, span_first(text, size));
        text = span_skip(text, size + 1);
    }
    return span_of(buffer_text(&shape));
}
