"""Confines the calling process on Linux: Landlock says what it may read, and seccomp forbids all but computing."""

import errno
import fcntl
import os
import resource
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

SYSCALLS = """read write readv writev pread64 close lseek stat fstat lstat newfstatat statx access faccessat faccessat2
getdents64 readlink readlinkat getcwd fadvise64 dup dup2 dup3 pipe2 munmap mremap mprotect brk futex set_robust_list
rseq sched_yield sched_getaffinity getcpu rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack clock_gettime
clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrandom getpid getppid gettid getuid geteuid
getgid getegid uname sysinfo poll ppoll select pselect6 restart_syscall exit exit_group"""
CLONE_THREAD, MAP_SHARED, MAP_ANONYMOUS, MAP_GROWSDOWN, MADV_HWPOISON = 0x10000, 0x1, 0x20, 0x100, 100
DUP_AND_FLAG_FCNTLS, CLOEXEC_AND_TTY_IOCTLS = (0, 1, 2, 3, 4, 1030), (0x5451, 0x5450, 0x5401)
SPARE_DESCRIPTORS = 256


def prepare(readable: list[Path]) -> Callable[[list[Path]], bool]:
    """Does the slow part ahead of the job. The function returned confines, and says whether every layer took hold."""
    calls, files = syscall_filter(), _file_rules(readable)

    def confine(tables: list[Path]) -> bool:
        alone = len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208  (older threads would stay free)
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_NOFILE, SPARE_DESCRIPTORS + len(tables))
        if files is not None:
            from py_landlock import landlock_sys, prctl

            _allow_reading(files, tables)
            prctl.set_no_new_privs()
            landlock_sys.restrict_self(files, None)
            os.close(files)
        if calls is not None:
            try:
                calls.load()
            except OSError:
                return False
        return alone and files is not None and calls is not None

    return confine


def limit_memory(megabytes: int) -> None:
    """Limits memory to that much on top of what the libraries hold. Mapped tables do not count."""
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    _limit(resource.RLIMIT_DATA, held + (megabytes << 20))


def _limit(kind: int, size: int) -> None:
    _, most = resource.getrlimit(kind)
    size = size if most == resource.RLIM_INFINITY else min(size, most)
    resource.setrlimit(kind, (size, size))


@cache
def syscall_filter() -> Any:
    """Builds the seccomp filter, or returns None where libseccomp is missing."""
    try:
        import pyseccomp
    except (ImportError, OSError, RuntimeError):
        return None
    allow, arg, equal, masked = pyseccomp.ALLOW, pyseccomp.Arg, pyseccomp.EQ, pyseccomp.MASKED_EQ
    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    known = [name for name in SYSCALLS.split() if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) != -1]
    for name in known:
        rules.add_rule(allow, name)
    writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC  # older Landlock does not stop truncation
    rules.add_rule(allow, "open", arg(1, masked, writing, 0))
    rules.add_rule(allow, "openat", arg(2, masked, writing, 0))
    rules.add_rule(allow, "clone", arg(0, masked, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags can't be inspected; glibc falls back to clone
    rules.add_rule(allow, "mmap", arg(3, masked, MAP_ANONYMOUS, 0))
    # Only the anonymous mappings that the memory limit counts.
    rules.add_rule(allow, "mmap", arg(3, masked, MAP_ANONYMOUS | MAP_SHARED | MAP_GROWSDOWN, MAP_ANONYMOUS))
    rules.add_rule(allow, "madvise", arg(2, pyseccomp.LT, MADV_HWPOISON))
    for command in DUP_AND_FLAG_FCNTLS:
        rules.add_rule(allow, "fcntl", arg(1, equal, command))
    for command in CLOEXEC_AND_TTY_IOCTLS:
        rules.add_rule(allow, "ioctl", arg(1, equal, command))
    rules.add_rule(allow, "prlimit64", arg(0, equal, 0), arg(2, equal, 0))  # reading its own limits
    return rules


def allow_file_locks() -> None:
    """Lets the process lock the files that it may read, as a database engine must. Call it before `prepare`."""
    if (rules := syscall_filter()) is not None:
        import pyseccomp

        for command in (fcntl.F_GETLK, fcntl.F_SETLK):
            rules.add_rule(pyseccomp.ALLOW, "fcntl", pyseccomp.Arg(1, pyseccomp.EQ, command))


def _file_rules(readable: list[Path]) -> Any:
    """Builds the Landlock rules, or returns None where the kernel has no Landlock."""
    try:
        from py_landlock import abi, errors, landlock_sys
    except (ImportError, OSError):
        return None
    try:
        handled = landlock_sys.RulesetAttr()
        handled.handled_access_fs = abi.get_supported_fs(landlock_sys.get_abi_version())
        rules = landlock_sys.create_ruleset(handled)
    except (errors.LandlockError, OSError):
        return None
    # scikit-learn looks up its own libraries here. Held open, because /proc forgets an entry and with it the rule.
    os.open("/proc/self/maps", os.O_RDONLY)
    _allow_reading(rules, [*readable, Path("/proc/self/maps")])
    return rules


def _allow_reading(rules: Any, paths: Iterable[Path]) -> None:
    from py_landlock import AccessFs, landlock_sys

    for path in filter(Path.exists, paths):
        rule = landlock_sys.PathBeneathAttr()
        rule.allowed_access = AccessFs.READ_FILE | AccessFs.READ_DIR if path.is_dir() else AccessFs.READ_FILE
        rule.parent_fd = os.open(path, os.O_PATH)
        landlock_sys.add_rule(rules, rule)
        os.close(rule.parent_fd)
