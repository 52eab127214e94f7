"""Compiles decay.c into an FMU."""

import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import fmpy
import pytest

SOURCE = Path(__file__).with_name("decay.c")
PARAMETERS = {"gain": 1, "hold": 0.02, "fault": 0, "rate": 2}
EXPERIMENT = '<DefaultExperiment startTime="0" stopTime="1" stepSize="0.01"/>'


def build_fmu(path, version):
    if shutil.which("cc") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the test FMU needs a C compiler")
    # FMPy loads every function of the standard; those the model does not need do nothing.
    header = Path(fmpy.__file__).parent / "c-code" / f"fmi{version}Functions.h"
    source = SOURCE.read_text()
    names = set(re.findall(r"#define (fmi\d\w+)\s+fmi\dFullName", header.read_text()))
    source += "".join(
        f"int {name}() {{ return 0; }}\n" for name in names if f"{name}(" not in source
    )
    library = path.with_suffix(fmpy.sharedLibraryExtension)
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-lm"]
    subprocess.run(compiler, input=source, text=True, check=True)
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    with zipfile.ZipFile(path, "w") as fmu:
        fmu.write(library, f"binaries/{platform}/decay{library.suffix}")
        fmu.writestr("modelDescription.xml", _fmi2() if version == 2 else _fmi3())
    library.unlink()
    return path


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
        <Float64 name="time" valueReference="6" causality="independent"/>
      </ModelVariables>
      <ModelStructure>
        <Output valueReference="4"/><Output valueReference="5"/>
        <InitialUnknown valueReference="4"/><InitialUnknown valueReference="5"/>
      </ModelStructure>
    </fmiModelDescription>"""
