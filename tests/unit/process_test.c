/* What perfk learns of a process, and which files it opens for one. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "tests/workloads/old_kernel.h"
#include "userspace/process/credentials.h"
#include "userspace/process/file_view.h"
#include "userspace/process/identity.h"

#define USER 54321
#define ODD_NAME "a) b\nPPid:\t7"
#define MAPPED_SIZE 8192

static char *scratch;
static int ready[2];

static bool lacks_root(void)
{
	g_autoptr(GString) status = procfs_read(AT_FDCWD, "/proc/self/status", SIZE_MAX);
	const guint64 rights = strtoull(strstr(status->str, "CapEff:") + 7, NULL, 16);
	const bool can_mount = rights >> 21 & 1;

	if (!can_mount)
		g_test_skip("needs root with CAP_SYS_ADMIN");
	return !can_mount;
}

static void *announce_and_wait(void *unused)
{
	g_assert_cmpint(write(ready[1], "", 1), ==, 1);
	/* Should the test fail, this ends by itself. */
	sleep(60);
	_exit(0);
}

static pid_t start(void (*prepare)(void))
{
	char byte;

	g_assert_no_errno(pipe(ready));
	const pid_t pid = fork();
	if (pid == 0) {
		prepare();
		announce_and_wait(NULL);
	}
	close(ready[1]);
	g_assert_cmpint(read(ready[0], &byte, 1), ==, 1);
	close(ready[0]);
	return pid;
}

