/*
 * Every message that diagnose knows. A new wording is one entry here, and one line in
 * tests/unit/fixtures/signatures.txt.
 *
 * The first entry that matches wins. `*` stands for any text. A pattern is sought anywhere in a
 * WARN line from its FILE:LINE on, unless it begins with
 *
 *   "INFO "       the rest, whose first 8 bytes hold no star, must begin an INFO line's message
 *   "BACKTRACE "  the rest is sought in `FILE:LINE -> CODE`; it counts only if no WARN explains it
 *
 * In a meaning, `@` stands for the adapter that the line names, if it names one.
 */
#include "nccl.h"

/* clang-format off */
#define ENTRY(text, role_, kind_, ...) {.pattern = text, .role = ROLE_##role_, .kind = KIND_##kind_, __VA_ARGS__}
#define HARMLESS(pattern) ENTRY(pattern, HARMLESS, UNRECOGNIZED, .meaning = NULL)
#define STRAY(pattern) ENTRY(pattern, STRAY, UNRECOGNIZED, .meaning = NULL)
#define ECHO(pattern) ENTRY(pattern, ECHO, ABORT_WITHOUT_CAUSE, .meaning = NULL)
/* The meaning may be followed by a `.class` and a `.next` that differ from the kind's. */
#define IS(role, kind, pattern, ...) ENTRY(pattern, role, kind, .meaning = __VA_ARGS__)
#define HARDWARE .class = CLASS_HARDWARE
#define PROGRAM .class = CLASS_PROGRAM

#define NO_INTERFACE "no network interface matches NCCL's settings"
#define NO_SHM "shared memory could not be set up"
#define NO_PINNING "RDMA memory could not be locked or registered"
#define NO_NVLS "NVLink SHARP (NVLS) could not be set up"
#define NO_PEER_ACCESS "a rank cannot reach another rank's GPU"
#define NO_KERNELS "NCCL has no kernels for this GPU"
#define NO_DRIVER "the NVIDIA driver did not start"
#define OLD_DRIVER "the CUDA driver is too old for this NCCL"
#define NO_MEMORY "the GPU ran out of memory"
#define NO_HOST_MEMORY "NCCL could not allocate host memory", .class = CLASS_SETUP, \
    .next = "check the step's memory limit and NUMA nodes; NCCL_CUMEM_HOST_ENABLE=0 avoids one such call"
#define BAD_ALGORITHM "NCCL_ALGO or NCCL_PROTO leaves NCCL no way to run", \
    .next = "unset NCCL_ALGO and NCCL_PROTO, or correct them"
#define BAD_GPU HARDWARE, .next = "have that GPU reset and tested (`dcgmi diag -r 3`) before it runs more jobs"
#define BAD_CODE PROGRAM, .next = "find the kernel with CUDA_LAUNCH_BLOCKING=1; if it fails on one host only, look for Xid lines there"
#define BAD_KERNEL "a CUDA kernel crashed"
#define BAD_TOPOLOGY "NCCL cannot use the topology that it found"
#define BAD_RINGS "the ranks' topologies do not join into a ring"
#define LOCAL_PROTECTION "adapter@ could not access local memory"
#define BAD_OFI "the libfabric plugin failed"
#define SAME_GPU "two ranks use the same GPU"
#define OTHER_CALL "disagreed on a collective with"
#define OTHER_NETWORK "two ranks use different networks"
#define OTHER_LINK "InfiniBand and RoCE adapters are mixed"
#define OTHER_VERSION "ranks run different releases of NCCL"
#define TIMED_OUT "timed out against"
#define NOT_READY "found no receiver ready at", .class = CLASS_UNKNOWN
#define UNREACHABLE "could not connect to"
#define REFUSED "had an RDMA request refused by"
#define LOST "lost the connection to"

