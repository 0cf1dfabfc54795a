"""Compile each ``_ext/*.pyx`` into ``regscale._ext``.

Set ``REGSCALE_DEBUG=1`` for a build that checks every memoryview index.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

DEBUG = os.environ.get("REGSCALE_DEBUG") == "1"
# Separate folders, so that neither kind of build reuses the other's generated C or objects.
BUILD = Path("build", "debug" if DEBUG else "release")
GNU_FLAGS = ["-O1" if DEBUG else "-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
# One wheel serves Python 3.11 and every later version.
STABLE_ABI = {"py_limited_api": True, "define_macros": [("Py_LIMITED_API", "0x030B0000")]}
# Cython's memoryview code is most of a small kernel, so it is compiled once, into this module.
SHARED = "regscale._cyutility"

extensions = [
    Extension(
        ".".join(["regscale", *source.with_suffix("").parts]),
        [source.as_posix()],
        include_dirs=["_ext"],
        depends=[header.as_posix() for header in sorted(Path("_ext").glob("*.h"))],
        **STABLE_ABI,
    )
    for source in sorted(Path("_ext").rglob("*.pyx"))
]
extensions.append(Extension(SHARED, ["_cyutility.c"], **STABLE_ABI))


class BuildKernels(build_ext):
    """Runs Cython only for a build: an sdist or a request for metadata needs no C."""

    def run(self):
        """Translate the kernels to C, and compile that."""
        translated = cythonize(
            extensions,
            build_dir=str(BUILD),
            include_path=["_ext", "src"],
            shared_utility_qualified_name=SHARED,
            compiler_directives={
                "language_level": 3,
                "boundscheck": DEBUG,
                "initializedcheck": DEBUG,
                "wraparound": False,
                "cdivision": True,
                # Kernels are neither pickled nor inspected, and this code would be slow to compile.
                "auto_pickle": False,
                "binding": False,
            },
        )
        sources = {each.name: each.sources for each in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
        super().run()

    def build_extensions(self):
        """Add the flags of GCC and clang, and drop the building Python's library path."""
        if self.compiler.compiler_type != "msvc":
            linker = self.compiler.linker_so
            self.compiler.linker_so = [flag for flag in linker if not flag.startswith("-Wl,-rpath")]
            for extension in self.extensions:
                extension.extra_compile_args = GNU_FLAGS
        super().build_extensions()


setup(
    ext_modules=extensions,
    cmdclass={"build_ext": BuildKernels},
    options={
        "build": {"build_base": str(BUILD)},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"},
    },
)
