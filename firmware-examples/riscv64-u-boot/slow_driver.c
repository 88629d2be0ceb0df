/* A Linux driver that is as slow as `sensor_delay_ms=` on the kernel's command line says. */
#include <linux/delay.h>
#include <linux/init.h>
#include <linux/moduleparam.h>

static unsigned int sensor_delay_ms;
core_param(sensor_delay_ms, sensor_delay_ms, uint, 0);

static int __init sensor_driver_init(void)
{
    mdelay(sensor_delay_ms);
    return 0;
}
device_initcall(sensor_driver_init);
