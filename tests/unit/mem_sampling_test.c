/* Addresses from instructions and registers, and what the PMUs advertise and report. */
#include "userspace/experiments/mem/sampling_pmu.h"
#include "userspace/experiments/mem/sampling_x86.h"

#define PC 0x400000
#define SP 0x7000
#define THREAD 0x900000
#define BYTES(text) text, sizeof(text) - 1

static const uint64_t registers[DWARF_REGISTERS] = {
	[DWARF_RAX] = 0x1000, [DWARF_RCX] = 3,	    [DWARF_RBX] = 0x500002000,
	[DWARF_RSI] = 0x3000, [DWARF_RDI] = 0x4000, [DWARF_RBP] = 0x7100,
	[DWARF_RSP] = SP,     [DWARF_R15] = 0x5000, [DWARF_RIP] = PC,
};

static const struct instruction_case {
	const char *text, *code;
	size_t size, behind;
	const char *expected; /* each operand, after "<" if the earlier instruction is charged */
} instruction_cases[] = {
	{ "mov rdx, [rax+rcx*8+16]", BYTES("\x48\x8b\x54\xc8\x10"), 0, "r1028" },
	{ "movups [r15], xmm0", BYTES("\x41\x0f\x11\x07"), 0, "w5000" },
	{ "vmovapd [rax], ymm0", BYTES("\xc5\xfd\x29\x00"), 0, "w1000" },
	{ "vfmadd231pd ymm0, ymm1, [rsi]", BYTES("\xc4\xe2\xf5\xb8\x06"), 0, "r3000" },
	{ "vmovupd zmm0, [rax+64]", BYTES("\x62\xf1\xfd\x48\x10\x40\x01"), 0, "r1040" },
	{ "add [rbp-8], eax", BYTES("\x01\x45\xf8"), 0, "rw70f8" },
	{ "lock cmpxchg [rdi], ecx", BYTES("\xf0\x0f\xb1\x0f"), 0, "rw4000" },
	{ "test [rax], ecx", BYTES("\x85\x08"), 0, "r1000" },
	{ "fstp qword [rax]", BYTES("\xdd\x18"), 0, "w1000" },
	{ "fmul qword [rax]", BYTES("\xdc\x08"), 0, "r1000" },
	{ "mov eax, [ebx]", BYTES("\x67\x8b\x03"), 0, "r2000" },
	{ "mov eax, fs:[-16]", BYTES("\x64\x8b\x04\x25\xf0\xff\xff\xff"), 0, "r8ffff0" },
	{ "mov eax, [rip+256]", BYTES("\x8b\x05\x00\x01\x00\x00"), 0, "r400106" },
	{ "push rbx", BYTES("\x53"), 0, "w6ff8" },
	{ "ret", BYTES("\xc3"), 0, "r7000" },
	{ "lea rax, [rax+8]", BYTES("\x48\x8d\x40\x08"), 0, "none" },
	{ "nop [rax+rax]", BYTES("\x0f\x1f\x44\x00\x00"), 0, "none" },
	{ "vgatherdpd", BYTES("\xc4\xe2\xed\x92\x04\xc8"), 0, "scattered" },
	{ "no instruction", BYTES("\x06"), 0, "undecoded" },
	{ "mov edx, [rax]; mov [rdi], edx", BYTES("\x8b\x10\x89\x17"), 2, "<r1000" },
	{ "cmp rax, [rax]; nop", BYTES("\x48\x3b\x00\x90"), 3, "<r1000" },
	{ "mov eax, [rip+256]; nop", BYTES("\x8b\x05\x00\x01\x00\x00\x90"), 6, "<r400100" },
	{ "mov eax, [rax]; mov [rdi], edx", BYTES("\x8b\x00\x89\x17"), 2, "overwritten" },
	{ "mul qword [rax]; nop", BYTES("\x48\xf7\x20\x90"), 3, "overwritten" },
	{ "push rbx; nop", BYTES("\x53\x90"), 1, "<w7000" },
	{ "pop rbx; nop", BYTES("\x5b\x90"), 1, "<r6ff8" },
	{ "inc eax; mov [rdi], edx", BYTES("\xff\xc0\x89\x17"), 2, "w4000" },
	{ "mov ecx, [rax]; rep movsb", BYTES("\x8b\x08\xf3\xa4"), 2, "w4000r3000" },
	{ "rep stosq", BYTES("\xf3\x48\xab"), 0, "w4000" },
};

static char *describe(const struct access_recipe *recipe)
{
	static const char *const verdicts[] = { "", "none", "overwritten", "scattered",
						"undecoded" };
	GString *text =
		g_string_new(recipe->count && recipe->behind ? "<" : verdicts[recipe->verdict]);

	for (const struct memory_operand *operand = recipe->operands;
	     operand < recipe->operands + recipe->count; operand++)
		g_string_append_printf(text, "%s%s%" G_GINT64_MODIFIER "x",
				       operand->reads ? "r" : "", operand->writes ? "w" : "",
				       operand_address(operand, registers, THREAD));
	return g_string_free(text, false);
}

static void test_instructions(void)
{
	struct access_decoder *decoder = access_decoder_create(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(instruction_cases); i++) {
		const struct instruction_case *each = &instruction_cases[i];
		const struct access_recipe recipe = access_decode(
			decoder, (const uint8_t *)each->code, each->size, each->behind);
		g_autofree char *found = describe(&recipe);

		if (!g_str_equal(found, each->expected))
			g_test_fail_printf("%s: %s, not %s", each->text, found, each->expected);
	}
	access_decoder_destroy(decoder);
}

