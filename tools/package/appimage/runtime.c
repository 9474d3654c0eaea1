/* The head of the AppImage. It unpacks the SquashFS behind it into the user's cache, and starts AppRun there.
 *
 * Unlike a mount, that needs no FUSE, and later starts read plain files. Every start compares the folder with
 * the image, so what an interrupted start or a cache cleaner has left is made whole.
 */

#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <squashfuse/squashfuse.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAILED 2
#define LIVE "app-"
#define RETIRED "old-app-"
#define THIS_BUILD LIVE BUILD_NAME
#define UNFINISHED ".unfinished"
#define DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
/* Out of the way of the descriptors that a shell hands to a program. */
#define LOCK_DESCRIPTOR 100

extern const Elf64_Ehdr __ehdr_start;
static char *image_path;
static sqfs image;

static void check(sqfs_err error)
{
    if (error)
        errx(FAILED, "%s is damaged or incomplete. Download it again.", image_path);
}

static size_t image_offset(void)
{
    return __ehdr_start.e_shoff + __ehdr_start.e_shnum * __ehdr_start.e_shentsize;
}

static bool write_file(int folder, const char *path, sqfs_inode *inode)
{
    static char block[1 << 20];
    unlinkat(folder, UNFINISHED, 0);
    int file = openat(folder, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL, inode->base.mode & 0755);
    bool whole = file >= 0;
    for (sqfs_off_t done = 0; whole && done < inode->xtra.reg.file_size; done += sizeof block) {
        sqfs_off_t size = sizeof block;
        check(sqfs_read_range(&image, inode, done, &size, block));
        errno = ENOSPC; /* A short write sets none. */
        whole = write(file, block, size) == size;
    }
    return file >= 0 && !close(file) && whole && !renameat(folder, UNFINISHED, folder, path);
}

