/* What the gates' programs and the agent share. */
#pragma once

#include "bpf/uprobe.h"

/* Only headers. */
#define RECORD_GATE (RECORD_OVER_BUDGET + 1)
#define RECORD_GATE_IN_CHILD (RECORD_OVER_BUDGET + 2)

#define MAX_GATE_FILES 16384

/* Without a device, which overlayfs and btrfs tell to stat() differently. */
struct gate_file {
	__u64 inode, size;
};
