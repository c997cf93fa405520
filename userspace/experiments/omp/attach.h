/*
 * Puts the probes on each process by itself. The entries of the functions that open a region hold
 * a thread until the region's own function is probed.
 */
#pragma once

#include "userspace/experiments/omp/state.h"

bool omp_attach_init(struct omp *omp, GError **error);
void omp_attach_deinit(struct omp *omp);

void omp_attach_process(struct omp *omp, pid_t pid, bool is_new);
void omp_attach_mapping(struct omp *omp, const struct map_record *record);
/* Probes the record's code in the given role, unless that is OMP_ROLES, and lets the thread go. */
void omp_attach_code(struct omp *omp, const struct omp_record *record, enum omp_role role);
void omp_detach_process(struct omp *omp, pid_t pid);
