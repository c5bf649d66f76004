/*
 * Every one-line message of another program that diagnose knows. A new wording is one row here.
 * Add one only if it gives a kind, a rank, a host or better advice: any fatal line is quoted
 * anyway.
 *
 * A pattern is PCRE2's, and is sought anywhere in the line. Its first PHRASE is plain text of at
 * least SHORTEST_PHRASE bytes, which the quick search looks for. The first row that fits is read.
 * A test checks that each row is the one that reads its sample. These named parts mean something:
 *
 *   host, pid, rank       whom the line is about; a rank in the line's prefix is trusted more
 *   hosts, ranks, tasks   a list, with an event for each
 *   code, signal          an ending: a negative code is a signal, and a signal may be in words
 *   job, step, time       what Slurm ended, and when
 *   sequence, completed   a rank's calls
 *   text                  as the event's type says
 *   quote                 NCCL's or CUDA's own words, whose meaning is in nccl/signatures.c
 */
#include "analysis/sources/source.h"

/* clang-format off */
#define FAILURE "(?<code>-?[1-9]\\d*)"

/* The pattern may be followed by other fields. */
#define ROW(type_, sample_, ...) {.type = EVENT_##type_, .sample = sample_, .pattern = __VA_ARGS__}
#define ONLY(type, phrase, before, after) ROW(type, before phrase after, PHRASE(phrase))
#define ECHO(phrase, before, after) {.type = NO_EVENT, .sample = before phrase after, .pattern = PHRASE(phrase)}
#define QUOTE(phrase, after) ROW(NCCL_QUOTE, phrase after, "(?<quote>" PHRASE(phrase) ".*)", SAYS_MORE)
#define GPU(phrase, after) ROW(GPU_ERROR, phrase after, "(?<quote>" PHRASE(phrase) ".*)")
/* The meaning reads "rank 3 MEANING". It may be followed by a `.class` and a `.next`. */
#define IS(role_, kind_, ...) .fault = {.role = ROLE_##role_, .kind = KIND_##kind_, .meaning = __VA_ARGS__}
#define WORKER .about = ABOUT_WORKER
#define OTHER .about = ABOUT_OTHER
#define FATAL .is_fatal = true
#define SAYS_MORE .says_more = true

/* Old releases of PyTorch have no `[rankG]:`, but only the rank in the first group. */
#define OLD_RANK "^(?:.*?\\[Rank " NUMBER("rank") ")?.*?"
#define GROUP "(?:.*?\\[PG (?:ID \\d+ PG GUID )?(?<text>[\\w.-]+))?.*?"
#define COUNTERS ".*?ast enqueued .*?work: " SIGNED("sequence") ".*?work: " SIGNED("completed")
#define DUMP_SIGNAL PHRASE(" dump signal ")
/* The backend of 2.15 gives the rank in a group, and the first group has them all. */
#define NEW_RANK "\\[TC\\](?:\\[rank=" NUMBER("rank") "\\]\\[name=0\\])?.*?"

/* A component of a heterogeneous job is given by its leader's id and an offset. */
#define JOB NUMBER("job") "(?:\\+\\d+)?"
#define JOB_OR_STEP JOB "(?:\\.(?<step>\\w+))?"
/* The node in this line only printed it. */
#define CANCELLED(what) "\\*\\*\\* (?:JOB|STEP) " what " .*?" PHRASE("CANCELLED AT ") "(?<time>\\S*)"
#define DUE_TO(words, reason_) \
    ROW(SLURM_END, "*** JOB 7 ON n1 CANCELLED AT 2025-03-01T03:00:09 DUE TO " words " ***", \
        CANCELLED(JOB_OR_STEP) ".*?DUE TO " words, OTHER, .reason = REASON_##reason_)
/* With several hosts, srun does not say whose each task is. */
#define SRUN_TASKS PHRASE("srun: error: ") "(?:" HOST "|[^: ]+): tasks? (?<tasks>[\\d,-]+): "
#define OOM_KILL(phrase) "^(?:.*?slurmstepd-" HOST ")?.*?" PHRASE(phrase) "(?:.*?StepId=" JOB_OR_STEP ")?"
#define LOST_LOG(phrase) ROW(LOG_LOST, "nccld: n1: " phrase, "nccld: " HOST ".*?" PHRASE(phrase), OTHER)

#define SHELL_SAYS(phrase) ": line \\d+: +" NUMBER("pid") " (?<signal>" PHRASE(phrase) ")"
#define SHELL "(?:: line \\d+|\\b(?:ba|da|z)?sh(?:: \\d+)?): (?:exec: )?[^:]+"

#define NO_SPACE IS(ROOT, STORAGE_ERROR, "found a disk full", \
    .next = "free space on that file system, or write elsewhere; `df` and `df -i` show which is full")
