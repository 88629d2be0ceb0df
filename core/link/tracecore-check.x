/* GNU ld refuses an operator in a script that it finds as a library, so the check is in another file. */
INCLUDE tracecore-place.x
