/* cortex-m-rt looks here for the names of interrupts, and this program has none. */
