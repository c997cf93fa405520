#include "cmd/record/ranks.h"

#include <string.h>

#include "base/own_program.h"
#include "base/text.h"
#include "userspace/process/identity.h"

#define RANK_FILES "job.%h.%p.perfk"
#define MERGE "perfk merge -o merged.perfk "

/* Of Open MPI, Hydra and srun. Any other option is taken to have one value. */
static const char options_without_value[] =
	" allow-run-as-root oversubscribe nooversubscribe use-hwthread-cpus report-bindings "
	"display-map display-allocation tag-output timestamp-output nolocal pernode bynode bycore "
	"byslot prepend-rank print-all-exitcodes genvall genvnone envall envnone exclusive exact "
	"overlap overcommit label unbuffered contiguous kill-on-bad-exit preserve-env pty quiet "
	"verbose l u v K O Q E s ";
static const char options_with_two_values[] = " mca gmca omca pmixmca prtemca env genv ";

static bool is_listed(const char *list, const char *option)
{
	g_autofree char *name = g_strdup_printf(" %s ", option + strspn(option, "-"));

	return strstr(list, name);
}

static bool is_program_path(const char *word)
{
	return strchr(word, '/') && g_file_test(word, G_FILE_TEST_IS_REGULAR) &&
	       g_file_test(word, G_FILE_TEST_IS_EXECUTABLE);
}

static int count_values(const char *option, const char *next)
{
	if (is_listed(options_with_two_values, option))
		return 2;
	if (!next || next[0] == '-' || is_program_path(next) || strchr(option, '=') ||
	    g_str_equal(option, "--") || (option[1] && g_ascii_isdigit(option[2])))
		return 0;
	return !is_listed(options_without_value, option);
}

/* `perfk record` with the same options, but a file for each rank. */
static void add_perfk(GStrvBuilder *words, const struct record_options *options)
{
	g_autofree char *installed = g_find_program_in_path("perfk");
	g_autofree char *self = installed ? NULL : own_program_path(NULL);

	g_strv_builder_add_many(words, self ? self : "perfk", "record", NULL);
	for (char **word = options->own_words + 1; *word; word++)
		if (word[1] && (g_str_equal(*word, "-o") || g_str_equal(*word, "--output")))
			word++;
		else if (!g_str_has_prefix(*word, "--output="))
			g_strv_builder_add(words, *word);
	g_strv_builder_add_many(words, "-o", RANK_FILES, "--", NULL);
}

/* The launcher's command with perfk before each program; a colon starts another program. */
static char *command_for_all_ranks(const struct record_options *options)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	bool in_program = false, placed = false;
	int values = 1; /* the launcher's own name */

	for (char *const *word = options->command; *word; word++) {
		if (values) {
			values--;
		} else if (in_program) {
			in_program = !g_str_equal(*word, ":");
		} else if (**word == '-') {
			values = count_values(word[0], word[1]);
		} else {
			add_perfk(builder, options);
			in_program = placed = true;
		}
		g_strv_builder_add(builder, *word);
	}

	g_auto(GStrv) words = g_strv_builder_end(builder);

	return placed ? text_shell_join((const char *const *)words) : NULL;
}

/* For a shell: what differs between the ranks' names becomes a wildcard. NULL if nothing does. */
static char *wildcard_of(const char *pattern, const char *job)
{
	g_autoptr(GString) glob = g_string_new(pattern[0] == '-' ? "./" : NULL);
	bool varies = false;

	for (const char *at = pattern; *at; at++) {
		if (at[0] == '%' && at[1] && at[1] != '%') {
			const bool is_job = *++at == 'j' && job && text_is_plain(job);

			g_string_append(glob, is_job ? job : "*");
			varies |= !is_job;
			continue;
		}
		at += at[0] == '%' && at[1];
		if ((guchar)*at < 0x80 && !g_ascii_isalnum(*at) && !strchr("._-/%", *at))
			g_string_append_c(glob, '\\');
		g_string_append_c(glob, *at);
	}
	return varies ? g_strdup(glob->str) : NULL;
}

static void adapt_to_rank(struct record_options *options, const struct identity *self)
{
	g_autofree char *stem = g_strconcat("recording.", self->job, self->job ? "." : "", NULL);
	g_autofree char *files = NULL;

	g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".", '_');
	options->rank = self->rank;
	options->session.is_rank = options->target == TARGET_COMMAND;
	if (options->output) {
		files = wildcard_of(options->output, self->job);
	} else {
		options->rank_output = g_strdup_printf("%srank%d.perfk", stem, self->rank);
		/* A range leaves out the files of an earlier, larger run. */
		files = self->job_size
				? g_strdup_printf("%srank{0..%d}.perfk", stem, self->job_size - 1)
				: g_strdup_printf("%srank*.perfk", stem);
	}
	options->session.other_ranks =
		g_strconcat("Each perfk wrote its own file. Join them: " MERGE,
			    files ? files : "FILE...", NULL);
}

/* The shell of `srun --pty` has a rank too, but what is typed into it runs alone. */
static bool is_one_of_many(const struct identity *self)
{
	return self && self->rank >= 0 && self->job_size != 1 &&
	       !strstr(self->variables, "SLURM_PTY_PORT=");
}

static char *advise_command(const struct record_options *options, bool launches)
{
	g_autofree char *command = launches ? command_for_all_ranks(options) : NULL;

	if (command)
		return g_strconcat("perfk sees only its own node. To get all ranks, run: ", command,
				   NULL);
	return g_strdup("perfk sees only its own node. To get all ranks, put `perfk record -o "
			"'" RANK_FILES "' --` before the program on the launcher's command line");
}

void ranks_adapt_options(struct record_options *options, pid_t perfk)
{
	const bool has_command = options->target == TARGET_COMMAND;
	const bool launches = has_command && identity_is_launcher(options->command[0]);
	struct identity *self = identity_read(perfk);

	if (is_one_of_many(self) && !launches)
		adapt_to_rank(options, self);
	else if (has_command)
		options->session.other_ranks = advise_command(options, launches);
	identity_unref(self);
}

char *ranks_closing_note(const struct record_options *options, const char *path)
{
	return g_strdup_printf("recorded rank 0 in %s. %s", path, options->session.other_ranks);
}
