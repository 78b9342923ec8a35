/**
 * @file
 * Communicators and their collectives: NCCL on CUDA, and threads of one process on CPU devices.
 *
 * These rules hold for the operations, from gpukit_communicator_all_reduce() to
 * gpukit_communicator_receive().
 *
 * - They take whole buffers, of the communicator's context; a view gives a part. `type` is that of
 *   the elements. Operations that only move them also take GPUKIT_TYPE_UNKNOWN, for bytes.
 * - They are queued on `stream`, and run after the communicator's earlier operations on any stream.
 *   All ranks that take part must make the same calls in the same order.
 * - They can be captured, except in the body of an if or while. In a batch, they send what it has
 *   recorded first.
 * - They block as gpukit_launch() does; on NCCL also until the peers call, the first time that a
 *   connection is needed; and in debug mode until the operation has ended.
 * - Besides the usual statuses they return GPUKIT_ERROR_COMMUNICATOR once the communicator has
 *   failed, and in debug mode GPUKIT_ERROR_INVALID_ARGUMENT if the ranks disagree.
 *
 * A communicator fails when its timeout passes, when a peer is lost, and when it is aborted. Its
 * queued operations then end with no results. If there were any, the waits, reads and callbacks of
 * its context report GPUKIT_ERROR_COMMUNICATOR until it is destroyed.
 */
#ifndef GPUKIT_COLLECTIVES_H
#define GPUKIT_COLLECTIVES_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** How elements are combined: a `GPUKIT_REDUCE_` value. @since 0.2 */
typedef uint32_t gpukit_reduction;

/**
 * Values of gpukit_reduction. They take integers of 8, 32 and 64 bits, floats from FP8 up, and
 * bools, whose sum is "or" and whose product is "and". Complex numbers have only sums and averages.
 * @since 0.2
 */
enum gpukit_reduction_value {
  GPUKIT_REDUCE_SUM = 0,
  GPUKIT_REDUCE_PRODUCT = 1,
  GPUKIT_REDUCE_MAX = 2,
  GPUKIT_REDUCE_MIN = 3,
  GPUKIT_REDUCE_AVERAGE = 4 /**< Of integers, rounded towards zero. Not of bools. */
};

/** What the ranks of one communicator share. On CUDA it is an `ncclUniqueId`. @since 0.2 */
typedef struct gpukit_communicator_id {
  char bytes[128]; /**< Pass them to the other ranks by any means. */
} gpukit_communicator_id;

/** Bits of gpukit_communicator_options::flags. @since 0.2 */
enum gpukit_communicator_flag {
  /** For gpukit_communicator_borrow(): if the call succeeds, gpukit owns the native one. */
  GPUKIT_COMMUNICATOR_TAKE_OVER = 1
};

