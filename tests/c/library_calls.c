/* Calls what Rust's runtime has too. It is linked with and without the archive, and never run. */
#include "tracecore.h"

#include <math.h>
#include <string.h>

volatile double number;
volatile uint64_t wide;
char text[64], copy[64];

int main(void)
{
    tracecore_start(1000);
    TRACECORE_INSTANT_VALUES("values", number, text);
    memcpy(copy, text, strlen(text));
    memset(text, 0, (size_t)(wide / (wide + 3)));
    number = sqrt(number + 1.5) * fmod(number, 2.5);
    return tracecore_flush(NULL, NULL);
}
