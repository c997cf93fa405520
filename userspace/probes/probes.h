/*
 * An experiment's probes on functions in targets' files. A function has a number of the
 * experiment's choice, below MAX_PROBED_FUNCTIONS. Its program reads a `union cookie`
 * (bpf/uprobe.h) to learn which site it is on.
 */
#pragma once

#include "symbolize/linkage.h"
#include "symbolize/unwind_table.h"
#include "userspace/probes/links.h"

struct probe_file {
	struct binary *binary;
	struct linkage *linkage; /* of the names that the experiment wants */
	int fd;
	/* The rest is probes.c's. */
	struct unwind_table *table;
	GHashTable *sites;
};

struct probes;

/* `program` is loaded, after links_prepare_program(). Without `wanted`, files have no linkage. */
struct probes *probes_create(const struct bpf_program *program, bool (*wanted)(const char *name));
void probes_destroy(struct probes *probes);
/* Before the first probe. See enum site_option: */
void probes_keep_to_returns(struct probes *probes);
void probes_keep_to_starts(struct probes *probes);

/*
 * Reads a file once, however often it is given. NULL if it is no ELF file, or if it neither
 * defines nor imports a wanted name. The descriptor stays the caller's.
 */
struct probe_file *probes_file(struct probes *probes, int fd, const char *path);

enum probe_part {
	PROBE_WHOLE,
	PROBE_ENTRY,
	PROBE_EXITS,
	PROBE_INSTRUCTION, /* just the one at the address, which counts as an entry */
};

struct probe {
	struct probe_file *file;
	uint64_t address;
	uint16_t function;
	uint8_t flavor;
	enum probe_part part;
	pid_t pid;	    /* a filter by PID does not follow fork; or EVERY_PROCESS */
	uint32_t owner;	    /* tells probes apart that are otherwise at the same place */
	uint64_t semaphore; /* of a USDT probe: its offset in the file; or 0 */
};

/* Finds a function's sites now, which takes several times as long as attaching to them. False if
 * they cannot be found. */
bool probes_prepare(struct probes *probes, struct probe_file *file, uint64_t address);

/* Does nothing for one that is attached, has failed before, or whose function was shed. */
bool probes_attach(struct probes *probes, const struct probe *probe, GError **error);

/*
 * The same for several functions of one file and process, which the first stands for. An exit that
 * they share gets one probe, with the first one's cookie. Fails unless all can be probed.
 */
bool probes_attach_together(struct probes *probes, const struct probe *set, size_t count,
			    GError **error);

/* These return at once. A function that is shed is never attached again. */
void probes_shed(struct probes *probes, uint16_t function);
bool probes_is_shed(const struct probes *probes, uint16_t function);
void probes_detach_process(struct probes *probes, pid_t pid);

/* Detaches all, and nothing is attached after this. probes_destroy() waits until they are gone. */
void probes_close(struct probes *probes);
