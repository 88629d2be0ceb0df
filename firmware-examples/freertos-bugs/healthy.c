/* What could be taken for a bug, and is none. */
#include "parts.h"
#include "event_groups.h"
#include "semphr.h"
#include "stream_buffer.h"
#include "timers.h"
#include "tracecore.h"

#define TASK(name) static void name(void *unused __attribute__((unused)))

static StreamBufferHandle_t keys;
static EventGroupHandle_t buttons;
static SemaphoreHandle_t redraw;

/* It gives a semaphore that is given already, and fills a cache once. */
static void scan_keys(TimerHandle_t timer)
{
    static void *glyphs[12];
    static size_t cached;
    (void)timer;
    xStreamBufferSend(keys, "ok", 2, 0);
    xSemaphoreGive(redraw);
    if (cached < sizeof glyphs / sizeof glyphs[0]) {
        glyphs[cached++] = pvPortMalloc(16);
    }
}

TASK(shell)
{
    for (char text[8];;) {
        xStreamBufferReceive(keys, text, sizeof text, portMAX_DELAY);
    }
}

/* It waits for ever for work. */
TASK(updater)
{
    for (;;) {
        xEventGroupWaitBits(buttons, 1, pdTRUE, pdTRUE, portMAX_DELAY);
    }
}

void start_healthy_parts(void)
{
    keys = xStreamBufferCreate(16, 1);
    tracecore_name_object((uintptr_t)keys, "keys");
    buttons = xEventGroupCreate();
    tracecore_name_object((uintptr_t)buttons, "buttons");
    redraw = xSemaphoreCreateBinary();
    vQueueAddToRegistry(redraw, "redraw");
    xTimerStart(xTimerCreate("scan keys", 10, pdTRUE, NULL, scan_keys), 0);
    start_task(shell, "shell", 6);
    start_task(updater, "updater", 6);
}
