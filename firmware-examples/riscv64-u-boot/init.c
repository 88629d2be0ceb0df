/* Linux's first program. The boot is over, so it switches the board off. */
#include <sys/reboot.h>

int main(void)
{
    return reboot(RB_POWER_OFF);
}