const struct signature signatures[] = {
    /* These come first, since they hold words that later entries take for faults. */
    HARMLESS("client_support.c*Call to bind failed"),
    HARMLESS("async*event*client reregistration"),
    HARMLESS("async*event*port active"),
    HARMLESS("GID table change"),
    HARMLESS("async*event*LID change"),
    HARMLESS("async*event*P_Key change"),
    HARMLESS("async*event*SM change"),
    HARMLESS("async*event*communication established"),
    HARMLESS("async*event*last WQE reached"),
    HARMLESS("_close with outstanding requests"),
    HARMLESS("Accept failed Resource temporarily unavailable"),
    HARMLESS("NET/OFI Only EFA provider is supported"),
    HARMLESS("NET/OFI*ncclGetVersion"),
    HARMLESS("NET/OFI Error opening file"),
    HARMLESS("NET/OFI*Not configuring NCCL_TUNER_PLUGIN"),
    HARMLESS("Could not find real path"),
    ECHO("Call to ibv_get_async_event failed"),
    ECHO("Got CQE with error"),
    IS(ROOT, RESOURCE_LIMIT, "Too many open files", "a process ran out of file descriptors",
       .next = "raise `ulimit -n` under srun, and slurmd's LimitNOFILE"),

    IS(PORT, IB_ASYNC_EVENT, "async*event*port error", "InfiniBand port@ went down"),
    IS(ROOT, IB_ASYNC_EVENT, "async*event*catastrophic error", "adapter@ had a catastrophic error"),
    IS(ROOT, IB_ASYNC_EVENT, "async fatal event", "adapter@ reported a fatal event"),
    IS(ROOT, IB_ASYNC_EVENT, "Got async*event*work queue error", "adapter@ had a work queue error"),
    IS(PORT, IB_ASYNC_EVENT, "Got *async*event*:*err", "adapter@ reported an error"),
    IS(ROOT, IB_ASYNC_EVENT, "communicator encountered a fatal error", "an adapter failed"),
    IS(PORT, IB_ASYNC_EVENT, "NET/IB*Device * marked as failed", "an adapter was taken out of use"),

    IS(ROOT, IB_PROTECTION_ERROR, "Got completion*with error 4,", LOCAL_PROTECTION),
    IS(ROOT, IB_PROTECTION_ERROR, "Got completion*status=4 ", LOCAL_PROTECTION),
    IS(ROOT, IB_PROTECTION_ERROR, "IBV_WC_LOC_PROT_ERR", LOCAL_PROTECTION),
    IS(PAIR, IB_RETRY_EXCEEDED, "Got completion*with error 12", TIMED_OUT),
    IS(PAIR, IB_RETRY_EXCEEDED, "Got completion*status=12", TIMED_OUT),
    IS(PAIR, IB_RETRY_EXCEEDED, "IBV_WC_RETRY_EXC_ERR", TIMED_OUT),
    IS(PAIR, IB_RETRY_EXCEEDED, "Got completion*with error 13,", NOT_READY),
    IS(PAIR, IB_RETRY_EXCEEDED, "Got completion*status=13 ", NOT_READY),
    IS(PAIR, IB_RETRY_EXCEEDED, "IBV_WC_RNR_RETRY_EXC_ERR", NOT_READY),
    IS(FLUSH, PEER_LOST, "Got completion*with error 5,", LOST),
    IS(FLUSH, PEER_LOST, "Got completion*status=5 ", LOST),
    IS(FLUSH, PEER_LOST, "IBV_WC_WR_FLUSH_ERR", LOST),
    IS(VICTIM, PEER_LOST, "Got completion*with error 9,", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*with error 10,", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*with error 11,", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*status=9 ", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*status=10 ", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*status=11 ", REFUSED),
    IS(VICTIM, PEER_LOST, "Got completion*IBV_WC_REM_", REFUSED),

    IS(ROOT, IB_MEMLOCK, "Call to ibv_reg_mr*failed", NO_PINNING),
    IS(ROOT, IB_MEMLOCK, "Call to ibv_create_cq failed", NO_PINNING),
    IS(ROOT, IB_MEMLOCK, "Call to ibv_create_qp failed", NO_PINNING),
    IS(ROOT, IB_MEMLOCK, "Call to ibv_*failed*Cannot allocate memory", NO_PINNING),
    IS(ROOT, IB_MEMLOCK, "mlx5dv_create_qp failed*Cannot allocate memory", NO_PINNING),
    IS(ROOT, IB_QP_SETUP_FAILED, "mlx5dv_create_qp failed", "an adapter refused to make a queue pair"),
    IS(ROOT, IB_QP_SETUP_FAILED, "failed in ncclIbRoceGetVersionNum", "a RoCE port's GID table could not be read"),
    IS(PAIR, IB_QP_SETUP_FAILED, "ibv_modify_qp failed*timed out", "found no RDMA route to"),
    IS(PAIR, IB_QP_SETUP_FAILED, "ibv_modify_qp failed*unreachable", "found no RDMA route to"),
    IS(ROOT, IB_QP_SETUP_FAILED, "ibv_modify_qp failed", "adapter@ refused a queue pair's setup"),

    IS(RDMA_LOST, SOCKET_FALLBACK, "NET/IB : Unable to open device", "an adapter did not open"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "Call to ibv_open_device failed", "an adapter did not open"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "NET/IB : Unable to query", "an adapter did not answer"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "aws-ofi-nccl initialization failed", "aws-ofi-nccl failed"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "NET/OFI Unable to find a protocol", "aws-ofi-nccl failed"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "NET/OFI Initializing plugin failed", "aws-ofi-nccl failed"),
    IS(RDMA_LOST, SOCKET_FALLBACK, "INFO NCCL_IB_DISABLE set by environment to 1",
       "NCCL_IB_DISABLE is 1"),
    IS(NO_RDMA, SOCKET_FALLBACK, "Failed to open libibverbs", "libibverbs is missing"),
    IS(NO_RDMA, SOCKET_FALLBACK, "INFO Failed to open libibverbs", "libibverbs is missing"),
    IS(NO_RDMA, SOCKET_FALLBACK, "INFO NET/IB : No device found", "no adapter was found"),

    IS(SLOW, GDR_DISABLED, "NET/OFI GDR disabled", "GPUDirect RDMA is off on hardware that has it"),
    IS(PAIR, OFI_ERROR, "NET/OFI*completed with error", "had a libfabric error with"),
    IS(PAIR, OFI_ERROR, "_handle_error():*<warn>", "had a libfabric error with"),
    IS(PAIR, OFI_ERROR, "NET/OFI Unable to insert*address", "had a libfabric error with"),
    IS(ROOT, OFI_ERROR, "NET/OFI*ouldn't ", BAD_OFI),
    IS(ROOT, OFI_ERROR, "NET/OFI*Unable to ", BAD_OFI),
    IS(ROOT, OFI_ERROR, "NET/OFI*Unexpected ", BAD_OFI),
    IS(ROOT, OFI_ERROR, "NET/OFI*unexpected ", BAD_OFI),
    IS(ROOT, OFI_ERROR, "NET/OFI*ailed", BAD_OFI),
    IS(ROOT, OFI_ERROR, "NET/OFI*rror", BAD_OFI),

    IS(ROOT, WRONG_INTERFACE, "no socket interface found", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "No usable listening interface found", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "NET/Socket : no interface found", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "NET/IB : No IP interface found", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "is neither AF_INET", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "verify NCCL_OOB_NET_IFNAME", NO_INTERFACE),
    IS(ROOT, WRONG_INTERFACE, "No interface found in the same subnet",
       "no interface is in the subnet of NCCL_COMM_ID"),

    IS(ROOT, SHM_FAILED, "posix_fallocate failed", "/dev/shm is full"),
    IS(ROOT, SHM_FAILED, "failed to extend /dev/shm", "/dev/shm is full"),
    IS(ROOT, SHM_FAILED, "Error while * shared memory segment", NO_SHM),
    IS(ROOT, SHM_FAILED, "failed to create shared memory file", NO_SHM),
    IS(ROOT, SHM_FAILED, "Unable to allocate shared memory", NO_SHM),
    IS(ROOT, SHM_FAILED, "shm*Call to *open failed", NO_SHM),
    IS(ROOT, SHM_FAILED, "Could not map /dev/shm", NO_SHM),
    IS(ROOT, SHM_FAILED, "shm*Cuda failure*invalid argument", NO_SHM),

    /* In the program's own call, this also follows a peer's death. */
    IS(WITNESS, CUDA_FAULT, "CUDA error: Invalid access of peer GPU", "an access over NVLink failed"),
    IS(ROOT, CUDA_FAULT, "Memory access fault by GPU", "a GPU kernel made an illegal memory access", BAD_CODE),
    IS(ROOT, CUDA_FAULT, "HW Exception by GPU", "the GPU hung or was reset"),
    IS(ROOT, CUDA_FAULT, "uncorrectable ECC error", "the GPU had an uncorrectable ECC error", BAD_GPU),
    IS(ROOT, CUDA_FAULT, "uncorrectable NVLink error", "the GPU had an uncorrectable NVLink error", BAD_GPU),
    IS(ROOT, CUDA_FAULT, "access of peer GPU memory over nvlink", "an access over NVLink failed"),
    IS(ROOT, CUDA_FAULT, "GPU is lost", "a GPU fell off the bus", BAD_GPU),
    IS(ROOT, CUDA_FAULT, "an illegal memory access", "a CUDA kernel made an illegal memory access", BAD_CODE),
    IS(ROOT, CUDA_FAULT, "unspecified launch failure", BAD_KERNEL),
    IS(ROOT, CUDA_FAULT, "an illegal instruction", BAD_KERNEL, BAD_CODE),
    IS(ROOT, CUDA_FAULT, "misaligned address", BAD_KERNEL, BAD_CODE),
    IS(ROOT, CUDA_FAULT, "device-side assert triggered", BAD_KERNEL, BAD_CODE),
    IS(ROOT, CUDA_FAULT, "the launch timed out", BAD_KERNEL),

    IS(ROOT, NVLS_SETUP_FAILED, "Failed to bind NVLink SHARP", NO_NVLS),
    IS(ROOT, NVLS_SETUP_FAILED, "nvls.c*Cuda failure", NO_NVLS),
    IS(SLOW, NVLS_OFF_ON_HOST, "INFO Failed to bind NVLink SHARP", NO_NVLS),
    IS(ROOT, MNNVL_IMEX, "MNNVL*is available but not", "multi-node NVLink has no working IMEX"),
    IS(ROOT, MNNVL_IMEX, "Cuda failure*'operation not permitted'", "CUDA refused an operation, as when the job has no IMEX channel"),

    /* Only the line's number tells ncclCuMemHostAlloc before 2.30.7, which names the function. */
    IS(ROOT, HOST_OOM, "ncclCuMemHostAlloc*failure", NO_HOST_MEMORY),
    IS(ROOT, HOST_OOM, "alloc.h:56 *Cuda failure", NO_HOST_MEMORY),
    IS(ROOT, HOST_OOM, "alloc.h:73 *Cuda failure 2 ", NO_HOST_MEMORY),
    IS(ROOT, HOST_OOM, "alloc.h:76 *Cuda failure 2 ", NO_HOST_MEMORY),
    IS(SEQUEL, HOST_OOM, "Failed to CUDA host alloc", NO_HOST_MEMORY),
    IS(ROOT, CUDA_OOM, " failure*out of memory", NO_MEMORY),
    IS(ROOT, CUDA_OOM, " error: out of memory", NO_MEMORY),
    IS(ROOT, CUDA_OOM, " out of memory. Tried to allocate", NO_MEMORY, .next = "use a smaller batch or model, or look for other processes on that GPU"),
    IS(SEQUEL, CUDA_OOM, "Failed to CUDA calloc", NO_MEMORY),
    IS(SEQUEL, CUDA_OOM, "Failed to CUDA malloc", NO_MEMORY),
    IS(SEQUEL, CUDA_OOM, "[Rem Allocator] Allocation failed", NO_MEMORY),

    IS(ROOT, KERNEL_ARCH_MISMATCH, "named symbol not found", NO_KERNELS),
    IS(ROOT, KERNEL_ARCH_MISMATCH, "invalid device function", NO_KERNELS),
    IS(ROOT, KERNEL_ARCH_MISMATCH, "no kernel image", NO_KERNELS),

    IS(ROOT, GPU_ISOLATION, "nvmlDeviceGetHandleByPciBusId*failed: Not Found", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "failed to open CUDA IPC handle", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "hipIpcGetMemHandle failed", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "peer access is not supported", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "Cuda failure 217", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "failed to peer with device", NO_PEER_ACCESS),
    IS(ROOT, GPU_ISOLATION, "p2p.c*Cuda failure*invalid device ordinal", NO_PEER_ACCESS),

    IS(ROOT, CUDA_DRIVER_PROBLEM, "CUDA driver version is insufficient", OLD_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "not supported in the installed CUDA driver", OLD_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "CUDA Driver version found is", OLD_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "installed CUDA driver is older", OLD_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "compiled with an unsupported toolchain", OLD_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "Cuda failure*operation not supported",
       "the CUDA driver refused an operation"),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "system not yet initialized", "Fabric Manager is not ready"),
    IS(ROOT, CUDA_DRIVER_PROBLEM, " failure*initialization error", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "unsupported display driver", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "CUDA driver is a stub library", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "no CUDA-capable device", "CUDA finds no GPU"),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "busy or unavailable", "the GPU is busy or unavailable"),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "Failed to load CUDA missing symbol", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "Failed to find CUDA library", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "Failed to open libnvidia-ml", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "nvmlInit*failed", NO_DRIVER),
    IS(ROOT, CUDA_DRIVER_PROBLEM, "nvmlDevice*failed", "the NVIDIA driver cannot query a GPU"),

    /* These say little, so they follow the entries that go by where in NCCL they came. */
    IS(ROOT, CUDA_FAULT, " failure*'unknown error'", "CUDA failed with an unknown error"),
    IS(ROOT, CUDA_FAULT, " error: unknown error", "CUDA failed with an unknown error"),
    IS(ROOT, CUDA_FAULT, " failure*'invalid argument'", "CUDA refused a call's argument",
       .next = "check the buffers and streams that the program gives NCCL; try NCCL_CUMEM_ENABLE=0"),

    IS(ROOT, DUPLICATE_GPU, "Duplicate GPU detected", SAME_GPU),
    IS(ROOT, DUPLICATE_GPU, "Multiple *anks *using the same GPU", SAME_GPU),

    IS(SLOW, TOPOLOGY_PROBLEM, "Could not find a path for pattern", "NCCL found no good GPU order"),
    IS(SLOW, TOPOLOGY_PROBLEM, "INFO Could not find a path for pattern",
       "NCCL found no good GPU order"),
    IS(ROOT, TOPOLOGY_PROBLEM, "Could not find NET with id", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "Failed to find reverse path", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "too many XML nodes", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "XML Import", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "XML Parse", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "Attribute * of node * not found", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "Could not find * local path from gpu", BAD_TOPOLOGY),
    IS(WITNESS, TOPOLOGY_PROBLEM, "ring * does not loop back to start", BAD_RINGS),
    IS(WITNESS, TOPOLOGY_PROBLEM, "ring * does not contain rank", BAD_RINGS),
    IS(ROOT, TOPOLOGY_PROBLEM, "P2P is disabled between NVLINK", "two GPUs cannot use their NVLink"),
    HARMLESS("Could not open XML topology file"),
    HARMLESS("not dumping topology"),
    HARMLESS("No NVML"),
    IS(ROOT, TOPOLOGY_PROBLEM, "graph/topo.", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "graph/paths.", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "graph/search.", BAD_TOPOLOGY),
    IS(ROOT, TOPOLOGY_PROBLEM, "graph/xml.", BAD_TOPOLOGY),

    IS(WITNESS, RANK_LAYOUT_ERROR, "has already checked in", "two processes claim the same rank"),
    IS(WITNESS, RANK_LAYOUT_ERROR, "mismatch in * from procs", "ranks disagree on the world size"),
    IS(ROOT, RANK_LAYOUT_ERROR, "Invalid rank requested", "a rank lies outside the world size"),
    IS(ROOT, RANK_LAYOUT_ERROR, "Invalid NCCL_COMM_ID", "NCCL_COMM_ID is not a usable address"),
    IS(WITNESS, MIXED_NCCL_VERSIONS, "Mismatched NCCL version", OTHER_VERSION),
    IS(WITNESS, MIXED_NCCL_VERSIONS, "NCCL version mismatch", OTHER_VERSION),

    IS(WITNESS, NET_TRANSPORT_MISMATCH, "socketFinalizeAccept*wrong type", OTHER_NETWORK),
    IS(WITNESS, NET_TRANSPORT_MISMATCH, "INFO socketFinalizeAccept*wrong socket type", OTHER_NETWORK),
    IS(WITNESS, NET_TRANSPORT_MISMATCH, "different link_layer", OTHER_LINK),
    IS(WITNESS, NET_TRANSPORT_MISMATCH, "NET/IB*incompatible", OTHER_LINK),
    IS(WITNESS, NET_TRANSPORT_MISMATCH, "Detected mixed local*device counts",
       "hosts have different numbers of adapters"),
    IS(SLOW, NET_TRANSPORT_MISMATCH, "INFO Detected mixed local Net",
       "hosts have different numbers of adapters"),
    IS(SLOW, NET_TRANSPORT_MISMATCH, "has a different number of devices",
       "hosts have different numbers of adapters"),
    IS(WITNESS, NET_TRANSPORT_MISMATCH, "No transport found", "two ranks have no transport in common",
       .next = "unset NCCL_P2P_DISABLE, NCCL_SHM_DISABLE and NCCL_NET_DISABLE_INTRA, or check the network"),
    IS(WITNESS, ENV_MISMATCH, "o algorithm/protocol available", BAD_ALGORITHM),
    IS(WITNESS, ENV_MISMATCH, "Unrecognized * token * when parsing", BAD_ALGORITHM),
    IS(ROOT, NET_TRANSPORT_MISMATCH, "Error: network * not found", "NCCL_NET's network is missing"),
    IS(ROOT, NET_TRANSPORT_MISMATCH, "Failed to initialize any NET plugin", "no network started"),

    IS(WITNESS, COLLECTIVE_MISMATCH, "Mismatched collective detected", "ranks made different calls"),
    IS(WITNESS, COLLECTIVE_MISMATCH, "may be hanging", "ranks may have made different calls"),
    IS(PAIR, COLLECTIVE_MISMATCH, "collective mismatch error", OTHER_CALL),
    IS(PAIR, COLLECTIVE_MISMATCH, "NET/Socket*message truncated", OTHER_CALL),
    IS(WITNESS, BOOTSTRAP_TRUNCATED, "Message truncated : received",
       "ranks disagree on NCCL's setup protocol"),

    IS(PAIR, TCP_CONNECT_FAILED, "onnect to * failed", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "Connect: Connect to * returned", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "connect * exceeded error retry count", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "Connect: exceeded ", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "socketPollConnect poll()", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "Call to connect ", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "INFO Call to connect returned*retrying", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "INFO socketPollConnect: connect*retrying", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "INFO socketStartConnect: connect*retrying", UNREACHABLE),
    IS(PAIR, TCP_CONNECT_FAILED, "INFO ncclOsSocket*: connect*retrying", UNREACHABLE),
    IS(VICTIM, PEER_LOST, "Connection closed by remote peer", LOST),
    IS(VICTIM, PEER_LOST, "Call to recv*failed", LOST),
    IS(VICTIM, PEER_LOST, "Call to send*failed", LOST),
    IS(VICTIM, PEER_LOST, "Call to write failed", LOST),

    STRAY("wrong magic"),
    STRAY("INFO socketFinalizeAccept*magic"),
    STRAY("[Service thread] Accept failed"),

    ECHO("Failed to execute operation"),
    ECHO("Proxy Call to rank"),
    ECHO("ncclProxy* call to *ank * failed"),
    ECHO("Socket recv failed while polling"),
    ECHO("Error encountered progressing operation"),
    ECHO("Could not receive type from localRank"),
    ECHO("Attempt to use communicator before the previous operation"),
    ECHO("is in abort state"),
    ECHO("commReclaim: "),
    ECHO("commDestroySync: "),
    ECHO("ncclAsyncJobComplete: "),
    ECHO("hostStreamPlanCallback() failed"),
    ECHO("NET/Socket : socket progress error"),
    ECHO("socket state ("),
    ECHO("Unexpected connections are not empty"),
    ECHO("Cuda failure*driver shutting down"),

    HARMLESS("from kernel command line which can lead to"), /* RCCL, as the next three are. */
    HARMLESS("from environment which can lead to"),
    HARMLESS("NUMA auto balancing enabled"),
    HARMLESS("HSA_NO_SCRATCH_RECLAIM is not set"),
    HARMLESS("SHARP coll init error"),
    HARMLESS("Cannot initialize CollNet"),
    HARMLESS("disabling CollNet"),
    HARMLESS("Datatypes not supported"),
    HARMLESS("Cannot get incoming CPU"),
    HARMLESS("Maximum retry reached"),
    HARMLESS("Connection closed by localRank"),
    HARMLESS("is being ignored because"),
    HARMLESS("greater than the maximum allowed, setting"),
    HARMLESS("is larger than*, cap it to"),
    HARMLESS("User asked for a m*imum of"),
    HARMLESS("is too big. Limiting value"),
    HARMLESS("is invalid for family*ignoring"),
    HARMLESS("Ignoring SHM locality"),
    HARMLESS("Continue without profiler"),
    /* NCCL 2.32 says these of each plugin that it tries and goes on without. */
    HARMLESS("Failed to initialize NET plugin"),
    HARMLESS("rma_socket requires GDRCopy"),
    HARMLESS("due to old driver, disabling"),
    HARMLESS("NET/IB*unknown event type (18)"), /* A change of the GID table. */
    HARMLESS("remote FLID configured as zero"),

    IS(ROOT, CUDA_FAULT, "[FATAL ERROR]", "RCCL met a fatal error"),

    IS(PAIR, TCP_CONNECT_FAILED, "BACKTRACE bootstrap.c* -> 2", UNREACHABLE),
    IS(ROOT, NVLS_SETUP_FAILED, "BACKTRACE nvls.c* -> 1", NO_NVLS),
    IS(ROOT, SHM_FAILED, "BACKTRACE shmutils.c* -> ", NO_SHM),
    IS(ROOT, TOPOLOGY_PROBLEM, "BACKTRACE graph/* -> 3", BAD_TOPOLOGY),
    IS(VICTIM, PEER_LOST, "BACKTRACE -> 6 [", LOST),
    ECHO("BACKTRACE socket.c* -> 3"),
    IS(UNKNOWN, UNRECOGNIZED, "BACKTRACE [Async thread]", NULL),

    IS(UNKNOWN, UNRECOGNIZED, "", NULL),
};
/* clang-format on */

const size_t signature_count = COUNT_OF(signatures);
