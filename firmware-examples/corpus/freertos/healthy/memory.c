#include "corpus.h"

/* ---- A cache of glyphs fills as they are first drawn, and then replaces its oldest entry ---- */

#define GLYPHS 64
#define CACHE_SIZE 40

static void draw_glyph(uint32_t glyph)
{
    static void *bitmaps[GLYPHS];
    static uint32_t cached[CACHE_SIZE], loads;
    if (bitmaps[glyph] == NULL) {
        TRACECORE_SCOPE("load glyph");
        uint32_t *slot = &cached[loads % CACHE_SIZE];
        if (loads++ >= CACHE_SIZE) {
            vPortFree(bitmaps[*slot]);
            bitmaps[*slot] = NULL;
        }
        *slot = glyph;
        bitmaps[glyph] = pvPortMalloc(between(96, 160));
        work(900, 1200);
    }
    work(150, 200);
}

TASK(text)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 25)) {
        draw_glyph(between(0, GLYPHS - 1));
        draw_glyph(between(0, GLYPHS / 2));
        draw_glyph(between(0, GLYPHS / 4));
    }
}

SYSTEM(warming_cache)
{
    START(text, 2);
    start_loop("touch", 3, 20, 100);
}

/* ---- A server starts a task for each connection, which frees its buffer and ends ---- */

static SemaphoreHandle_t free_sockets;

TASK(connection)
{
    void *buffer = pvPortMalloc(between(256, 1024));
    for (uint32_t requests = between(1, 4); requests > 0; requests--) {
        vTaskDelay(between(5, 40));
        TRACECORE_SCOPE("serve");
        work(800, 2500);
    }
    vPortFree(buffer);
    xSemaphoreGive(free_sockets);
    vTaskDelete(NULL);
}

TASK(listener)
{
    for (;;) {
        vTaskDelay(between(10, 70));
        xSemaphoreTake(free_sockets, FOREVER);
        START(connection, 2);
    }
}

SYSTEM(task_per_connection)
{
    free_sockets = named("free_sockets", xSemaphoreCreateCounting(4, 4));
    START(listener, 3);
}

/* ---- One task allocates messages, and another frees them when it uploads a batch ---- */

static QueueHandle_t pending;

TASK(collector)
{
    for (;;) {
        void *message = pvPortMalloc(between(40, 200));
        work(200, 500);
        xQueueSend(pending, &message, FOREVER);
        vTaskDelay(between(12, 28));
    }
}

TASK(uploader)
{
    for (TickType_t due = xTaskGetTickCount();;) {
        xTaskDelayUntil(&due, 700);
        TRACECORE_SCOPE("upload");
        for (void *message; xQueueReceive(pending, &message, 0);) {
            work(300, 400);
            vPortFree(message);
        }
    }
}

SYSTEM(batched_upload)
{
    pending = named("pending", xQueueCreate(64, sizeof(void *)));
    START(collector, 3);
    START(uploader, 2);
}

/* ---- Three workers take jobs of very different sizes from one queue, and share a priority ---- */

static QueueHandle_t jobs;

TASK(worker)
{
    for (uint32_t size;;) {
        xQueueReceive(jobs, &size, FOREVER);
        TRACECORE_SCOPE("job");
        void *scratch = pvPortMalloc(64 + size / 16);
        work(size, size);
        vPortFree(scratch);
    }
}

TASK(dispatcher)
{
    for (;;) {
        const uint32_t size = one_in(8) ? between(15000, 25000) : between(500, 3000);
        xQueueSend(jobs, &size, FOREVER);
        vTaskDelay(between(4, 20));
    }
}

SYSTEM(worker_pool)
{
    jobs = named("jobs", xQueueCreate(8, sizeof(uint32_t)));
    START(dispatcher, 3);
    start_task(worker, "worker_a", 2, NULL);
    start_task(worker, "worker_b", 2, NULL);
    start_task(worker, "worker_c", 2, NULL);
}
