#include "userspace/experiments/mem/sampling_pmu.h"

/* "Must have no skid": the sample's pc is that of the instruction itself. */
#define NO_SKID 2
/* mem_hops and PERF_MEM_HOPS_0, which older headers lack. */
#define HOPS(value) ((value) >> 43 & 7)
#define HOPS_WITHIN_NODE 1
#define ACCESS_SAMPLE_TYPE \
	(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

static char *read_entry(const char *pmu, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(pmu, folder, name, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, from its lowest on. */
static bool set_term(const char *pmu, const char *name, uint64_t value,
		     struct perf_event_attr *attr)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	__u64 *const targets[] = { &attr->config, &attr->config1, &attr->config2 };
	g_autofree char *format = read_entry(pmu, "format", name);
	size_t word = 0;

	while (format && word < G_N_ELEMENTS(words) && !g_str_has_prefix(format, words[word]))
		word++;
	if (!format || word == G_N_ELEMENTS(words))
		return false;

	g_auto(GStrv) ranges = g_strsplit(format + strlen(words[word]), ",", 0);

	for (char **range = ranges; *range; range++) {
		char *rest;
		const uint64_t first = g_ascii_strtoull(*range, &rest, 10);
		const uint64_t last = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : first;

		for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*targets[word] |= (value & 1) << bit;
	}
	return !value;
}

static bool set_type(const char *pmu, struct perf_event_attr *attr)
{
	g_autofree char *type = read_entry(pmu, ".", "type");

	*attr = (struct perf_event_attr){ .type = type ? g_ascii_strtoull(type, NULL, 10) : 0 };
	return type;
}

/* From terms such as "event=0xcd,umask=0x1,ldlat=3". One without a value is 1. */
static bool read_event(const char *pmu, const char *name, struct perf_event_attr *attr)
{
	g_autofree char *text = read_entry(pmu, "events", name);

	if (!text || !set_type(pmu, attr))
		return false;

	g_auto(GStrv) terms = g_strsplit(text, ",", 0);

	for (char **term = terms; *term; term++) {
		g_auto(GStrv) sides = g_strsplit(*term, "=", 2);

		if (!sides[0] ||
		    !set_term(pmu, sides[0], sides[1] ? g_ascii_strtoull(sides[1], NULL, 0) : 1,
			      attr))
			return false;
	}
	attr->exclude_kernel = true;
	return true;
}

static bool find_pebs(const char *directory, struct memory_events *events)
{
	g_autofree char *pmu = g_build_filename(directory, "cpu", NULL);

	if (!read_event(pmu, "mem-loads", &events->loads))
		return false;
	events->method = "PEBS";
	events->skips_loads = true;
	events->has_stores = read_event(pmu, "mem-stores", &events->stores);
	events->has_leader = read_event(pmu, "mem-loads-aux", &events->leader);
	events->loads.precise_ip = events->stores.precise_ip = NO_SKID;
	return true;
}

/* IBS cannot exclude the kernel, and refuses an event that asks it to. */
static bool find_ibs(const char *directory, struct memory_events *events)
{
	g_autofree char *pmu = g_build_filename(directory, "ibs_op", NULL);

	events->method = "IBS";
	/* With cnt_ctl, its period counts operations instead of cycles. */
	return set_type(pmu, &events->loads) && set_term(pmu, "cnt_ctl", 1, &events->loads);
}

bool memory_events_find(const char *directory, struct memory_events *events, GError **error)
{
	*events = (struct memory_events){ 0 };
	if (!find_pebs(directory, events) && !find_ibs(directory, events))
		return fail(error, "the kernel offers neither cpu/mem-loads nor ibs_op");
	events->loads.sample_type = events->stores.sample_type = ACCESS_SAMPLE_TYPE;
	return true;
}

/* Newer kernels give a number, older ones a bit, and some both. */
static const struct {
	unsigned number, bits;
	enum memory_level level;
} levels[] = {
	{ PERF_MEM_LVLNUM_L1, PERF_MEM_LVL_L1, LEVEL_L1 },
	{ PERF_MEM_LVLNUM_LFB, PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER },
	{ PERF_MEM_LVLNUM_L2, PERF_MEM_LVL_L2, LEVEL_L2 },
	{ PERF_MEM_LVLNUM_L3, PERF_MEM_LVL_L3, LEVEL_L3 },
	{ PERF_MEM_LVLNUM_RAM, PERF_MEM_LVL_LOC_RAM, LEVEL_MEMORY },
	{ PERF_MEM_LVLNUM_PMEM, 0, LEVEL_MEMORY },
};

static enum memory_level level_of(union perf_mem_data_src source)
{
	const unsigned remote =
		PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE2;

	/* A miss tells only where the data was not. */
	if (source.mem_lvl & PERF_MEM_LVL_MISS)
		return LEVEL_UNKNOWN;
	/* AMD says this of the caches of its own node. Intel means another's, and adds "remote". */
	if (source.mem_lvl & PERF_MEM_LVL_REM_CCE1 &&
	    (!source.mem_remote || HOPS(source.val) == HOPS_WITHIN_NODE))
		return LEVEL_L3;
	if (source.mem_remote || source.mem_lvl & remote)
		return LEVEL_REMOTE;
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
		if (source.mem_lvl_num == levels[i].number || source.mem_lvl & levels[i].bits)
			return levels[i].level;
	return LEVEL_UNKNOWN;
}

struct data_source data_source_decode(uint64_t value)
{
	const union perf_mem_data_src source = { .val = value };

	return (struct data_source){ source.mem_op & PERF_MEM_OP_LOAD,
				     source.mem_op & PERF_MEM_OP_STORE, level_of(source) };
}
