/* Demangling, and the lists of symbols that are plain text. */
#include <sys/mman.h>

#include "base/fd.h"
#include "symbolize/demangle.h"
#include "symbolize/kallsyms.h"
#include "symbolize/perf_map.h"
#include "symbolize/spans.h"

static void test_demangle(void)
{
	static const char *const cases[][2] = {
		{ "_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute" },
		{ "_Z3maxIdET_S0_S0_.isra.0.cold", "max<double>" },
		{ "_Z5solvei._omp_fn.2", "solve._omp_fn.2" },
		{ "solve.constprop.0._omp_fn.1", "solve._omp_fn.1" },
		{ ".omp_outlined..3", ".omp_outlined..3" },
		{ "step.part.0.lto_priv.1", "step" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "__GI__IO_un_link", "_IO_un_link" },
		{ "__ocean_MOD_mix", "ocean::mix" },
		{ "__ocean_MOD_mix._omp_fn.0", "ocean::mix._omp_fn.0" },
		{ "ocean_mp_mix_", "ocean::mix" },
		{ "_QMoceanPmix", "ocean::mix" },
		{ "contained.3", "contained" },
		{ "dgemm_", "dgemm_" },
		{ "s_mp_add", "s_mp_add" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_5ocean3mix", "ocean::mix" },
		{ "_ZN60_$LT$alloc..string..String$u20$as$u20$core..clone..Clone$GT$"
		  "5clone17h0123456789abcdefE.llvm.42",
		  "<alloc::string::String as core::clone::Clone>::clone" },
		{ "net/http.Header.clone", "net/http.Header.clone" },
		{ "step.clone.2", "step" },
		{ "_Znot", "_Znot" },
		{ "@", "@" },
	};
	g_autoptr(GStringChunk) strings = g_string_chunk_new(64);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpstr(routine_of_symbol(cases[i][0], strings).name, ==, cases[i][1]);
	g_assert_cmpstr(routine_of_symbol("_Z1fi.cold", strings).linkage_name, ==, "_Z1fi");
	g_assert_true(symbol_is_better_known("malloc", "__libc_malloc"));
	g_assert_true(symbol_is_better_known("MPI_Send", "PMPI_Send"));
}

static void test_long_symbol(void)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
	g_autofree char *arguments = g_strnfill(3000, 'i');
	g_autofree char *symbol = g_strconcat("_Z1fI", arguments, "Evv", NULL);
	const char *name = routine_of_symbol(symbol, strings).name;

	g_assert_true(g_str_has_prefix(name, "f<int, int"));
	g_assert_cmpuint(strlen(name), ==, MAX_NAME_LENGTH + strlen("..."));
}

static void test_spans_against_a_scan(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) spans = spans_create();
	uint32_t latest[1100] = { 0 };

	for (uint32_t value = 1; value <= 60; value++) {
		const int start = g_rand_int_range(random, 0, 1000);
		const int end = start + g_rand_int_range(random, 0, 100);

		spans_add(spans, start, end, value);
		for (int at = start; at < end; at++)
			latest[at] = value;
	}
	spans_index(spans);
	for (size_t at = 0; at < G_N_ELEMENTS(latest); at++) {
		const struct span *span = spans_find(spans, at);

		g_assert_cmpuint(span ? span->value : 0, ==, latest[at]);
	}
}

static char *kernel_name(const char *text, uint64_t address)
{
	static char name[64];
	FILE *list = fmemopen((void *)text, strlen(text), "r");
	struct kallsyms *symbols = kallsyms_read(list);
	struct routine routine;
	const bool found = kallsyms_find(symbols, address, &routine);

	g_strlcpy(name, found ? routine.linkage_name ?: routine.name : "", sizeof(name));
	kallsyms_destroy(symbols);
	fclose(list);
	return name;
}

static void test_kallsyms(void)
{
	static const char list[] =
		"1000 T _stext\n1000 T startup\n1100 t copy.isra.0\n1200 T _etext\n"
		"9000 t send\t[lustre]\n9100 d table\t[lustre]\n"
		"5000 t bpf_prog_12_walk\t[bpf]\n";

	g_assert_cmpstr(kernel_name(list, 0xfff), ==, "");
	g_assert_cmpstr(kernel_name(list, 0x10ff), ==, "startup");
	g_assert_cmpstr(kernel_name(list, 0x1100), ==, "copy");
	g_assert_cmpstr(kernel_name(list, 0x1200), ==, "");
	g_assert_cmpstr(kernel_name(list, 0x5010), ==, "bpf_prog_12_walk [bpf]");
	g_assert_cmpstr(kernel_name(list, 0x9010), ==, "send [lustre]");
	g_assert_cmpstr(kernel_name(list, 0x9110), ==, "");
	g_assert_cmpstr(kernel_name("0000 T hidden\n", 0x10), ==, "");
}

static void grow(struct perf_map *map, int fd, const char *text)
{
	g_assert_cmpint(write(fd, text, strlen(text)), ==, strlen(text));
	g_assert_true(perf_map_update(map, fd, NULL));
}

static void test_perf_map(void)
{
	AUTO_FD int fd = memfd_create("map", 0);
	struct perf_map *map = perf_map_create();

	grow(map, fd, "100 100 old code\r\n\njunk\n300 zz bad\n0x400 0x10 hal");
	g_assert_cmpstr(perf_map_find(map, 0x1ff), ==, "old code");
	g_assert_null(perf_map_find(map, 0x200));
	g_assert_null(perf_map_find(map, 0x300));
	grow(map, fd, "ves\nf0 20 new\n");
	g_assert_cmpstr(perf_map_find(map, 0x400), ==, "halves");
	g_assert_cmpstr(perf_map_find(map, 0x100), ==, "new");
	g_assert_cmpstr(perf_map_find(map, 0x110), ==, "old code");
	g_assert_no_errno(ftruncate(fd, 1 << 30));
	g_assert_false(perf_map_update(map, fd, NULL));
	perf_map_destroy(map);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/symbols/demangle", test_demangle);
	g_test_add_func("/symbols/long-symbol", test_long_symbol);
	g_test_add_func("/symbols/spans", test_spans_against_a_scan);
	g_test_add_func("/symbols/kallsyms", test_kallsyms);
	g_test_add_func("/symbols/perf-map", test_perf_map);
	return g_test_run();
}