#define WRITE_FAILED IS(ROOT, STORAGE_ERROR, "could not write a file", \
    .next = "check `df` and the quota where it writes its checkpoints")
#define BAD_MOUNT(meaning) IS(ROOT, STORAGE_ERROR, meaning, \
    .next = "check that mount on that host, and its kernel log; on many hosts, check the file server")
#define NO_SHM IS(ROOT, SHM_FAILED, "ran out of shared memory", \
    .next = "check `df /dev/shm` inside the step; make it larger, or use fewer DataLoader workers")
#define NO_THREAD IS(ROOT, RESOURCE_LIMIT, "could not start a thread or process", \
    .next = "check `ulimit -u` under srun and the step's pids.max, or lower OMP_NUM_THREADS and the number of workers")
#define NO_HOST_MEMORY IS(ROOT, HOST_OOM, "could not allocate host memory")
#define NO_COMMAND IS(ROOT, LAUNCH_FAILED, "could not start its command")
#define NO_CONTAINER IS(ROOT, LAUNCH_FAILED, "could not start its container", \
    .next = "check the image's name, the mounts and the command; Enroot's own lines say which failed")
#define UCX "^(?:.*?\\[" HOST ": *" NUMBER("pid") " *:)?.*?"

static const struct message messages[] = {
    /* Quotes of NCCL. With NCCL_DEBUG unset, they are all that a job's output has of it. */
    QUOTE("Last error:", " Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000"),
    QUOTE("watchdog thread terminated", " with exception: CUDA error: uncorrectable ECC error encountered"),
    /* libfabric may fail with no word from NCCL. */
    QUOTE("_handle_error():", "737<warn> err: 5, message: Unresponsive receiver"),
    /* XLA */
    QUOTE("Last NCCL warning", "(error) log entry (may be unrelated) 'Cuda failure 2 'out of memory''"),
    /* nccl-tests */
    ROW(NCCL_QUOTE, "n1: Test CUDA failure common.cu:9 'out of memory'",
        "^(?:\\s*(?<host>[a-zA-Z][\\w-]*): (?=Test))?.*?(?<quote>Test (?:NCCL|CUDA)" PHRASE(" failure ") ".*)", SAYS_MORE),
    /* These are NCCL's own words, pasted without their prefix. */
    QUOTE("Cuda failure", " 2 'out of memory'"),
    QUOTE("HIP failure", " 'out of memory'"),
    QUOTE("Failed to bind NVLink SHARP", " (NVLS) Multicast memory"),
    QUOTE("Got completion ", "from peer 10.0.0.2<4000> with error 12, opcode 0, len 0, vendor err 129"),
    QUOTE("Got async ", "event : port error"),
    QUOTE("Message truncated : ", "received 1024 bytes instead of 256"),
    QUOTE("Call to ibv_", "reg_mr failed with error Cannot allocate memory"),
    QUOTE("NET/OFI Couldn't ", "open a fabric access domain. RC: -12, ERROR: Cannot allocate memory"),
    QUOTE("NET/OFI Request ", "0x7f completed with error. RC: 5. Error: 10"),
    QUOTE("socketStartConnect: ", "Connect to 10.0.0.2<4000> failed : Connection refused"),

    /* PyTorch's collectives */
    ROW(TIMEOUT, "[Rank 0]: Ranks 1, 2 failed to pass monitoredBarrier in 30 ms",
        PHRASE("failed to pass monitoredBarrier"), SAYS_MORE),
    ROW(BEHIND, "[Rank 0]: Ranks 1, 2 failed to pass monitoredBarrier in 30 ms",
        "\\]: Ranks? (?<ranks>[\\d, ]+)" PHRASE("failed to pass monitoredBarrier"), OTHER),
    ROW(TIMEOUT, "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=78, OpType=BROADCAST, NumelIn=8, NumelOut=8, Timeout(ms)=600000)",
        OLD_RANK PHRASE("Watchdog caught collective operation timeout")
        "(?:.*?SeqNum=" NUMBER("sequence") "(?:.*?OpType=(?<text>.+?), Timeout\\(ms\\))?)?"),
    ROW(PROGRESS, "[PG 2 Rank 1] Timeout at NCCL work: 8, last enqueued NCCL work: 9, last completed NCCL work: 7.",
        OLD_RANK GROUP PHRASE("Timeout at NCCL work: ") COUNTERS, SAYS_MORE),
    ONLY(TIMEOUT, "Timeout at NCCL work: ", "", "8"),
    ROW(PROGRESS, "[PG ID 2 PG GUID 7(tp) Rank 1]  failure detected by watchdog at work sequence id: 8 PG status: last enqueued work: 9, last completed work: 7",
        OLD_RANK GROUP PHRASE("detected by watchdog at work") COUNTERS),
    /* The rank that sent the signal was waiting. The counters are group 0's, whichever group hung. */
    ROW(PROGRESS, "Received a dump signal from this local rank. Last enqueued NCCL work: 9, last completed NCCL work: 7.",
        OLD_RANK DUMP_SIGNAL COUNTERS, .text = "0", SAYS_MORE),
    ROW(TIMEOUT, "Received a dump signal due to a collective timeout from this local rank",
        OLD_RANK "Received a(?: global)?" DUMP_SIGNAL ".{0,40}?this local"),
    ROW(TIMEOUT, "Received a global dump signal from rank 3",
        "Received a(?: global)?" DUMP_SIGNAL "(?:.{0,40}? rank " NUMBER("rank") ")?", OTHER),
    ONLY(TIMEOUT, "Received a timeout signal from this local rank", "", ""),
    ONLY(TIMEOUT, "watchdog got stuck for ", "ProcessGroupNCCL's ", "480 seconds"),
    ONLY(TIMEOUT, "Heartbeat monitor timed out", "", "!"),
    ROW(BEHIND, "- [0, 4] finished collective #7, but didn't join collective #8",
        "\\[(?<ranks>[\\d, ]+)" PHRASE("] finished collective #") ".*?didn't join", OTHER),
    ONLY(MISMATCH, "Detected mismatch between collectives on ranks", "RuntimeError: ", "."),
    ONLY(MISMATCH, "DDP expects same model across all ranks", "RuntimeError: ", ", but Rank 1 has 2 params"),

    /* PyTorch's backend from 2.15 on */
    ROW(TIMEOUT, "[TC][rank=1][name=0] Operation timed out after 600410 ms",
        NEW_RANK PHRASE("Operation timed out after ")),
    ROW(TIMEOUT, "[TC][rank=1][name=0] Aborting process on rank 1 due to timeout",
        NEW_RANK PHRASE("Aborting process on rank ") "\\d+ due to timeout"),
    ECHO("Aborting process on rank ", "", "1 due to error"),
    ROW(LOST_PEER, "[TC][rank=1][name=0] nccl hit async error on rank 1: remote process exited or there was a network error",
        NEW_RANK PHRASE("nccl hit async error on rank ") "\\d+: remote process exited", SAYS_MORE),
    ROW(NCCL_ERROR, "[TC][rank=1][name=0] nccl hit async error on rank 1: unhandled system error",
        NEW_RANK PHRASE("nccl hit async error on rank ")),

    /* Gloo. Other libraries lose connections too, and so its file must be named. */
    ROW(TIMEOUT, "Timed out waiting 5000ms for recv operation to complete",
        PHRASE("Timed out waiting ") ".*? operation to complete"),
    ROW(LOST_PEER, "[gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4711",
        PHRASE("gloo/transport/") ".*?(?:Connection |Broken pipe|Socket )"),
    ROW(MISMATCH, "[enforce fail at gloo/transport/tcp/pair.cc:446] op.preamble.length <= op.nbytes. 8 vs 4",
        PHRASE("gloo/transport/") ".*?op\\.preamble\\.length"),

    /* PyTorch's store */
    ROW(STORE_ABSENT, "The client socket has timed out after 60s while trying to connect to (n5, 8000).",
        "client socket has .*?" PHRASE("while trying to connect to ") "\\(?(?<text>[\\w.-]*)"),
    /* With c10d, every agent of a host tries to start the store, and only warns if another has. */
    ROW(STORE_UNUSABLE, "RuntimeError: The server socket has failed to listen on any local network address.",
        "Error: .*?" PHRASE("The server socket has failed to listen")),
    ECHO("terminal_state/last_member", "wait timeout after 300000ms, keys: /torchelastic/agent/", ""),
    ONLY(STORE_TIMEOUT, "wait timeout after ", "DistStoreError: ", "600000ms"),
    ONLY(STORE_TIMEOUT, " seconds waiting for clients", "Timed out after 601", ". 1/2 clients joined."),
    ONLY(STORE_TIMEOUT, "Timed out initializing process group", "RuntimeError: ", " in store based barrier"),
    ONLY(STORE_TIMEOUT, "Socket Timeout", "RuntimeError: ", ""),
    ONLY(STORE_TIMEOUT, "RendezvousTimeoutError", "torch.distributed.elastic.rendezvous.api.", ""),
    ONLY(LOST_PEER, "retrieving ncclUniqueId from", "[1] is setting up NCCL communicator and ", " [0]"),
    ONLY(LOST_PEER, "retreiving ncclUniqueId from", "[1] is setting up NCCL communicator and ", " [0]"),
    ONLY(LOST_PEER, " failed on SocketImpl(", "[c10d] recvValue", "fd=3, addr=[n2]:4000, remote=[n1]:29500)"),
    ONLY(LOST_PEER, "DistNetworkError", "torch.distributed.", ": failed to recv, got 0 bytes"),
    ONLY(LOST_PEER, "RendezvousConnectionError", "", ": The connection to the C10d store has failed."),
    ONLY(LOST_PEER, "RendezvousClosedError", "torch.distributed.elastic.rendezvous.api.", ""),
    ONLY(LOST_PEER, "RuntimeError: Connection reset by peer", "", ""),
    ONLY(LOST_PEER, "RuntimeError: Broken pipe", "", ""),

    /* PyTorch's word that a call to NCCL failed */
    ROW(LOST_PEER, "DistBackendError: NCCL error: remote process exited or there was a network error",
        "(?:: NCCL [eE]rror|NCCL communicator was aborted).*?" PHRASE("remote process exited"), SAYS_MORE),
    ONLY(NCCL_ERROR, "Error: NCCL error", "DistBackend", " in: NCCLUtils.hpp:275, internal error"),
    ONLY(NCCL_ERROR, "Error: NCCL Error", "Runtime", " 3: internal error"),
    ONLY(NCCL_ERROR, "exception: NCCL error", "", ": internal error"),
    ONLY(NCCL_ERROR, "NCCL communicator was aborted", "RuntimeError: ", " on rank 1."),

    /* torchrun, torch's spawn and DeepSpeed. A launcher's own exception only says that a worker failed. */
    ROW(WORKER_EXIT, "failed (exitcode: -9) local_rank: 1 (pid: 2185) of binary: python",
        PHRASE("failed (exitcode: ") FAILURE ".*?pid: " NUMBER("pid"), WORKER),
    ROW(FORCED_KILL, "Unable to shutdown process 812 via 15, forcefully exiting via 9",
        PHRASE("Unable to shutdown process ") NUMBER("pid"), WORKER),
    ONLY(SIGNALLED, " death signal, shutting down workers", "Received 15", ""),
    ONLY(SIGNALLED, "SignalException: Process ", "", "700 got signal: 15"),
    /* The number of the process is only a local one. */
    ROW(WORKER_EXIT, "ProcessExitedException: process 1 terminated with signal SIGKILL",
        PHRASE("ProcessExitedException: process ") ".*?with (?:signal (?<signal>\\w+)|exit code " FAILURE ")", WORKER),
    /* The command that DeepSpeed shows is the last that it started, and not the one that died. */
    ROW(WORKER_EXIT, "['python', 'train.py'] exits with return code = -11",
        PHRASE("exits with return code = ") FAILURE, WORKER),
    ECHO(" closing signal SIG", "Sending process 812", "TERM"),
    ECHO("ChildFailedError", "torch.distributed.elastic.multiprocessing.errors.", ":"),
    ECHO("ProcessRaisedException", "torch.multiprocessing.spawn.", ":"),
    ECHO("CalledProcessError", "subprocess.", ": Command 'python' returned non-zero exit status 1."),

    /* Open MPI, whose release 5 breaks the line before the signal's number, and MPICH */
    ROW(WORKER_EXIT, "mpirun noticed that process rank 3 with PID 3374 on node n2 exited on signal 11 (Segmentation fault).",
        PHRASE("noticed that process rank ") NUMBER("rank") " with PID (?:0|" NUMBER("pid") ") on node " HOST
        "(?:.*?signal " NUMBER("signal") ")?", OTHER),
    ROW(WORKER_EXIT, "[n2:03374] Signal: Segmentation fault (11)",
        "\\[" HOST ":" NUMBER("pid") PHRASE("] Signal: ") ".*? \\(" NUMBER("signal")),
    ONLY(LOST_PEER, "peer process has unexpectedly disconnected", "An MPI communication ", "."),
    ROW(FAULT, "mpirun was unable to find the specified executable file, and therefore",
        PHRASE(" was unable to find the specified executable file"), NO_COMMAND, FATAL),
    ROW(FAULT, "There are not enough slots available in the system to satisfy the 8",
        PHRASE("There are not enough slots available in the system"), FATAL,
        IS(ROOT, LAUNCH_FAILED, "was refused more ranks than the job has slots",
           .next = "ask Slurm for as many tasks as mpirun's -np")),
    ROW(WORKER_EXIT, "MPICH ERROR [Rank 9] [job id 7.0] [Sat Mar  1 03:00:09 2025] [n2] - Abort(1) (rank 9 in comm 0): application called MPI_Abort",
        PHRASE("MPICH ERROR [Rank ") NUMBER("rank") ".*?\\[" HOST "\\] - Abort\\(" FAILURE),
    ROW(WORKER_EXIT, "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3",
        PHRASE("application called MPI_Abort(") "MPI_COMM_WORLD, (?<code>[1-9]\\d*)\\) - process " NUMBER("rank")),
    ROW(FAULT, "[proxy:0:0@n2] HYDU_create_process (launch.c:74): execvp error on file ./a.out (No such file or directory)",
        "^(?:.*?@" HOST "\\])?.*?" PHRASE("execvp error on file "), NO_COMMAND, FATAL),

    /* UCX */
    ROW(WORKER_EXIT, "[n2:812  :0:812] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x8)",
        "\\[" HOST ": *" NUMBER("pid") " *:\\d+: *\\d+" PHRASE("] Caught signal ") NUMBER("signal")),
    ROW(FAULT, "[n1:812:0:812] ib_mlx5_log.c:139  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)",
        UCX PHRASE("Transport retry count exceeded on "), FATAL,
        IS(PAIR, IB_RETRY_EXCEEDED, "timed out in an RDMA transfer",
           .next = "check that the peer was alive, then the port counters at both ends")),

    /* vLLM, whose later engines number their workers from 0 again, and SGLang, which asks its own in order */
    ROW(UNRESPONSIVE, "(EngineCore_DP0 pid=268) ERROR Worker proc VllmWorker-3 died unexpectedly, shutting down executor.",
        "^(?!.*?EngineCore_(?:DP)?[1-9]).*?(?:VllmWorker-|rank=\\[)" NUMBER("rank") "\\]?" PHRASE(" died unexpectedly, shutting down"), OTHER),
    ROW(UNRESPONSIVE, "(EngineCore_DP1 pid=269) ERROR Worker proc VllmWorker-3 died unexpectedly, shutting down executor.",
        PHRASE(" died unexpectedly, shutting down"), OTHER),
    ROW(UNRESPONSIVE, "Rank 0 scheduler is dead. Please check if there are relevant logs.",
        PHRASE(" scheduler is dead. Please check"), OTHER),
    ONLY(TIMEOUT, "atchdog timeout (self.watchdog_timeout=", "[TP0] W", "300)"),

    /* Ray, XLA, DeepEP and nccl-tests */
    ROW(FAULT, "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.",
        PHRASE("killed due to the node running low on memory") "(?:.*?\\(IP: " HOST ")?", OTHER,
        IS(ROOT, HOST_OOM, "was killed by Ray, because its node ran low on memory")),
    ROW(FAULT, "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1024 bytes.",
        PHRASE("RESOURCE_EXHAUSTED: Out of memory"),
        IS(ROOT, CUDA_OOM, "ran out of GPU memory",
           .next = "use a smaller batch or model, or raise XLA_PYTHON_CLIENT_MEM_FRACTION")),
    ONLY(TIMEOUT, "exceeded. Exiting to ensure a consistent program state", "Termination timeout of 40 seconds ", "."),
    /* DeepEP then crashes its own kernel. */
    ROW(TIMEOUT, "DeepEP timeout check failed: rank = 0, thread = 1, value = 0)",
        PHRASE("DeepEP timeout ") "(?:check failed|for )", IS(VICTIM, CUDA_FAULT, NULL)),
    ONLY(TIMEOUT, "DeepEP error: timeout", "RuntimeError: ", " (dispatch CPU)"),
    ROW(FAULT, "# Out of bounds values : 2 FAILED", PHRASE("# Out of bounds values") " *: \\d+ FAILED", OTHER, FATAL,
        IS(WITNESS, WRONG_RESULTS, "nccl-tests got wrong values from a collective")),
    ROW(TIMEOUT, "n1: Test timeout (30s) common.cu:401", HOST PHRASE(": Test timeout (")),

    /* srun and slurmstepd, from Slurm 22.05 to 26.05, and the plugin's own word through them */
    LOST_LOG("cannot write NCCL's log"),
    LOST_LOG("NCCL's log may be "),
    LOST_LOG("dropped from the log file"),
    DUE_TO("TIME LIMIT", TIME_LIMIT),
    DUE_TO("PREEMPTION", PREEMPTED),
    DUE_TO("JOB REQUEUE", REQUEUED),
    DUE_TO("NODE FAILURE", NODE_FAILURE),
    ROW(SLURM_END, "*** JOB 7 ON n1 CANCELLED AT 2025-03-01T03:00:09 ***", CANCELLED(JOB), OTHER, .reason = REASON_CANCELLED),
    /* srun itself cancels a step with no reason, when a task has failed. */
    ROW(SIGNALLED, "*** STEP 7.0 ON n1 CANCELLED AT 2025-03-01T03:00:09 ***", CANCELLED(JOB_OR_STEP), OTHER),
    ROW(UNKILLABLE, "*** STEP 7.0 STEPD TERMINATED ON n1 AT 2025-03-01T03:00:09 DUE TO JOB NOT ENDING WITH SIGNALS ***",
        PHRASE("STEPD TERMINATED ON ") HOST, OTHER),
    ROW(OUT_OF_MEMORY, "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch.", OOM_KILL("oom-kill event"), OTHER),
    ROW(OUT_OF_MEMORY, "slurmstepd-n1: error: Detected 1 oom_kill event in StepId=7.0.", OOM_KILL("oom_kill event"), OTHER),
    ROW(SLURM_END, "srun: error: Node failure on n[1-2]", PHRASE("Node failure on ") "(?<hosts>\\S+)", OTHER, .reason = REASON_NODE_FAILURE),
    ROW(SIGNALLED, "srun: Terminating StepId=7.0", PHRASE("Terminating StepId=") JOB_OR_STEP, OTHER),
    ONLY(SIGNALLED, "Job step aborted", "srun: ", ": Waiting up to 32 seconds for job step to finish."),
    ROW(OUT_OF_MEMORY, "srun: error: n2: task 8: Out Of Memory", SRUN_TASKS "Out Of Memory", OTHER),
    ROW(TASK_EXIT, "srun: error: n2: tasks 8-12,14: Aborted",
        SRUN_TASKS "(?:Exited with exit code " NUMBER("code") "|(?<signal>.+))", OTHER),
    ROW(FAULT, "slurmstepd: error: execve(): trian: No such file or directory", PHRASE("error: execve(): "), NO_COMMAND, FATAL),
    ROW(FAULT, "srun: error: Unable to create step for job 7: More processors requested than permitted",
        PHRASE("error: Unable to create step for job "), OTHER,
        IS(ROOT, LAUNCH_FAILED, "was refused its step by Slurm", .next = "make srun ask for no more than the job has")),

    /* Pyxis and Enroot. Pyxis's first line comes before Enroot's, which says why. */
    ROW(FAULT, "pyxis:     enroot-switchroot: failed to execute: /bin/bash: No such file or directory",
        PHRASE("pyxis:     ") " *(?:enroot-\\w+: failed|\\[ERROR\\])", NO_CONTAINER, FATAL),
    ROW(FAULT, "slurmstepd: error: pyxis: couldn't start container", PHRASE("pyxis: couldn't start container"), NO_CONTAINER, FATAL),

    /* The shell. Scripts kill their own helpers too. */
    ROW(WORKER_EXIT, "job.sh: line 9: 812 Segmentation fault      (core dumped) ./train", SHELL_SAYS("Segmentation fault"), WORKER),
    ROW(WORKER_EXIT, "job.sh: line 9: 812 Bus error               (core dumped) ./train", SHELL_SAYS("Bus error"), WORKER),
    ROW(WORKER_EXIT, "job.sh: line 9: 812 Illegal instruction     (core dumped) ./train", SHELL_SAYS("Illegal instruction"), WORKER),
    ROW(WORKER_EXIT, "job.sh: line 9: 812 Floating point exception(core dumped) ./train", SHELL_SAYS("Floating point exception"), WORKER),
    ROW(WORKER_EXIT, "job.sh: line 9: 812 Aborted                 (core dumped) ./train", SHELL_SAYS("Aborted   "), WORKER),
    ROW(FAULT, "job.sh: line 9: 812 Killed                  python train.py", ": line \\d+: +\\d+ (?<signal>" PHRASE("Killed   ") ")", OTHER,
        IS(WITNESS, TASK_FAILED, "a command of the script was killed by SIGKILL", .class = CLASS_UNKNOWN,
           .next = "look for the OOM killer in `sacct` and in the kernel log")),
    ROW(FAULT, "job.sh: line 9: pyhton: command not found", PHRASE(": command not found"), NO_COMMAND),
    ROW(FAULT, "bash: launch.sh: No such file or directory", SHELL PHRASE(": No such file or directory"), NO_COMMAND),
    ROW(FAULT, "job.sh: line 9: ./train: Permission denied", SHELL PHRASE(": Permission denied"), NO_COMMAND),
    ROW(FAULT, "python: can't open file 'trian.py': [Errno 2] No such file or directory",
        PHRASE(": can't open file ") ".*?\\[Errno (?:2|13)\\]", IS(ROOT, LAUNCH_FAILED, "could not open its script")),
    ROW(FAULT, "./train: error while loading shared libraries: libmpi.so.40: cannot open shared object file",
        PHRASE(": error while loading shared libraries: "),
        IS(ROOT, LAUNCH_FAILED, "could not load a library", .next = "check the modules and LD_LIBRARY_PATH inside the step")),

    /* CUDA and ROCm, in the program's own calls */
    GPU("CUDA error: ", "unspecified launch failure"),
    GPU("CUDA out of memory", ". Tried to allocate 2.00 GiB."),
    GPU("HIP error: ", "out of memory"),
    GPU("HIP out of memory", ". Tried to allocate 2.00 GiB."),
    GPU("uncorrectable ECC error", " encountered"),
    GPU("Memory access fault by GPU", " node-2 (Agent handle: 0x55) on address 0x7f. Reason: Unknown."),
    GPU("HW Exception by GPU", " node-4 (Agent handle: 0x55) reason :GPU Hang"),
    GPU("an illegal memory access was", " encountered"),
    GPU("CUDA-capable device(s) is/are busy", " or unavailable"),

    /* Memory. A DataLoader's worker is a child of the rank that tells of it. */
    ROW(FAULT, "RuntimeError: DataLoader worker (pid 900) is killed by signal: Killed.",
        PHRASE(") is killed by signal: ") "(?<signal>Killed)",
        IS(ROOT, HOST_OOM, "lost a DataLoader worker to SIGKILL",
           .next = "that is usually the OOM killer: ask for more memory with --mem, or use fewer workers")),
    ROW(FAULT, "RuntimeError: DataLoader worker (pid 900) is killed by signal: Bus error.", PHRASE(") is killed by signal: Bus error"), NO_SHM),
    ROW(FAULT, "ERROR: Unexpected bus error encountered in worker.", PHRASE("Unexpected bus error encountered in worker"), NO_SHM),
    ROW(FAULT, "RuntimeError: unable to write to file </torch_812_1_0>: No space left on device (28)", PHRASE(" file </torch_") ".*?No space", NO_SHM),
    ROW(FAULT, "RuntimeError: unable to allocate shared memory(shm) for file </torch_812_1_0>", PHRASE("unable to allocate shared memory"), NO_SHM),
    ROW(FAULT, "RuntimeError: DataLoader worker (pid(s) 900) exited unexpectedly", PHRASE("DataLoader worker (pid(s) "),
        IS(ROOT, TASK_FAILED, "lost a DataLoader worker", .class = CLASS_UNKNOWN,
           .next = "check the step's memory and /dev/shm; with num_workers=0 a worker's own error shows")),
    ROW(FAULT, "OSError: [Errno 12] Cannot allocate memory", PHRASE("[Errno 12] Cannot allocate memory"), NO_HOST_MEMORY),
    ROW(FAULT, "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes.", PHRASE("DefaultCPUAllocator: ") "(?:can't|not enough)", NO_HOST_MEMORY),
    ROW(FAULT, "  what():  std::bad_alloc", PHRASE("what():  std::bad_alloc") "$", NO_HOST_MEMORY, FATAL),

    /* Storage, in any program's words around those of strerror */
    ROW(FAULT, "OSError: [Errno 28] No space left on device", PHRASE("No space left on device"), NO_SPACE),
    ROW(FAULT, "OSError: [Errno 122] Disk quota exceeded", PHRASE("Disk quota exceeded"),
        IS(ROOT, STORAGE_ERROR, "met a disk quota", .next = "check the quotas of space and of files there, and free some or write elsewhere")),
    ROW(FAULT, "OSError: [Errno 116] Stale file handle: '/data/a'", PHRASE("Stale file handle"), BAD_MOUNT("met a stale file handle")),
    ROW(FAULT, "OSError: [Errno 5] Input/output error: '/data/a'", "(?:\\[Errno 5\\] |/[^ ]*: )" PHRASE("Input/output error"), BAD_MOUNT("met an I/O error")),
    ROW(FAULT, "OSError: [Errno 108] Cannot send after transport endpoint shutdown: '/data/a'",
        PHRASE("ransport endpoint ") "(?:shutdown|is not connected): '/", BAD_MOUNT("found a mount cut off from its server")),
    ROW(FAULT, "OSError: [Errno 30] Read-only file system: '/data/a'", PHRASE("Read-only file system"),
        IS(ROOT, STORAGE_ERROR, "could not write to a read-only file system",
           .next = "write elsewhere, or check how that path is mounted on that host and in the container")),
    ROW(FAULT, "RuntimeError: [enforce fail at inline_container.cc:857] . PytorchStreamWriter failed writing file data/3: file write failed",
        PHRASE("PytorchStreamWriter failed writing"), WRITE_FAILED),
    ROW(FAULT, "RuntimeError: [enforce fail at inline_container.cc:659] . unexpected pos 704 vs 598", "inline_container.*?" PHRASE("unexpected pos "), WRITE_FAILED),
    ROW(FAULT, "RuntimeError: basic_ios::clear: iostream error", PHRASE("RuntimeError: basic_ios::clear: iostream error"), WRITE_FAILED),

    /* Limits */
    ROW(FAULT, "OSError: [Errno 24] Too many open files", PHRASE("Too many open files"),
        IS(ROOT, RESOURCE_LIMIT, "ran out of file descriptors", .next = "raise `ulimit -n` under srun, and slurmd's LimitNOFILE")),
    ROW(FAULT, "RuntimeError: can't start new thread", PHRASE("can't start new thread"), NO_THREAD),
    ROW(FAULT, "libgomp: Thread creation failed: Resource temporarily unavailable",
        "(?:[tT]hread|fork|what\\(\\):|RuntimeError:).*?" PHRASE("Resource temporarily unavailable"), NO_THREAD),
    ROW(FAULT, "BlockingIOError: [Errno 11] Resource temporarily unavailable", PHRASE("BlockingIOError: [Errno 11] Resource temporarily unavailable") "$",
        IS(ROOT, RESOURCE_LIMIT, "was refused a process or a lock",
           .next = "if the traceback ends in a fork, check `ulimit -u` under srun and the step's pids.max")),
};
/* clang-format on */

const struct source wording_source = {messages, COUNT_OF(messages), NULL};