/** Options for a new communicator. @since 0.2 */
typedef struct gpukit_communicator_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_COMMUNICATOR_` bits. */
  /**
   * How long a call may wait for other ranks, and a stream with its operations may stand still. 0
   * means ten minutes, or the parent's in a split; `UINT64_MAX` means for ever.
   */
  uint64_t timeout_ns;
  const char* name; /**< Shown in messages; may be NULL. */
} gpukit_communicator_options;

/** The facts of a communicator. @since 0.2 */
typedef struct gpukit_communicator_info {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t rank;        /**< From 0 to `size` - 1. */
  uint32_t size;        /**< The number of ranks. */
  uint32_t reserved;    /**< Zero. */
  uint64_t timeout_ns;  /**< As it is now. */
} gpukit_communicator_info;

/**
 * Makes the id for one communicator on the backend of `device`. One process makes it, and must
 * live until all ranks have joined. Blocks the first time, to open NCCL.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNSUPPORTED; GPUKIT_ERROR_UNAVAILABLE if NCCL is missing.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_create_id(gpukit_device device,
                                                       gpukit_communicator_id* id);

/**
 * Joins the communicator `id` as `rank` of `size`, and blocks until all ranks have. So each rank
 * calls it on a thread of its own, in a context of its own: on CUDA, the primary one of its GPU.
 * Debug mode must be on for all ranks or for none.
 * @return GPUKIT_OK; GPUKIT_ERROR_COMMUNICATOR if a rank has not come within the timeout, or they
 *   do not fit together; GPUKIT_ERROR_UNSUPPORTED; GPUKIT_ERROR_UNAVAILABLE.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_create(gpukit_context context,
                                                    const gpukit_communicator_id* id, uint32_t rank,
                                                    uint32_t size,
                                                    const gpukit_communicator_options* options,
                                                    gpukit_communicator* communicator);

/**
 * Makes a communicator of the ranks that give the same `color`, ordered by `key` and then by their
 * rank. A rank with a negative color joins none, and gets NULL. Blocks until all ranks of `parent`
 * have called it. The parts and the parent can be destroyed in any order.
 * @return GPUKIT_OK; GPUKIT_ERROR_COMMUNICATOR; GPUKIT_ERROR_INVALID_STATE in a group.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_split(gpukit_communicator parent, int32_t color,
                                                   int32_t key,
                                                   const gpukit_communicator_options* options,
                                                   gpukit_communicator* part);

/**
 * Wraps an `ncclComm_t` on the context's device, which must outlive the handle and the graphs that
 * use it. Only its owner can abort it, so after a failure its work waits until they do. Blocks the
 * first time, to open the NCCL that the process has loaded.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNSUPPORTED; GPUKIT_ERROR_UNAVAILABLE.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_borrow(gpukit_context context, void* native,
                                                    const gpukit_communicator_options* options,
                                                    gpukit_communicator* communicator);

/**
 * Gives up the handle; NULL is ignored. Queued work and graphs keep the communicator, and its
 * timeout still holds. An open group is dropped. Blocks only in a borrowed context, and for other
 * threads' calls on a borrowed communicator.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_destroy(gpukit_communicator communicator);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_get_info(gpukit_communicator communicator,
                                                      gpukit_communicator_info* info);

/**
 * Gets a new handle for its context. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_get_context(gpukit_communicator communicator,
                                                         gpukit_context* context);

/**
 * Gets the `ncclComm_t`, which is valid as long as the handle. Do not abort or destroy it. What is
 * queued through it has no timeout. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNSUPPORTED on a CPU device.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_get_native(gpukit_communicator communicator,
                                                        void** native);

/**
 * Changes the timeout, also for work that is queued. 0 means ten minutes. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_set_timeout(gpukit_communicator communicator,
                                                         uint64_t timeout_ns);

/**
 * Tells whether the communicator has failed. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_COMMUNICATOR, with the reason.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_check(gpukit_communicator communicator);

/**
 * Makes the communicator fail, unless it has. That ends its queued work, and other threads' calls
 * that wait for peers. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_abort(gpukit_communicator communicator);

/**
 * Combines the `input` of all ranks, element by element, into the `output` of each. The two are of
 * one size, and are the same bytes or do not overlap.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_all_reduce(gpukit_communicator communicator,
                                                        gpukit_stream stream, gpukit_buffer input,
                                                        gpukit_buffer output, gpukit_type type,
                                                        gpukit_reduction reduction);

/**
 * As gpukit_communicator_all_reduce(), but only `root` gets the result. The other ranks' `output`
 * is not used, and may be NULL.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_reduce(gpukit_communicator communicator,
                                                    gpukit_stream stream, gpukit_buffer input,
                                                    gpukit_buffer output, gpukit_type type,
                                                    gpukit_reduction reduction, uint32_t root);

/**
 * Copies the `buffer` of `root` to that of every other rank.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_broadcast(gpukit_communicator communicator,
                                                       gpukit_stream stream, gpukit_buffer buffer,
                                                       gpukit_type type, uint32_t root);

/**
 * Puts the `input` of all ranks, in their order, into the `output` of each. The input is this
 * rank's part of the output, or does not overlap it.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_all_gather(gpukit_communicator communicator,
                                                        gpukit_stream stream, gpukit_buffer input,
                                                        gpukit_buffer output, gpukit_type type);

/**
 * Combines the `input` of all ranks, and gives each rank its part of the result, in their order.
 * The output is this rank's part of the input, or does not overlap it.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_reduce_scatter(gpukit_communicator communicator,
                                                            gpukit_stream stream,
                                                            gpukit_buffer input,
                                                            gpukit_buffer output, gpukit_type type,
                                                            gpukit_reduction reduction);

/**
 * Sends `buffer` to `peer`. The stream waits until that rank receives it, so two ranks that send
 * to each other need a group; so does a rank that sends to itself.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_send(gpukit_communicator communicator,
                                                  gpukit_stream stream, gpukit_buffer buffer,
                                                  gpukit_type type, uint32_t peer);

/**
 * Fills `buffer` with what `peer` sends next, which has the same type and size.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_receive(gpukit_communicator communicator,
                                                     gpukit_stream stream, gpukit_buffer buffer,
                                                     gpukit_type type, uint32_t peer);

/**
 * Begins a group, which this thread must end. Its operations on the communicator are then checked
 * and set aside with their buffers. They all name one stream. Groups nest. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_begin_group(gpukit_communicator communicator);

/**
 * Ends the innermost group of each communicator, even if it fails. The operations of the outermost
 * groups are queued as one, and run side by side, so none may write what another uses; CPU devices
 * and debug mode check that. One thread that drives several ranks must end their groups in one
 * call. Ranks that share several communicators list them in one order. Blocks as an operation does.
 * @return As an operation; GPUKIT_ERROR_INVALID_STATE if one of them has no group, or an inner
 *   group was cancelled. Nothing is queued then.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_end_groups(const gpukit_communicator* communicators,
                                                        uint64_t count);

/**
 * As gpukit_communicator_end_groups(), for one.
 * @return As gpukit_communicator_end_groups().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_end_group(gpukit_communicator communicator);

/**
 * Ends the innermost group, so that neither it nor those around it queue anything. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if no group was begun.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_communicator_cancel_group(gpukit_communicator communicator);

GPUKIT_END_DECLS

#endif
