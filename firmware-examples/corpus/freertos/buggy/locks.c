#include "corpus.h"

/* ---- Saving a calibration takes two mutexes in the opposite order from the logger ---- */

static SemaphoreHandle_t spi_bus, config;

static void hold_both(SemaphoreHandle_t first, SemaphoreHandle_t second, TickType_t between_them)
{
    xSemaphoreTake(first, FOREVER);
    vTaskDelay(between_them);
    xSemaphoreTake(second, FOREVER);
    work(200, 400);
    xSemaphoreGive(second);
    xSemaphoreGive(first);
}

TASK(logger)
{
    for (;;) {
        hold_both(spi_bus, config, 1);
        vTaskDelay(between(10, 20));
    }
}

TASK(calibration)
{
    for (vTaskDelay(1100);; vTaskDelay(200)) {
        hold_both(config, spi_bus, 25);
    }
}

static void start_logger_and_calibration(void)
{
    START(logger, 2);
    START(calibration, 3);
    start_loop("blink", 1, 100, 20);
}

SYSTEM(mutex_deadlock)
{
    spi_bus = named("spi_bus", xSemaphoreCreateMutex());
    config = named("config", xSemaphoreCreateMutex());
    start_logger_and_calibration();
}

/* ---- The same mistake, where the locks are binary semaphores ---- */

static SemaphoreHandle_t binary_lock(const char *name)
{
    SemaphoreHandle_t lock = named(name, xSemaphoreCreateBinary());
    xSemaphoreGive(lock);
    return lock;
}

SYSTEM(semaphore_deadlock)
{
    spi_bus = binary_lock("spi_bus");
    config = binary_lock("config");
    start_logger_and_calibration();
}

/* ---- The same two orders, in tasks whose timing has not yet made them meet ---- */

TASK(sampler)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 20)) {
        hold_both(spi_bus, config, 1);
    }
}

TASK(tuning)
{
    vTaskDelay(310);
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 200)) {
        hold_both(config, spi_bus, 1);
    }
}

SYSTEM(opposite_lock_orders)
{
    spi_bus = named("spi_bus", xSemaphoreCreateMutex());
    config = named("config", xSemaphoreCreateMutex());
    START(sampler, 3);
    START(tuning, 2);
}

/* ---- A task fills a queue while it holds the mutex that the queue's reader needs ---- */

static SemaphoreHandle_t table;
static QueueHandle_t changes;

TASK(scanner)
{
    for (;;) {
        xSemaphoreTake(table, FOREVER);
        for (uint32_t found = is_after(900) ? between(6, 9) : between(1, 3); found > 0; found--) {
            work(100, 200);
            xQueueSend(changes, &found, FOREVER);
        }
        xSemaphoreGive(table);
        vTaskDelay(between(20, 40));
    }
}

TASK(notifier)
{
    for (uint32_t change;;) {
        xQueueReceive(changes, &change, FOREVER);
        xSemaphoreTake(table, FOREVER);
        work(300, 500);
        xSemaphoreGive(table);
    }
}

SYSTEM(full_queue_deadlock)
{
    table = named("table", xSemaphoreCreateMutex());
    changes = named("changes", xQueueCreate(4, sizeof(uint32_t)));
    START(scanner, 3);
    START(notifier, 2);
    start_loop("blink", 1, 100, 20);
}

/* ---- An error path returns with the bus locked, and from then on the other user times out ---- */

static SemaphoreHandle_t i2c_bus;

static bool write_eeprom(void)
{
    xSemaphoreTake(i2c_bus, FOREVER);
    work(400, 600);
    const bool was_refused = is_after(800);
    if (was_refused) {
        return false;
    }
    xSemaphoreGive(i2c_bus);
    return true;
}

TASK(eeprom)
{
    while (write_eeprom()) {
        vTaskDelay(between(40, 80));
    }
    for (;;) {
        TRACECORE_INSTANT("report error");
        vTaskDelay(250);
    }
}

TASK(thermometer)
{
    for (;; vTaskDelay(20)) {
        if (xSemaphoreTake(i2c_bus, 10)) {
            work(300, 400);
            xSemaphoreGive(i2c_bus);
        }
    }
}

SYSTEM(mutex_kept_on_error)
{
    i2c_bus = named("i2c_bus", xSemaphoreCreateMutex());
    START(eeprom, 2);
    START(thermometer, 3);
}

/* ---- An error handler logs through a function that takes the mutex which it already holds ---- */

static SemaphoreHandle_t console;

static void print_line(void)
{
    xSemaphoreTake(console, FOREVER);
    work(300, 600);
    xSemaphoreGive(console);
}

TASK(status)
{
    for (;; vTaskDelay(between(30, 50))) {
        xSemaphoreTake(console, FOREVER);
        work(500, 900);
        if (is_after(1300)) {
            print_line();
        }
        xSemaphoreGive(console);
    }
}

SYSTEM(mutex_taken_twice)
{
    console = named("console", xSemaphoreCreateMutex());
    START(status, 2);
    start_loop("fan", 3, 20, 200);
}

/* ---- A binary semaphore is used as a lock, so a middling task keeps its holder from an urgent one ---- */

static SemaphoreHandle_t shared_state;

TASK(steering)
{
    for (;; vTaskDelay(10)) {
        xSemaphoreTake(shared_state, FOREVER);
        work(200, 300);
        xSemaphoreGive(shared_state);
    }
}

TASK(weather)
{
    for (;; vTaskDelay(between(3, 9))) {
        xSemaphoreTake(shared_state, FOREVER);
        work(2000, 3000);
        xSemaphoreGive(shared_state);
    }
}

TASK(compression)
{
    for (;;) {
        vTaskDelay(between(60, 120));
        work(40000, 50000);
    }
}

SYSTEM(inverted_priorities)
{
    shared_state = binary_lock("shared_state");
    START(steering, 5);
    START(compression, 3);
    START(weather, 1);
}
