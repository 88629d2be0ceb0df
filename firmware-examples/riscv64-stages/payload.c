/* The last stage. It stamps with `time`, whatever that costs, and sends the trace of all three. */
#include "stages.h"

#define UART ((volatile uint8_t *)0x10000000)
#define UART_CAN_SEND 0x20U

ENTRY("csrr a0, time");

static size_t uart_write(void *context, const uint8_t *bytes, size_t length)
{
    size_t sent = 0;
    (void)context;
    while (sent < length && (UART[5] & UART_CAN_SEND) != 0) {
        UART[0] = bytes[sent++];
    }
    return sent;
}

void stage_main(uint64_t stamp)
{
    if (tracecore_boot_resume(RINGS) != TRACECORE_RESUMED) {
        finish(5);
    }
    tracecore_stage_since("payload", stamp);
    spend(3000000);
    tracecore_end_stage();
    finish(tracecore_flush(uart_write, NULL) ? 0 : 6);
}
