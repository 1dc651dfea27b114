"""A throwaway environment to install plugins into. It sees this one's packages, and no index."""

import os
import site
import subprocess
import venv

_COMMANDS = {"pip": "pip", "pytest": "pytest", "andrey-ci": "andrey_ci_workbench"}


class Sandbox:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        lines = [f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()]
        (packages / "outer.pth").write_text("".join(lines))
        for command, module in _COMMANDS.items():
            script = folder / "bin" / command
            script.write_text(f'#!/bin/sh\nexec python -m {module} "$@"\n')
            script.chmod(0o755)
        self._environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith("PYTEST")},
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards: 0 turns isolation off.
        }

    def run(self, script, cwd, program="bash"):
        """The standard output of a shell or Python script, which must succeed."""
        command = [program, "-ec" if program == "bash" else "-c", script]
        done = subprocess.run(
            command, cwd=cwd, env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout
