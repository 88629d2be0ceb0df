/* FreeRTOS, with a priority inversion in each period of 10 ms.
 *
 * At 0 ms `logger` takes the mutex, and spends 3 ms with it. At 1 ms `filter` preempts it, to spend
 * 2 ms. At 2 ms `control` wants the mutex, and so waits for the logger's other 2 ms, which the
 * logger spends at the priority of `control`. Then `control` spends 1 ms. That is 30%, 20% and 10%. */
#include "FreeRTOS.h"
#include "queue.h"
#include "semphr.h"
#include "task.h"
#include "tracecore.h"

static SemaphoreHandle_t bus;
static QueueHandle_t readings;

/* Blocks until `offset` milliseconds into the next period. */
static void await_period(TickType_t offset)
{
    TickType_t now = xTaskGetTickCount();
    xTaskDelayUntil(&now, 10 - (now + 9 - offset) % 10);
}

static void logger(void *unused)
{
    (void)unused;
    for (;;) {
        await_period(0);
        xSemaphoreTake(bus, portMAX_DELAY);
        TRACECORE_SPAN_BEGIN(writing, "write page");
        board_spend(3000);
        tracecore_span_end(writing);
        xSemaphoreGive(bus);
    }
}

static void filter(void *unused)
{
    (void)unused;
    for (int32_t reading = -20;; reading++) {
        await_period(1);
        TRACECORE_COUNTER("reading", reading);
        xQueueSend(readings, &reading, 0);
        board_spend(2000);
    }
}

static void step(int32_t reading)
{
    TRACECORE_SCOPE("step");
    xSemaphoreTake(bus, portMAX_DELAY);
    board_spend(1000);
    xSemaphoreGive(bus);
    if (reading < 0) {
        TRACECORE_INSTANT_VALUE("below zero", reading);
    }
}

static void control(void *unused)
{
    (void)unused;
    for (;;) {
        int32_t reading = 0;
        await_period(2);
        xQueueReceive(readings, &reading, portMAX_DELAY);
        step(reading);
    }
}

void vApplicationIdleHook(void)
{
    if (xTaskGetTickCount() >= 400) {
        tracecore_flush(uart_write, NULL);
        board_exit(0);
    }
    if (tracecore_poll(uart_write, NULL) == TRACECORE_POLL_IDLE) {
        __asm__ volatile("wfi");
    }
}

int main(void)
{
    tracecore_start(BOARD_HZ);
#ifdef __arm__
    tracecore_trace_all_interrupts();
#endif

    bus = xSemaphoreCreateMutex();
    readings = xQueueCreate(4, sizeof(int32_t));
    vQueueAddToRegistry(bus, "bus");
    vQueueAddToRegistry(readings, "readings");
    xTaskCreate(logger, "logger", configMINIMAL_STACK_SIZE, NULL, 1, NULL);
    xTaskCreate(filter, "filter", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
    xTaskCreate(control, "control", configMINIMAL_STACK_SIZE, NULL, 3, NULL);
    vTaskStartScheduler();
    return 1;
}
