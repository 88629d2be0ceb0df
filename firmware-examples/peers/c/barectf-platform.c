/* Gives barectf a clock, a critical section, and packets that it fills in place. */
#include "board.h"
/* The generated tracer, in this unit so that it can be inlined. */
#include "barectf.c"

/* A header and 200 edges, so that the workloads leave no packet half empty. */
#define PACKET_BYTES (4 + 200 * 5)

static struct barectf_main_ctx context;
static uint8_t trace[TRACE_BYTES];
static uint32_t closed_bytes;

static uint32_t now(void *unused) {
    (void)unused;
    return board_now();
}

static int is_full(void *unused) {
    (void)unused;
    return closed_bytes + PACKET_BYTES > TRACE_BYTES;
}

static void open_packet(void *data) { barectf_main_open_packet(data); }

static void close_packet(void *data) {
    barectf_main_close_packet(data);
    closed_bytes += PACKET_BYTES;
    barectf_packet_set_buf(data, trace + closed_bytes, PACKET_BYTES);
}

void platform_start(void) {
    const struct barectf_platform_callbacks callbacks = {
        .timer_clock_get_value = now,
        .is_backend_full = is_full,
        .open_packet = open_packet,
        .close_packet = close_packet,
    };
    barectf_init(&context, trace, PACKET_BYTES, callbacks, &context);
    open_packet(&context);
}

INLINE_ALL void platform_begin(void) {
    uint32_t before = board_mask();
    barectf_main_trace_begin(&context);
    board_unmask(before);
}

INLINE_ALL void platform_end(void) {
    uint32_t before = board_mask();
    barectf_main_trace_end(&context);
    board_unmask(before);
}

INLINE_ALL void platform_value(uint32_t value) {
    uint32_t before = board_mask();
    barectf_main_trace_value(&context, value);
    board_unmask(before);
}

const uint8_t *platform_finish(uint32_t *length) {
    if (barectf_packet_is_open(&context)) {
        close_packet(&context);
    }
    *length = closed_bytes;
    return trace;
}
