/**
 * @file
 * Graphs: capture a stream's work once, and replay it cheaply.
 */
#ifndef GPUKIT_GRAPH_H
#define GPUKIT_GRAPH_H

#include <gpukit/launch.h>

GPUKIT_BEGIN_DECLS

/** Options of gpukit_stream_begin_capture(). */
typedef struct gpukit_capture_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t reserved;    /**< Zero. */
  const char* name;     /**< The graph's name in DOT and traces; copied. */
} gpukit_capture_options;

/**
 * Starts to record the stream's work instead of running it, also what other libraries queue on its
 * native stream. Other streams fork and join through events. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if it is being captured already, or is the legacy
 *   default stream; GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_stream_begin_capture(gpukit_stream stream,
                                                     const gpukit_capture_options* options);

/**
 * Ends the capture that began on this stream, even if it proves invalid. The caller destroys the
 * graph, which keeps the buffers and kernels that it uses alive. Blocks to prepare the graph.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if no capture began here, a fork was not joined,
 *   or the driver gave the capture up.
 */
GPUKIT_API gpukit_status gpukit_stream_end_capture(gpukit_stream stream, gpukit_graph* graph);

/**
 * Asks whether the stream is being captured, by gpukit or by another library. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_is_capturing(gpukit_stream stream, gpukit_bool* capturing);

/**
 * Queues a replay on a stream of the graph's context. Replays of one graph run one after another.
 * Blocks as gpukit_launch() does.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if the stream is being captured.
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
 * @return As gpukit_launch(); GPUKIT_ERROR_INVALID_STATE until the capture has ended well.
 */
GPUKIT_API gpukit_status gpukit_node_update(gpukit_node node, const gpukit_launch_config* config,
                                            const gpukit_arg* args, uint64_t arg_count);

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
