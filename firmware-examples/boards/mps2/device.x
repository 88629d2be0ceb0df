PROVIDE(UART0_TX = DefaultHandler);
PROVIDE(TIMER0 = DefaultHandler);
PROVIDE(DUALTIMER = DefaultHandler);
PROVIDE(SOFTWARE0 = DefaultHandler);
PROVIDE(SOFTWARE1 = DefaultHandler);
