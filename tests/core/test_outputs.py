import errno
import os
import subprocess
import sys
import threading

import pytest

from loopengine import InputError, RunError
from loopengine.plugin import output_file, output_folder

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs the pipes, links or limits of POSIX")
both = pytest.mark.parametrize("reserve", [output_file, output_folder])


def python(code, *arguments, **options):
    source = f"import sys; from loopengine.plugin import *\n{code}"
    return subprocess.Popen([sys.executable, "-c", source, *map(str, arguments)], **options)


def test_nothing_is_overwritten_without_force_and_no_lock_is_left(tmp_path):
    (file := tmp_path / "a").write_text("mine")
    for reserved in output_file(file), output_folder(tmp_path), output_folder(tmp_path, names=["a"]):
        with pytest.raises(InputError, match="--force"), reserved:
            pass
    for reserved in (
        output_file(file, True),
        output_folder(tmp_path, True),
        output_folder(tmp_path, False, ["b"]),
    ):
        with reserved:
            pass
    assert ([*tmp_path.iterdir()], file.read_text()) == ([file], "mine")


@both
def test_another_process_keeps_the_output_until_it_is_killed(tmp_path, reserve):
    code = f"with {reserve.__name__}(sys.argv[1]): print(flush=True); input()"
    with python(code, tmp_path / "out", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match="another command is writing"), reserve(tmp_path / "out", True):
            pass
        holder.kill()
    with reserve(tmp_path / "out") as out:
        assert out == tmp_path / "out"


def test_racing_writers_never_hold_one_file_together(tmp_path):
    inside, seen = [], []

    def race():
        for _ in range(100):
            try:
                with output_file(tmp_path / "a"):
                    inside.append(1)
                    tmp_path.stat()
                    seen.append(len(inside))
                    inside.pop()
            except InputError:
                pass

    threads = [threading.Thread(target=race) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(seen) == {1}


@both
def test_a_failed_command_leaves_no_empty_folder_but_keeps_what_it_wrote(tmp_path, reserve):
    with pytest.raises(KeyboardInterrupt), reserve(tmp_path / "a/b/c"):
        raise KeyboardInterrupt
    assert not [*tmp_path.iterdir()]
    with pytest.raises(KeyboardInterrupt), reserve(tmp_path / "a/b/c"):
        (tmp_path / "a/kept").touch()
        raise KeyboardInterrupt
    assert [*tmp_path.rglob("*")] == [tmp_path / "a", tmp_path / "a/kept"]


def test_one_command_may_write_a_file_into_its_own_new_folder(tmp_path):
    with output_file(tmp_path / "t/a.rec") as file, output_folder(tmp_path / "t"):
        file.touch()
    assert [*tmp_path.glob("t/*")] == [file]


@both
def test_a_path_that_cannot_exist_is_bad_input(tmp_path, reserve):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file is a file"), reserve(tmp_path / "file/a/b"):
        pass
    with pytest.raises(InputError, match="cannot write"), reserve(tmp_path / ("n" * 300)):
        pass


@both
def test_a_disk_that_fills_up_is_named_and_other_errors_pass(tmp_path, reserve):
    with pytest.raises(RunError, match=r"cannot write .*out: full"), reserve(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "full")
    with pytest.raises(ConnectionError), reserve(tmp_path / "out"):
        raise ConnectionError


@posix
def test_a_disk_that_is_full_is_refused_at_the_start(tmp_path):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); output_folder(sys.argv[1]).__enter__()"
    said = python(code, tmp_path / "out", stderr=subprocess.PIPE, text=True).communicate()[1]
    assert f"InputError: cannot write {tmp_path / 'out'}" in said
    assert not [*tmp_path.iterdir()]


@posix
def test_a_link_shares_the_lock_of_its_target(tmp_path):
    (tmp_path / "link").symlink_to("a")
    with (
        output_file(tmp_path / "a"),
        pytest.raises(InputError, match="another"),
        output_file(tmp_path / "link"),
    ):
        pass


@posix
def test_pipes_devices_and_standard_output_need_no_force(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with output_file(tmp_path / "pipe"), output_file(os.devnull), output_file(os.devnull):
        assert len([*tmp_path.iterdir()]) == 1
    with (tmp_path / "redirected").open("w") as file:
        python("with output_file('/dev/stdout') as out: out.write_text('x')", stdout=file).wait()
    assert (tmp_path / "redirected").read_text() == "x"
