/* Traces U-Boot from its hooks: its stages, each driver's probe, and the functions of the files
 * that are built with -finstrument-functions. It goes in the board's folder. */
#include <common.h>
#include <dm.h>
#include <event.h>
#include <init.h>
#include <asm/csr.h>
#include <asm/global_data.h>

#include "tracecore.h"

DECLARE_GLOBAL_DATA_PTR;

/* RAM that U-Boot leaves alone. */
#define RINGS ((void *)0x83100000)
#define TIMER_HZ 10000000

/* There is no .bss until U-Boot has moved itself. */
static bool has_moved __attribute__((section(".data")));
static int call_depth __attribute__((section(".data")));

TRACECORE_FUNCTION_HOOKS(call_depth, 4)

/* For U-Boot's own report. Some releases have none for RISC-V. */
__weak ulong timer_get_boot_us(void)
{
	return csr_read(CSR_TIME) / (TIMER_HZ / 1000000);
}

int mach_cpu_init(void)
{
	tracecore_boot_begin(RINGS, TIMER_HZ);
	tracecore_stage("U-Boot, in place");
	return 0;
}

/* No hook follows the move, but a probe does at once. */
static void follow_move(void)
{
	if ((gd->flags & GD_FLG_RELOC) && !has_moved) {
		has_moved = true;
		tracecore_boot_relocate(RINGS);
		tracecore_stage("U-Boot, relocated");
	}
}

static int on_probe(void *context, struct event *event)
{
	follow_move();
	if (event->type == EVT_DM_PRE_PROBE)
		tracecore_named_begin(event->data.dm.dev->name);
	else
		tracecore_named_end(event->data.dm.dev->name);
	return 0;
}
EVENT_SPY(EVT_DM_PRE_PROBE, on_probe);
EVENT_SPY(EVT_DM_POST_PROBE, on_probe);

static int on_main_loop(void *context, struct event *event)
{
	TRACECORE_INSTANT("main loop");
	tracecore_stage("U-Boot, loading");
	return 0;
}
EVENT_SPY(EVT_MAIN_LOOP, on_main_loop);

static size_t to_console(void *context, const uint8_t *bytes, size_t length)
{
	for (size_t sent = 0; sent < length; sent++)
		putc(bytes[sent]);
	return length;
}

/* The last hook before the kernel. The console would change raw bytes, so the trace goes as text. */
void board_quiesce_devices(void)
{
	tracecore_link console = { to_console, NULL };

	tracecore_end_stage();
	tracecore_flush(tracecore_write_as_text, &console);
}
