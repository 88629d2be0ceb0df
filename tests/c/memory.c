/* What the library needs where there is no C library. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        ((volatile char *)to)[index] = ((const char *)from)[index];
    }
    return to;
}

void *memset(void *to, int byte, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        ((volatile char *)to)[index] = (char)byte;
    }
    return to;
}
