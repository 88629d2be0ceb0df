/* Each bug is where IS_MENDED is used. */
#include "parts.h"
#include "queue.h"
#include "semphr.h"
#include "tracecore.h"

#define TASK(name) static void name(void *unused __attribute__((unused)))
#define FOREVER portMAX_DELAY

static QueueHandle_t samples, acknowledgements;
static SemaphoreHandle_t i2c, flash, display;
static TaskHandle_t alarm_task, animation_task;

/* ---- The sensor sends faster than the filter takes ---- */

TASK(sensor)
{
    for (uint32_t sample = 0;; sample++) {
        books.failed_sends += xQueueSend(samples, &sample, 0) != pdPASS;
        vTaskDelay(4);
    }
}

TASK(filter)
{
    for (uint32_t sample;;) {
        xQueueReceive(samples, &sample, FOREVER);
        TRACECORE_COUNTER("sample", sample);
        vTaskDelay(IS_MENDED ? 1 : 8);
    }
}

/* ---- Now and then, a wait in mid-cycle is too long ---- */

TASK(control)
{
    TickType_t due = xTaskGetTickCount();
    for (uint32_t cycle = 1;; cycle++) {
        board_spend(300);
        vTaskDelay(!IS_MENDED && cycle % 14 == 0 ? 12 : 1);
        board_spend(300);
        books.missed_cycles += xTaskDelayUntil(&due, 10) == pdFALSE;
    }
}

/* ---- A bad packet is not freed, and the buffer all but fills the stack ---- */

__attribute__((noinline)) static void parse_packet(uint32_t number)
{
    volatile uint8_t buffer[IS_MENDED ? 64 : 640];
    uint8_t *packet = pvPortMalloc(32);
    buffer[0] = (uint8_t)number;
    if (!IS_MENDED && buffer[0] % 4 == 3) {
        books.leaked_blocks++;
        return;
    }
    vPortFree(packet);
}

TASK(parser)
{
    for (uint32_t number = 0;; number++) {
        parse_packet(number);
        vTaskDelay(7);
    }
}

/* ---- A semaphore serves as a lock, and passes no priority on ---- */

TASK(menu)
{
    for (;;) {
        vTaskDelay(50);
        xSemaphoreTake(display, FOREVER);
        xTaskNotifyGive(alarm_task);
        xTaskNotifyGive(animation_task);
        board_spend(500);
        xSemaphoreGive(display);
    }
}

static volatile uint32_t frames;

TASK(animation)
{
    for (;;) {
        ulTaskNotifyTake(pdTRUE, FOREVER);
        board_spend(2000);
        frames++;
    }
}

TASK(alarm)
{
    for (;;) {
        ulTaskNotifyTake(pdTRUE, FOREVER);
        const uint32_t before = frames;
        xSemaphoreTake(display, FOREVER);
        books.inversions += frames != before;
        xSemaphoreGive(display);
    }
}

/* ---- Two tasks take two mutexes in opposite orders ---- */

static void use_both(SemaphoreHandle_t first, SemaphoreHandle_t second)
{
    xSemaphoreTake(first, FOREVER);
    vTaskDelay(3);
    books.deadlocked_at = xTaskGetTickCount();
    xSemaphoreTake(second, FOREVER);
    xSemaphoreGive(second);
    xSemaphoreGive(first);
}

TASK(motor)
{
    for (;;) {
        vTaskDelay(100);
        use_both(i2c, flash);
    }
}

TASK(logger)
{
    for (;;) {
        vTaskDelay(100);
        use_both(IS_MENDED ? i2c : flash, IS_MENDED ? flash : i2c);
    }
}

/* ---- A loop waits without a limit for an answer that never comes ---- */

TASK(telemetry)
{
    TickType_t due = xTaskGetTickCount();
    for (uint32_t cycle = 0, answer;; cycle++) {
        if (cycle == 40) {
            books.stopped_at = xTaskGetTickCount();
            xQueueReceive(acknowledgements, &answer, IS_MENDED ? 2 : FOREVER);
        }
        xTaskDelayUntil(&due, 5);
    }
}

/* ---- A task spins for a flag that is never set, and a lesser one has the core no more ---- */

TASK(radio)
{
    for (uint32_t round = 0;; round++) {
        TRACECORE_SPAN_BEGIN(waiting, "wait for carrier");
        books.stuck_at = xTaskGetTickCount();
        do {
            board_spend(100);
        } while (!IS_MENDED && round == 20);
        tracecore_span_end(waiting);
        vTaskDelay(20);
    }
}

TASK(housekeeping)
{
    for (;;) {
        books.housekeeping_ran_at = xTaskGetTickCount();
        vTaskDelay(10);
    }
}

static QueueHandle_t named(QueueHandle_t queue, const char *name)
{
    vQueueAddToRegistry(queue, name);
    return queue;
}

void start_bugs(void)
{
    samples = named(xQueueCreate(8, sizeof(uint32_t)), "samples");
    acknowledgements = named(xQueueCreate(1, sizeof(uint32_t)), "acknowledgements");
    i2c = named(xSemaphoreCreateMutex(), "i2c");
    flash = named(xSemaphoreCreateMutex(), "flash");
    display = named(IS_MENDED ? xSemaphoreCreateMutex() : xSemaphoreCreateBinary(), "display");
    xSemaphoreGive(display);

    start_task(housekeeping, "housekeeping", 1);
    start_task(radio, "radio", 2);
    start_task(menu, "menu", 3);
    animation_task = start_task(animation, "animation", 4);
    alarm_task = start_task(alarm, "alarm", 5);
    books.parser = start_task(parser, "parser", 6);
    start_task(sensor, "sensor", 6);
    start_task(filter, "filter", 6);
    start_task(control, "control", 6);
    start_task(motor, "motor", 6);
    start_task(logger, "logger", 6);
    start_task(telemetry, "telemetry", 7);
}
