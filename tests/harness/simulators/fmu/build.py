"""Compiles decay.c and typed.c into FMUs."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import fmpy
import pytest

FOLDER = Path(__file__).parent
PARAMETERS = {"gain": 1, "hold": 0.02, "fault": 0, "rate": 2}
EXPERIMENT = '<DefaultExperiment startTime="0" stopTime="1" stepSize="0.01"/>'


def build_fmu(path, version, edits=()):
    """Build decay.c. Each edit is a text of its description, and what replaces it."""
    description = _fmi2() if version == 2 else _fmi3()
    for old, new in edits:
        assert old in description
        description = description.replace(old, new)
    return _pack(path, "decay", version, description)


def build_typed_fmu(path):
    return _pack(path, "typed", 3, (FOLDER / "typed.xml").read_text())


def _pack(path, name, version, description):
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    with zipfile.ZipFile(path, "w") as fmu:
        library = f"binaries/{platform}/{name}{fmpy.sharedLibraryExtension}"
        fmu.writestr(library, _compile(name, version))
        fmu.writestr("modelDescription.xml", description)
    return path


@functools.cache
def _compile(name, version):
    if shutil.which("cc") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the test FMU needs a C compiler")
    # The functions of the standard that the model does not need do nothing.
    header = Path(fmpy.__file__).parent / "c-code" / f"fmi{version}Functions.h"
    source = (FOLDER / f"{name}.c").read_text()
    functions = set(re.findall(r"#define (fmi\d\w+)\s+fmi\dFullName", header.read_text()))
    source += "".join(
        f"int {function}() {{ return 0; }}\n"
        for function in functions
        if f"{function}(" not in source
    )
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, name)
        compiler = ["cc", "-shared", "-fPIC", "-pthread", "-x", "c", "-", "-o", library, "-lm"]
        subprocess.run(compiler, input=source, text=True, check=True)
        return library.read_bytes()


def _fmi2():
    parameters = "".join(
        f'<ScalarVariable name="{name}" valueReference="{ref}" causality="parameter" '
        f'variability="fixed"><Real start="{start}"/></ScalarVariable>'
        for ref, (name, start) in enumerate(PARAMETERS.items())
    )
    unknowns = '<Unknown index="5"/><Unknown index="6"/>'
    return f"""<fmiModelDescription fmiVersion="2.0" modelName="decay" guid="decay">
      <CoSimulation modelIdentifier="decay"/>{EXPERIMENT}
      <ModelVariables>{parameters}
        <ScalarVariable name="x" valueReference="4" causality="output"><Real/></ScalarVariable>
        <ScalarVariable name="distance" valueReference="5" causality="output"><Real/>
        </ScalarVariable>
        <ScalarVariable name="clock" valueReference="6"><Real/></ScalarVariable>
      </ModelVariables>
      <ModelStructure>
        <Outputs>{unknowns}</Outputs><InitialUnknowns>{unknowns}</InitialUnknowns>
      </ModelStructure>
    </fmiModelDescription>"""


def _fmi3():
    parameters = "".join(
        f'<Float64 name="{name}" valueReference="{ref}" causality="parameter" '
        f'variability="fixed" start="{start}"/>'
        for ref, (name, start) in enumerate(PARAMETERS.items())
    )
    return f"""<fmiModelDescription fmiVersion="3.0" modelName="decay" instantiationToken="decay">
      <CoSimulation modelIdentifier="decay"/>{EXPERIMENT}
      <ModelVariables>{parameters}
        <Float64 name="x" valueReference="4" causality="output"/>
        <Float64 name="distance" valueReference="5" causality="output"/>
        <Float64 name="clock" valueReference="6"/>
        <Float64 name="time" valueReference="7" causality="independent"/>
      </ModelVariables>
      <ModelStructure>
        <Output valueReference="4"/><Output valueReference="5"/>
        <InitialUnknown valueReference="4"/><InitialUnknown valueReference="5"/>
      </ModelStructure>
    </fmiModelDescription>"""
