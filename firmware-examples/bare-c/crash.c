/* The example `crash`, in C: a flight recorder that wraps many times, and then faults inside nested
 * spans and resets. The next boot sends the run that crashed. */
#include "board.h"
#include "tracecore.h"

#define AIRCR (*(volatile uint32_t *)0xE000ED0C)
#define REQUEST_RESET 0x05FA0004U
#define NO_MEMORY 0x70000000U

static volatile uint32_t sensor;

__attribute__((noinline)) static uint32_t read_sensor(uintptr_t address)
{
    TRACECORE_SCOPE("read_sensor");
    return *(volatile uint32_t *)address; // the fault
}

int main(void)
{
    if (tracecore_send_previous_run(uart_write, NULL)) {
        return 0;
    }
    tracecore_start(BOARD_HZ);
    for (int32_t sample = 0;; sample++) {
        TRACECORE_SPAN_BEGIN_VALUE(polling, "poll sensors", sample);
        TRACECORE_COUNTER("queue depth", sample % 7);
        read_sensor(sample == 5000 ? NO_MEMORY : (uintptr_t)&sensor);
        tracecore_span_end(polling);
    }
}

__attribute__((used)) static void record_and_reset(const uint32_t *frame)
{
    tracecore_fault_cortex_m(frame[6]);
    __asm__ volatile("dsb" : : : "memory");
    AIRCR = REQUEST_RESET;
    for (;;) {
    }
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__ volatile("mov r0, sp\n b record_and_reset");
}
