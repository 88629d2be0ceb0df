/* A U-Boot driver with no tracepoint, which is as slow as the word at DELAY_MS says. */
#include <common.h>
#include <dm.h>
#include <event.h>
#include <linux/delay.h>

#define DELAY_MS (*(volatile u32 *)0x83200000)

static noinline void reset_sensor(void)
{
	udelay(200);
}

static noinline void calibrate_sensor(void)
{
	udelay(500 + 1000 * DELAY_MS);
}

static int sensor_probe(struct udevice *device)
{
	reset_sensor();
	calibrate_sensor();
	return 0;
}

U_BOOT_DRIVER(sensor) = { .name = "sensor", .id = UCLASS_NOP, .probe = sensor_probe };
U_BOOT_DRVINFO(sensor) = { .name = "sensor" };

int misc_init_r(void)
{
	struct udevice *sensor;

	return uclass_get_device_by_name(UCLASS_NOP, "sensor", &sensor);
}
