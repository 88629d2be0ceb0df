/* tx_api.h has all that the played kernel needs. */
