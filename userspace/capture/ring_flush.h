/* The kernel tells of dropped records only in front of the next one, which may never come. */
#pragma once

/* Writes a harmless record to the ring of this event and CPU, if the caller may run there. */
void ring_flush_losses(int fd, int cpu);
