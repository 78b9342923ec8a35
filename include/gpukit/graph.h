/**
 * @file
 * Graphs: capture a stream's work once, and replay it cheaply.
 */
#ifndef GPUKIT_GRAPH_H
#define GPUKIT_GRAPH_H

#include <gpukit/launch.h>

GPUKIT_BEGIN_DECLS

/** Bits of gpukit_capture_options::flags. @since 0.2 */
enum gpukit_capture_flag {
  /**
   * The graph holds only what its work was given, or gpukit_buffer_mark_used() named, and not every
   * buffer whose address was taken.
   */
  GPUKIT_CAPTURE_HOLD_ONLY_USED = 1,
  /**
   * Each stream-ordered buffer that is created in the capture has memory of its own, and so keeps
   * its contents between replays. Options of the size that they had in 0.1 imply it.
   */
  GPUKIT_CAPTURE_NO_REUSE = 2
};

/** Options of gpukit_stream_begin_capture(). */
typedef struct gpukit_capture_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_CAPTURE_` bits. @since 0.2 */
  const char* name;     /**< The graph's name in DOT and traces; copied. */
  /**
   * If set, stream-ordered buffers that are created in the capture also reuse the memory of those
   * that were destroyed in this graph's. Replays of the two then run one after another.
   * @since 0.2
   */
  gpukit_graph share_memory_with;
} gpukit_capture_options;

/**
 * Starts to record the stream's work instead of running it, also what other libraries queue on its
 * native stream. Other streams fork and join through events. Does not block.
 *
 * In C and C++ this name stands for gpukit_stream_begin_capture_v2(). The symbol itself, which
 * programs built against 0.1 call, takes null options to mean GPUKIT_CAPTURE_NO_REUSE.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if it is being captured already, or is the legacy
 *   default stream; GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_stream_begin_capture(gpukit_stream stream,
                                                     const gpukit_capture_options* options);

/**
 * As gpukit_stream_begin_capture(), with null options as all zero.
 * @return As gpukit_stream_begin_capture().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_begin_capture_v2(gpukit_stream stream,
                                                        const gpukit_capture_options* options);
/** @cond */
#define gpukit_stream_begin_capture(...) gpukit_stream_begin_capture_v2(__VA_ARGS__)
/** @endcond */

/**
 * Ends the capture that began on this stream, even if it proves invalid. The caller destroys the
 * graph, which keeps the buffers and kernels that it uses alive. Blocks to prepare the graph.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if no capture began here, a fork was not joined,
 *   or the driver gave the capture up.
 */
GPUKIT_API gpukit_status gpukit_stream_end_capture(gpukit_stream stream, gpukit_graph* graph);

/**
 * As gpukit_stream_begin_capture() with the options of `graph`, whose memory it shares, for
 * gpukit_stream_end_recapture(). To leave the graph as it is, end with gpukit_stream_end_capture(),
 * which gives another. Does not block.
 * @return As gpukit_stream_begin_capture().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_begin_recapture(gpukit_stream stream, gpukit_graph graph);

/**
 * Ends the recapture, and makes its work the graph's for later replays. The graph's earlier nodes,
 * DOT text and native handles end with that. `updated` tells whether the work had the same
 * structure, so that the graph was updated and not built anew. On failure the graph stays as it
 * was. Blocks as gpukit_stream_end_capture() and gpukit_graph_destroy() do.
 * @return As gpukit_stream_end_capture().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_end_recapture(gpukit_stream stream, gpukit_bool* updated);

/**
 * In a capture that gpukit began: the stream's work until gpukit_stream_end_conditional() runs only
 * if the 32 bits at that byte offset of `condition` are not zero when the replay gets there. These
 * nest. Other libraries must be given the native stream anew inside. The first one in a context
 * blocks as a module's load does.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE outside such a capture.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_begin_if(gpukit_stream stream, gpukit_buffer condition,
                                                uint64_t offset);

/**
 * As gpukit_stream_begin_if(), but the work runs again for as long as the condition is not zero.
 * @return As gpukit_stream_begin_if().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_begin_while(gpukit_stream stream, gpukit_buffer condition,
                                                   uint64_t offset);

/**
 * Ends the stream's innermost `if` or `while`, even if it fails; the capture then fails too. Does
 * not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if none was begun, or a fork in it was not joined.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_end_conditional(gpukit_stream stream);

/**
 * Asks whether the stream is being captured, by gpukit or by another library. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_is_capturing(gpukit_stream stream, gpukit_bool* capturing);

/**
 * Queues a replay on a stream of the graph's context. Replays of one graph run one after another.
 * In a capture, it adds a copy of the graph as it is now. Blocks as gpukit_launch() does.
 * @return GPUKIT_OK; in a capture, GPUKIT_ERROR_UNSUPPORTED for a graph with an `if` or `while`.
 */
GPUKIT_API gpukit_status gpukit_graph_launch(gpukit_graph graph, gpukit_stream stream);

/**
 * Gets the graph as it was captured, in Graphviz's DOT language. The text lives as long as the
 * handle. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_graph_get_dot(gpukit_graph graph, const char** dot);

/**
 * Gets the `CUgraph` and the `CUgraphExec`, valid until the handle is destroyed. Node updates
 * change only the second. What the graph uses then counts as used by every stream that gpukit knows
 * in its context. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_graph_get_native(gpukit_graph graph, void** native,
                                                 void** native_executable);

/**
 * Gives up the handle; NULL is ignored. Queued replays still run. Does not block, except as
 * gpukit_borrow_options describes.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_graph_destroy(gpukit_graph graph);

/**
 * As gpukit_launch() during a capture, and gives a handle for changing that launch later. The
 * caller destroys the node, which keeps its graph alive. Does not block.
 * @return As gpukit_launch(); GPUKIT_ERROR_INVALID_STATE outside a capture that gpukit began;
 *   GPUKIT_ERROR_INVALID_ARGUMENT for an empty launch.
 */
GPUKIT_API gpukit_status gpukit_launch_node(gpukit_stream stream, gpukit_kernel kernel,
                                            const gpukit_launch_config* config,
                                            const gpukit_arg* args, uint64_t arg_count,
                                            gpukit_node* node);

/**
 * Sets the node's grid, block, shared memory and arguments for later replays, with the checks of
 * gpukit_launch(). An empty grid skips the node. Flags and cluster must stay as captured, and
 * native attributes are kept. The graph lets go of the buffers that were replaced. Blocks only as
 * gpukit_graph_destroy() does.
 * @return As gpukit_launch(); GPUKIT_ERROR_INVALID_STATE until the capture has succeeded.
 */
GPUKIT_API gpukit_status gpukit_node_update(gpukit_node node, const gpukit_launch_config* config,
                                            const gpukit_arg* args, uint64_t arg_count);

/**
 * As gpukit_node_update(), for the argument at `index` alone.
 * @return As gpukit_node_update().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_node_set_arg(gpukit_node node, uint32_t index,
                                             const gpukit_arg* arg);

/**
 * Gets the `CUgraphNode`, valid until the handle is destroyed. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_node_get_native(gpukit_node node, void** native);

/**
 * Gives up the handle; NULL is ignored. The launch stays in its graph. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_node_destroy(gpukit_node node);

GPUKIT_END_DECLS

#endif
