/* Runs one system of the corpus for two seconds, and sends its trace.
 * The jumper's low byte is the seed, and the rest is a hash of the system's name. */
#include "corpus.h"

#define JUMPER (*(volatile uint32_t *)0x20000000)
#define STACK_WORDS 256
#define RUN_MS 2000

extern const struct system __start_systems[], __stop_systems[];
static uint32_t random_state;

uint32_t between(uint32_t least, uint32_t most)
{
    uint32_t bits = __atomic_add_fetch(&random_state, 0x9E3779B9U, __ATOMIC_RELAXED);
    bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return least + (bits ^ bits >> 16) % (most - least + 1);
}

bool one_in(uint32_t count)
{
    return between(1, count) == 1;
}

/* A round is 31 instructions of 32 ns each. Most are `nop`, which costs the emulator nothing. */
void work(uint32_t least, uint32_t most)
{
    uint32_t rounds = between(least, most);
    __asm__ volatile("1: .rept 29\n nop\n .endr\n subs %0, #1\n bgt 1b" : "+r"(rounds) : : "cc");
}

bool is_after(TickType_t milliseconds)
{
    return xTaskGetTickCountFromISR() >= milliseconds;
}

TaskHandle_t start_task(TaskFunction_t body, const char *name, UBaseType_t priority, void *argument)
{
    TaskHandle_t task = NULL;
    const BaseType_t result = xTaskCreate(body, name, STACK_WORDS, argument, priority, &task);
    configASSERT(result == pdPASS);
    return task;
}

struct loop {
    TickType_t period;
    uint32_t microseconds;
};

TASK(run_loop)
{
    const struct loop *loop = argument;
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, loop->period)) {
        work(loop->microseconds * 9 / 10, loop->microseconds * 11 / 10);
    }
}

void start_loop(const char *name, UBaseType_t priority, TickType_t period, uint32_t microseconds)
{
    static struct loop loops[4];
    static size_t count;
    configASSERT(count < sizeof loops / sizeof loops[0]);
    loops[count] = (struct loop){period, microseconds};
    start_task(run_loop, name, priority, &loops[count++]);
}

void start_timer(const char *name, TickType_t period, TimerCallbackFunction_t callback)
{
    xTimerStart(xTimerCreate(name, period, pdTRUE, NULL, callback), 0);
}

QueueHandle_t named(const char *name, QueueHandle_t queue)
{
    vQueueAddToRegistry(queue, name);
    return queue;
}

/* It has the highest priority, so that the trace goes on when a task keeps the core. */
TASK(send_trace)
{
    while (!is_after(RUN_MS)) {
        while (tracecore_poll(uart_write, NULL) == TRACECORE_POLL_SENT) {
        }
        vTaskDelay(7);
    }
    tracecore_flush(uart_write, NULL);
    board_exit(0);
}

__attribute__((used)) static void report_fault(const uint32_t *frame)
{
    tracecore_fault_cortex_m(frame[6]);
    tracecore_dump(uart_write, NULL);
    board_exit(0);
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__ volatile("mrs r0, psp\n b report_fault");
}

/* xtask/src/corpus.rs computes the same hash. */
static uint32_t hash(const char *name)
{
    uint32_t sum = 0;
    while (*name != '\0') {
        sum = sum * 31 + (uint8_t)*name++;
    }
    return sum & 0xFFFFFF;
}

int main(void)
{
    stop_silent_timer();
    random_state = JUMPER;
    tracecore_start(BOARD_HZ);
    tracecore_trace_all_interrupts();
    xTaskCreate(send_trace, "trace", 512, NULL, configMAX_PRIORITIES - 1, NULL);
    for (const struct system *system = __start_systems; system != __stop_systems; system++) {
        if (hash(system->name) == JUMPER >> 8) {
            system->start();
            vTaskStartScheduler();
        }
    }
    return 1;
}