#define LOAD PERF_MEM_S(OP, LOAD)
#define HIT PERF_MEM_S(LVL, HIT)
#define NEXT_CACHE PERF_MEM_S(LVL, REM_CCE1)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)
#define SAME_NODE (UINT64_C(1) << 43)

static void test_data_sources(void)
{
	static const struct {
		uint64_t value;
		struct data_source expected;
	} cases[] = {
		{ LOAD | HIT | PERF_MEM_S(LVL, L1), { true, false, LEVEL_L1 } },
		{ LOAD | HIT | PERF_MEM_S(LVL, LFB), { true, false, LEVEL_FILL_BUFFER } },
		{ LOAD | PERF_MEM_S(LVLNUM, L2), { true, false, LEVEL_L2 } },
		{ LOAD | HIT | PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVLNUM, L3),
		  { true, false, LEVEL_L3 } },
		{ LOAD | HIT | PERF_MEM_S(LVL, LOC_RAM), { true, false, LEVEL_MEMORY } },
		{ LOAD | HIT | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE),
		  { true, false, LEVEL_REMOTE } },
		/* Sandy Bridge: another socket's cache. */
		{ LOAD | HIT | NEXT_CACHE | REMOTE | PERF_MEM_S(LVLNUM, L3),
		  { true, false, LEVEL_REMOTE } },
		/* Up to Zen 3: L3, or another core of its complex. */
		{ LOAD | HIT | NEXT_CACHE | PERF_MEM_S(LVL, L3), { true, false, LEVEL_L3 } },
		/* Zen 4: another complex of the node, in Linux 6.1 and 6.12; then of another node.
		 */
		{ LOAD | HIT | NEXT_CACHE, { true, false, LEVEL_L3 } },
		{ LOAD | HIT | NEXT_CACHE | REMOTE | PERF_MEM_S(LVLNUM, ANY_CACHE) | SAME_NODE,
		  { true, false, LEVEL_L3 } },
		{ LOAD | HIT | PERF_MEM_S(LVL, REM_CCE2), { true, false, LEVEL_REMOTE } },
		{ PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1),
		  { false, true, LEVEL_UNKNOWN } },
		{ PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA),
		  { false, false, LEVEL_UNKNOWN } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct data_source found = data_source_decode(cases[i].value);

		g_assert_cmpint(found.reads, ==, cases[i].expected.reads);
		g_assert_cmpint(found.writes, ==, cases[i].expected.writes);
		g_assert_cmpint(found.level, ==, cases[i].expected.level);
	}
}

/* `files` are pairs of a path and its line. */
static bool find_among(const char *const *files, struct memory_events *events)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);

	for (; *files; files += 2) {
		g_autofree char *path = g_build_filename(directory, files[0], NULL);
		g_autofree char *folder = g_path_get_dirname(path);
		g_autofree char *line = g_strconcat(files[1], "\n", NULL);

		g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
		g_assert_true(g_file_set_contents(path, line, -1, NULL));
	}

	const bool found = memory_events_find(directory, events, NULL);

	g_assert_true(g_spawn_sync(NULL, (char *[]){ "rm", "-r", directory, NULL }, NULL,
				   G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
	return found;
}

static void test_pebs(void)
{
	static const char *const files[] = {
		"cpu/type",
		"4",
		"cpu/format/event",
		"config:0-7,32-35",
		"cpu/format/umask",
		"config:8-15",
		"cpu/format/ldlat",
		"config1:0-15",
		"cpu/events/mem-loads",
		"event=0xcd,umask=0x1,ldlat=3",
		"cpu/events/mem-stores",
		"event=0x1d0,umask=0x82",
		"cpu/events/mem-loads-aux",
		"event=0x03,umask=0x82",
		NULL,
	};
	struct memory_events events;

	g_assert_true(find_among(files, &events));
	g_assert_cmpstr(events.method, ==, "PEBS");
	g_assert_cmphex(events.loads.type, ==, 4);
	g_assert_cmphex(events.loads.config, ==, 0x1cd);
	g_assert_cmphex(events.loads.config1, ==, 3);
	g_assert_true(events.loads.precise_ip && events.has_stores && events.has_leader);
	g_assert_true(events.skips_loads);
	g_assert_cmphex(events.stores.config, ==, 0x1000082d0);
	g_assert_cmphex(events.leader.config, ==, 0x8203);
}

static void test_ibs(void)
{
	struct memory_events events;

	g_assert_false(find_among((const char *[]){ "cpu/type", "4", NULL }, &events));
	g_assert_true(find_among(
		(const char *[]){ "ibs_op/type", "11", "ibs_op/format/cnt_ctl", "config:19", NULL },
		&events));
	g_assert_cmpstr(events.method, ==, "IBS");
	g_assert_cmphex(events.loads.type, ==, 11);
	g_assert_cmphex(events.loads.config, ==, 1 << 19);
	g_assert_false(events.skips_loads);
	g_assert_false(events.loads.exclude_kernel || events.has_stores || events.has_leader);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/mem_sampling/instructions", test_instructions);
	g_test_add_func("/mem_sampling/data_sources", test_data_sources);
	g_test_add_func("/mem_sampling/pebs", test_pebs);
	g_test_add_func("/mem_sampling/ibs", test_ibs);
	return g_test_run();
}