/* The image holds only folders and plain files. */
static bool unpack(int folder)
{
    sqfs_traverse walk;
    sqfs_err error;
    check(sqfs_traverse_open(&walk, &image, sqfs_inode_root(&image)));
    while (sqfs_traverse_next(&walk, &error)) {
        sqfs_inode inode;
        struct stat found;
        if (walk.dir_end)
            continue;
        check(sqfs_inode_get(&image, &inode, walk.entry.inode));
        bool exists = !fstatat(folder, walk.path, &found, 0);
        if (S_ISDIR(inode.base.mode)) {
            if (!exists && mkdirat(folder, walk.path, 0755))
                return false;
        } else if (!exists || found.st_size != inode.xtra.reg.file_size) {
            if (!write_file(folder, walk.path, &inode))
                return false;
        }
    }
    check(error);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

/* A running app holds a shared lock on its folder. */
static void retire_unless_running(int builds, const char *name)
{
    char retired[NAME_MAX + 1];
    snprintf(retired, sizeof retired, RETIRED "%s", name + strlen(LIVE));
    int folder = openat(builds, name, DIRECTORY | O_NOFOLLOW);
    if (folder >= 0 && !flock(folder, LOCK_EX | LOCK_NB))
        renameat(builds, name, builds, retired);
    close(folder);
}

static void delete_retired(const char *parent)
{
    DIR *builds = chdir(parent) ? NULL : opendir(".");
    for (struct dirent *each; builds && (each = readdir(builds));)
        if (!strncmp(each->d_name, RETIRED, strlen(RETIRED)))
            nftw(each->d_name, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Deleting takes seconds on some disks, so a process that nothing waits for does it. */
static void remove_builds(const char *parent, const char *kept)
{
    DIR *builds = opendir(parent);
    if (!builds)
        return;
    for (struct dirent *each; (each = readdir(builds));)
        if (!strncmp(each->d_name, LIVE, strlen(LIVE)) && strcmp(each->d_name, kept))
            retire_unless_running(dirfd(builds), each->d_name);
    closedir(builds);
    pid_t child = fork();
    if (child == 0) {
        closefrom(0);
        if (fork() == 0)
            delete_retired(parent);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

/* Code is run from it, so no other user may be able to change it. Returns -1 if it will not do. */
static int open_private_folder(const char *path)
{
    struct stat status;
    struct statvfs mount;
    mkdir(path, 0700);
    int folder = open(path, DIRECTORY | O_NOFOLLOW);
    if (folder < 0 || fstat(folder, &status) || fstatvfs(folder, &mount))
        return -1;
    if (status.st_uid == geteuid() && !(status.st_mode & 022) && !(mount.f_flag & ST_NOEXEC))
        return folder;
    close(folder);
    errno = EACCES;
    return -1;
}

/* Returns, with errno set, if the app cannot be started from there. */
static void start_in(const char *base, const char *name, char **argv)
{
    char parent[PATH_MAX], app_run[PATH_MAX + 64], number[16];
    snprintf(parent, sizeof parent, "%s/%s", base, name);
    snprintf(app_run, sizeof app_run, "%s/" THIS_BUILD "/AppRun", parent);
    int builds = open_private_folder(parent);
    if (builds < 0)
        return;
    flock(builds, LOCK_EX); /* One start at a time, until exec closes it. */
    if (!mkdirat(builds, THIS_BUILD, 0700))
        remove_builds(parent, THIS_BUILD);
    int folder = openat(builds, THIS_BUILD, DIRECTORY), lock = -1;
    if (folder >= 0 && unpack(folder) && (lock = fcntl(folder, F_DUPFD, LOCK_DESCRIPTOR)) >= 0) {
        flock(lock, LOCK_SH);
        snprintf(number, sizeof number, "%d", lock);
        setenv("XPU_DOCTOR_LOCK", number, 1);
        execv(app_run, argv);
    }
    int why = errno;
    close(lock);
    close(folder);
    remove_builds(parent, "");
    close(builds);
    errno = why;
}

static const char *folder_named_by(const char *variable)
{
    const char *path = getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

/* Under sudo, HOME may still be another user's. */
static bool is_ours(const char *path)
{
    struct stat status;
    return path && !stat(path, &status) && status.st_uid == geteuid();
}

static void start(char **argv)
{
    char usual_cache[PATH_MAX], name[32];
    const char *home = folder_named_by("HOME"), *cache = folder_named_by("XDG_CACHE_HOME");
    if (!cache && is_ours(home)) {
        snprintf(usual_cache, sizeof usual_cache, "%s/.cache", home);
        cache = usual_cache;
    }
    if (cache && is_ours(home))
        mkdir(cache, 0700);
    if (is_ours(cache))
        start_in(cache, "xpu-doctor", argv);

    const char *shared[] = {folder_named_by("TMPDIR"), "/var/tmp", "/tmp"};
    snprintf(name, sizeof name, "xpu-doctor-%u", geteuid());
    for (size_t each = 0; each < sizeof shared / sizeof *shared; each++)
        if (shared[each])
            start_in(shared[each], name, argv);
    err(FAILED, "cannot unpack itself into the cache or a temporary folder. Set TMPDIR to a folder of yours "
                "that has 300 MB free and may hold programs. The last error");
}

int main(int argc, char **argv)
{
    struct stat status;
    image_path = realpath((const char *)getauxval(AT_EXECFN), NULL);
    int file = image_path ? open(image_path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0 || fstat(file, &status))
        err(FAILED, "cannot read its own file");
    check(sqfs_init(&image, file, image_offset()));
    check(status.st_size < image_offset() + image.sb.bytes_used);

    if (argc == 2 && !strcmp(argv[1], "--appimage-offset"))
        return printf("%zu\n", image_offset()) < 0;
    if (argc == 2 && !strcmp(argv[1], "--appimage-extract")) {
        if (mkdir("squashfs-root", 0755) || !unpack(open("squashfs-root", DIRECTORY)))
            err(FAILED, "cannot unpack itself into squashfs-root");
        return 0;
    }
    argv[0] = image_path;
    start(argv);
}
