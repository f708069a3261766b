"""python old_adb.py DEVICE ARGUMENTS...: adb, with a folder that stands for an Android 5 device."""

import shutil
import subprocess
import sys

device, *arguments = sys.argv[1:]
words = [word.replace("/data/local/tmp", device) for word in arguments]
if words == ["devices"]:
    print("List of devices attached\none\tdevice")
elif words[2] != "shell":
    try:
        shutil.copytree(*words[3:], dirs_exist_ok=True)
    except NotADirectoryError:
        shutil.copy(*words[3:])
elif len(arguments[3]) > 1000:
    sys.exit("error: shell command too long")
else:
    # As through a terminal, and with no exit code.
    printed = subprocess.run(["sh", "-c", f"exec 2>&1; {words[3]}"], stdout=subprocess.PIPE).stdout
    sys.stdout.buffer.write(printed.replace(b"\n", b"\r\n"))
