/*
 * Puts probes on the MPI library of each process: on MPI_Init while the process waits at a gate,
 * and on the rest while it is in MPI_Init.
 */
#pragma once

#include "userspace/capture/task_records.h"
#include "userspace/experiments/mpi/state.h"

/* Has the gates watch a file, if it is an MPI library. False if it is none. */
bool attach_gate(struct mpi *mpi, int fd, const char *path);

/* Probes a process, if it has mapped an MPI library, and lets it leave MPI_Init. */
void attach_process(struct mpi *mpi, pid_t pid, bool is_new);

void attach_mapping(struct mpi *mpi, const struct map_record *record);
void attach_child(struct mpi *mpi, const struct fork_record *record);

/* Tells the BPF program of the process and its world's size. */
void publish_process(struct mpi *mpi, const struct mpi_process *process);

/* Of one of the library's variables in the process; or 0. */
uint64_t variable_address(struct mpi *mpi, const struct tracked_process *tracked,
			  const struct probe_file *library, const char *name);