static void stop(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void put(const char *path, const char *text, int mode)
{
	g_assert_true(g_file_set_contents(path, text, -1, NULL));
	g_assert_no_errno(chmod(path, mode));
}

static void expect_text(int opened, const char *expected)
{
	AUTO_FD int fd = opened;
	char text[32] = "";

	g_assert_cmpint(pread(fd, text, sizeof(text) - 1, 0), >, 0);
	g_assert_cmpstr(text, ==, expected);
}

static void keep_mapping(void *context, const struct mapping_info *mapping)
{
	struct mapping_info *kept = context;

	if (strstr(mapping->path, kept->path)) {
		*kept = *mapping;
		kept->path = g_intern_string(mapping->path);
	}
}

static struct mapping_info find_mapping(pid_t pid, const char *part)
{
	struct mapping_info mapping = { .path = part };

	g_assert_true(procfs_mappings(pid, keep_mapping, &mapping, NULL));
	g_assert_cmpuint(mapping.inode, !=, 0);
	return mapping;
}

static char *map(int fd)
{
	char *code = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	g_assert_true(code != MAP_FAILED);
	return code;
}

static void *outlive_main_thread(void *unused)
{
	for (char *exe; (exe = g_file_read_link("/proc/self/exe", NULL)); g_free(exe))
		g_usleep(1000);
	return announce_and_wait(NULL);
}

static void become_odd_zombie(void)
{
	pthread_t thread;

	prctl(PR_SET_NAME, ODD_NAME);
	pthread_create(&thread, NULL, outlive_main_thread, NULL);
	pthread_exit(NULL);
}

static void test_odd_zombie(void)
{
	const pid_t pid = start(become_odd_zombie);
	g_autoptr(GArray) threads = procfs_threads(pid);
	g_assert_cmpuint(threads->len, ==, 2);
	const pid_t tid = g_array_index(threads, pid_t, 1);
	g_autofree char *name = procfs_thread_name(pid, tid);
	struct identity *identity = identity_read(pid);
	struct file_view *view = file_view_of(pid);

	g_assert_cmpstr(name, ==, ODD_NAME);
	g_assert_cmpint(procfs_parent(pid), ==, getpid());
	g_assert_cmpint(procfs_process_of(tid), ==, pid);
	g_assert_cmpint(identity->inner_pid, ==, pid);
	g_assert_nonnull(view);
	find_mapping(pid, "libc.so");
	if (getpid() == 1) {
		g_autoptr(GArray) processes = procfs_processes();

		g_assert_cmpuint(processes->len, ==, 2);
	}
	identity_unref(identity);
	file_view_unref(view);
	stop(pid);
	g_assert_cmpint(procfs_parent(pid), ==, 0);
	g_assert_null(identity_read(pid));
	g_assert_null(file_view_of(pid));
}

static void test_outer_proc(void)
{
	if (lacks_root())
		return;

	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	const char *command[] = { "unshare", "-pf", self, "-p", "/procfs/odd-zombie", NULL };
	/* LeakSanitizer itself cannot cope with such a /proc. */
	g_auto(GStrv) environment =
		g_environ_setenv(g_get_environ(), "ASAN_OPTIONS", "detect_leaks=0", TRUE);
	int status = -1;

	g_spawn_sync(NULL, (char **)command, environment,
		     G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL,
		     &status, NULL);
	g_assert_cmpint(status, ==, 0);
}

static struct identity *identify(const char *program, const char *variables, const char *argument)
{
	const char *command[] = { "/bin/sh", program, "-c", "read x", argument, NULL };
	g_auto(GStrv) environment = g_strsplit(variables, " ", 0);
	struct identity *identity;
	AUTO_FD int input = -1;
	GPid pid;

	g_assert_true(
		g_spawn_async_with_pipes(NULL, (char **)command, environment,
					 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
					 NULL, NULL, &pid, &input, NULL, NULL, NULL));
	for (int tries = 0; !(identity = identity_read(pid)); g_usleep(1000))
		g_assert_cmpint(tries++, <, 20000);
	stop(pid);
	return identity;
}

static void test_ranks(void)
{
	static const struct {
		const char *program, *variables;
		int rank, size;
	} cases[] = {
		{ "a", "", -1, 0 },
		{ "a", "SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4", 3, 4 },
		{ "a", "PMI_ID=2 PMI_SIZE=8", 2, 8 },
		{ "a", "PALS_RANKID=5", 5, 0 },
		{ "a", "FLUX_TASK_RANK=5 FLUX_JOB_SIZE=2", 5, 0 },
		{ "a", "SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=0 SLURMD_NODENAME=n", 0, 2 },
		{ "a", "SLURM_PROCID=0 SLURM_NTASKS=2 SLURMD_NODENAME=n", -1, 0 },
		{ "a", "SLURM_PROCID=0 SLURM_STEP_ID=4294967290", -1, 0 },
		{ "/usr/bin/orted", "SLURM_PROCID=1 SLURM_STEP_ID=0", -1, 0 },
		{ "a", "PMI_RANK=3x SLURM_PROCID=1", -1, 0 },
		{ "a", "PMI_RANK=-2", -1, 0 },
		{ "a", "PMI_RANK=4294967297", -1, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct identity *identity = identify(cases[i].program, cases[i].variables, NULL);

		g_test_message("%s", cases[i].variables);
		g_assert_cmpint(identity->rank, ==, cases[i].rank);
		g_assert_cmpint(identity->job_size, ==, cases[i].size);
		identity_unref(identity);
	}
}

static void test_what_is_kept(void)
{
	g_autofree char *argument = g_strnfill(100000, 'x');
	struct identity *identity =
		identify("a", "TOKEN=secret SLURM_JOB_ID=77 OMP_NUM_THREADS=4\nA=1", argument);

	g_assert_cmpstr(identity->variables, ==, "SLURM_JOB_ID=77\nOMP_NUM_THREADS=4 A=1\n");
	g_assert_cmpstr(identity->job, ==, "77");
	g_assert_true(g_str_has_prefix(identity->command_line, "a -c 'read x' xx"));
	g_assert_true(g_str_has_suffix(identity->command_line, "x ..."));
	g_assert_cmpuint(strlen(identity->command_line), <, IDENTITY_MAX_COMMAND_LINE + 10);
	identity_unref(identity);
}

static void *can_read_secret(void *result)
{
	AUTO_FD int fd = open("secret", O_RDONLY);

	return fd >= 0 ? "yes" : NULL;
}

static void *read_when_asked(void *queue)
{
	return can_read_secret(g_async_queue_pop(queue));
}

static void test_credentials(void)
{
	if (lacks_root())
		return;

	gid_t group = 0;
	g_autoptr(GAsyncQueue) queue = g_async_queue_new();
	GThread *other = g_thread_new(NULL, read_when_asked, queue);
	put("secret", "secret", 0640);
	g_assert_true(credentials_enter(&(struct credentials){ USER, USER }, NULL));
	g_assert_null(can_read_secret(NULL));
	g_async_queue_push(queue, queue);
	g_assert_nonnull(g_thread_join(other));
	credentials_leave();
	g_assert_nonnull(can_read_secret(NULL));
	g_assert_true(credentials_enter(&(struct credentials){ USER, USER, &group, 1 }, NULL));
	g_assert_nonnull(can_read_secret(NULL));
	credentials_leave();
	unlink("secret");
}

static void test_only_plain_files(void)
{
	const char *refused[] = { "/dev/zero", "/proc/self/environ", "/proc/self/exe", "/etc" };
	g_autofree char *fifo = g_build_filename(scratch, "fifo", NULL);
	struct file_view *view = file_view_own();

	g_assert_no_errno(mkfifo(fifo, 0666));
	g_assert_cmpint(file_view_open(view, fifo), ==, -1);
	for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
		g_assert_cmpint(file_view_open(view, refused[i]), ==, -1);
	unlink(fifo);
	file_view_unref(view);
}

static void test_deleted_and_split(void)
{
	struct file_view *view = file_view_of(getpid());
	AUTO_FD int fd = memfd_create("code", 0);
	g_assert_cmpint(write(fd, "code", 4), ==, 4);
	char *code = map(fd);
	const struct mapping_info mapping = find_mapping(getpid(), "memfd:code");

	g_assert_no_errno(mprotect(code, MAPPED_SIZE / 2, PROT_READ));
	expect_text(file_view_open_mapped(view, getpid(), &mapping, NULL), "code");
	close_fd(&fd);
	if (!lacks_root())
		expect_text(file_view_open_mapped(view, getpid(), &mapping, NULL), "code");
	munmap(code, MAPPED_SIZE);
	file_view_unref(view);
}

static void test_replaced(void)
{
	struct file_view *view = file_view_of(getpid());
	g_autoptr(GError) error = NULL;
	put("old\nlib", "old", 0644);
	AUTO_FD int old = open("old\nlib", O_RDONLY);
	char *code = map(old);
	const struct mapping_info mapping = find_mapping(getpid(), "/old\nlib");

	expect_text(file_view_open_mapped(view, G_MAXINT, &mapping, NULL), "old");
	put("old\nlib", "new", 0644);
	AUTO_FD int new = open("old\nlib", O_RDONLY);
	g_assert_true(mmap(code, MAPPED_SIZE, PROT_READ, MAP_PRIVATE | MAP_FIXED, new, 0) == code);
	g_assert_cmpint(file_view_open_mapped(view, G_MAXINT, &mapping, &error), ==, -1);
	g_assert_nonnull(strstr(error->message, "was replaced"));
	/* The new file sits at the old address, and only the descriptor leads to the old one. */
	expect_text(file_view_open_mapped(view, getpid(), &mapping, NULL), "old");
	munmap(code, MAPPED_SIZE);
	unlink("old\nlib");
	file_view_unref(view);
}

static void enter_container(void)
{
	g_assert_no_errno(unshare(CLONE_NEWNS));
	g_assert_no_errno(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	g_assert_no_errno(mount("none", scratch, "tmpfs", 0, "mode=755"));
	g_assert_no_errno(chroot(scratch));
	g_assert_no_errno(chdir("/"));
	g_assert_no_errno(mkdir("/sub", 0755));
	g_assert_no_errno(mount("none", "/sub", "tmpfs", 0, "mode=755"));
	put("/sub/library", "inside", 0644);
	put("/secret", "secret", 0711);
	g_assert_no_errno(symlink("../../../etc/passwd", "/out"));
	g_assert_no_errno(symlink("/sub/library", "/in"));
	g_assert_no_errno(symlink("/etc", "/sub/etc"));
	map(open("/sub/library", O_RDONLY));
	map(open("/secret", O_RDONLY));
	g_assert_no_errno(setgroups(0, NULL));
	g_assert_no_errno(setgid(USER));
	g_assert_no_errno(setuid(USER));
}

static void test_container(void)
{
	if (lacks_root())
		return;

	const pid_t pid = start(enter_container);
	struct file_view *view = file_view_of(pid), *again = file_view_of(pid);
	const struct mapping_info library = find_mapping(pid, "/sub/library");
	const struct mapping_info secret = find_mapping(pid, "/secret");

	g_assert_true(view == again);
	g_assert_cmpstr(library.path, ==, "/sub/library");
	g_assert_cmpint(file_view_open_mapped(view, pid, &secret, NULL), ==, -1);
	stop(pid);
	expect_text(file_view_open_mapped(view, pid, &library, NULL), "inside");
	expect_text(file_view_open(view, "/in"), "inside");
	g_assert_cmpint(file_view_open(view, "/out"), ==, -1);
	g_assert_cmpint(file_view_open(view, "/secret"), ==, -1);
	file_view_unref(again);
	file_view_unref(view);
}

static void open_in_container_on_old_kernel(void)
{
	const char *outside[] = { "/out", "/sub/etc/passwd", "/../../../etc/passwd", "/secret" };
	const pid_t pid = start(enter_container);
	struct file_view *view = file_view_of(pid);

	stop(pid);
	g_assert_true(pose_as_linux_4_18());
	expect_text(file_view_open(view, "/sub/library"), "inside");
	for (size_t i = 0; i < G_N_ELEMENTS(outside); i++)
		g_assert_cmpint(file_view_open(view, outside[i]), ==, -1);
	file_view_unref(view);
}

static void test_container_without_openat2(void)
{
	int status;

	if (lacks_root())
		return;

	const pid_t pid = fork();
	if (pid == 0) {
		open_in_container_on_old_kernel();
		_exit(0);
	}
	g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
	g_assert_cmpint(status, ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	umask(022);
	scratch = g_dir_make_tmp("perfk-process-XXXXXX", NULL);
	g_assert_no_errno(chmod(scratch, 0755));
	g_assert_no_errno(chdir(scratch));

	g_test_add_func("/procfs/odd-zombie", test_odd_zombie);
	g_test_add_func("/procfs/outer-proc", test_outer_proc);
	g_test_add_func("/identity/ranks", test_ranks);
	g_test_add_func("/identity/what-is-kept", test_what_is_kept);
	g_test_add_func("/file-view/container", test_container);
	g_test_add_func("/file-view/container-without-openat2", test_container_without_openat2);
	g_test_add_func("/file-view/only-plain-files", test_only_plain_files);
	g_test_add_func("/file-view/deleted-and-split", test_deleted_and_split);
	g_test_add_func("/file-view/replaced", test_replaced);
	g_test_add_func("/credentials/one-thread", test_credentials);
	const int status = g_test_run();
	rmdir(scratch);
	return status;
}
