/* A FreeRTOS application with one bug for each finding, or with IS_MENDED none.
 * After 600 ms it prints its own books, and ends in the last bug: a fault. */
#include "parts.h"
#include "tracecore.h"

#define STACK_WORDS 256
#define NO_MEMORY 0x70000000U

volatile struct books books;

TaskHandle_t start_task(TaskFunction_t body, const char *name, UBaseType_t priority)
{
    TaskHandle_t task = NULL;
    configASSERT(xTaskCreate(body, name, STACK_WORDS, NULL, priority, &task) == pdPASS);
    return task;
}

static void print_text(const char *text)
{
    while (*text != '\0') {
        text += uart_write(NULL, (const uint8_t *)text, 1);
    }
}

static void print(const char *name, uint32_t value)
{
    char number[] = " 00000\n";
    for (size_t digit = 5; digit > 0; digit--, value /= 10) {
        number[digit] = (char)('0' + value % 10);
    }
    print_text(name);
    print_text(number);
}

static void print_books(void)
{
    print("failed_sends", books.failed_sends);
    print("missed_cycles", books.missed_cycles);
    print("leaked_blocks", books.leaked_blocks);
    print("inversions", books.inversions);
    print("deadlocked_at", books.deadlocked_at);
    print("stopped_at", books.stopped_at);
    print("stuck_at", books.stuck_at);
    print("housekeeping_ran_at", books.housekeeping_ran_at);
    print("stack_left", 4 * uxTaskGetStackHighWaterMark(books.parser));
}

/* Its priority is high, so that the trace goes on when a task keeps the core. */
static void send_trace(void *unused)
{
    (void)unused;
    while (xTaskGetTickCount() < 600) {
        while (tracecore_poll(uart_write, NULL) == TRACECORE_POLL_SENT) {
        }
        vTaskDelay(2);
    }
    if (!IS_MENDED) {
        (void)*(volatile uint32_t *)NO_MEMORY;
    }
    tracecore_flush(uart_write, NULL);
    print_books();
    board_exit(0);
}

__attribute__((used)) static void report_fault(const uint32_t *frame)
{
    tracecore_fault_cortex_m(frame[6]);
    tracecore_dump(uart_write, NULL);
    print_books();
    board_exit(0);
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__ volatile("mrs r0, psp\n b report_fault");
}

void vApplicationIdleHook(void)
{
    __asm__ volatile("wfi");
}

int main(void)
{
    tracecore_start(BOARD_HZ);
    tracecore_trace_all_interrupts();
    xTaskCreate(send_trace, "trace", 512, NULL, 7, NULL);
    start_bugs();
    start_healthy_parts();
    vTaskStartScheduler();
    return 1;
}
