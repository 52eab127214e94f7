"""Write the .m function that builds a small Simulink model, so that real MATLAB can run it too."""

from simtune.simulators.matlab.simulink import SimulinkSettings
from tests.simulink_bridge.seats import write

LIBRARY = {
    "Constant": "Sources/Constant",
    "Clock": "Sources/Clock",
    "Normal": "Sources/Random Number",
    "Uniform": "Sources/Uniform Random Number",
    "White": "Sources/Band-Limited White Noise",
    "Gain": "Math Operations/Gain",
    "Sum": "Math Operations/Sum",
    "Mux": "Signal Routing/Mux",
    "Demux": "Signal Routing/Demux",
    "Log": "Sinks/To Workspace",
    "Out": "Sinks/Out1",
    "Stop": "Sinks/Stop Simulation",
    "SFunction": "User-Defined Functions/Level-2 MATLAB S-Function",
}


def quoted(*texts):
    return ", ".join("'" + text.replace("'", "''") + "'" for text in texts)


class Diagram:
    """A model named `car`, which runs from 0 to 1 in steps of 0.25."""

    def __init__(self):
        self.lines = [
            "load_system('simulink'); new_system('car');",
            "set_param('car', 'SolverType', 'Fixed-step', 'Solver', 'FixedStepDiscrete', ...",
            "          'FixedStep', '0.25', 'StopTime', '1');",
        ]

    def add(self, kind, name, *inputs, **dialog):
        """Each input is a block's name, or `name/port`."""
        pairs = [text for pair in dialog.items() for text in pair]
        self.code(f"add_block({quoted(f'simulink/{LIBRARY[kind]}', f'car/{name}', *pairs)});")
        for port, source in enumerate(inputs, 1):
            self.wire(source, f"{name}/{port}")
        return name

    def wire(self, source, sink):
        self.code(f"add_line({quoted('car', source if '/' in source else f'{source}/1', sink)});")

    def log(self, name, source, save_format="Timeseries"):
        self.add("Log", f"log {name}", source, VariableName=name, SaveFormat=save_format)

    def show(self, **expressions):
        """Log each expression's value under its name."""
        for name, expression in expressions.items():
            self.log(name, self.add("Constant", name, Value=expression, SampleTime="0.25"))
        return self

    def code(self, line):
        self.lines.append(line)
        return self

    def builder(self):
        lines = ["function build_car(file)", *self.lines, "save_system('car', file);", "end"]
        return write("build_car.m", "\n".join(lines))

    def settings(self, init="", **table):
        init_file = write("car_data.m", init or "% nothing")
        return SimulinkSettings(
            model="car.slx", builder=self.builder(), init=init_file, stagger=0, **table
        )


def write_s_function(name, output, *, period=0.25, update=None, tunable="Tunable"):
    """A block with a dialog parameter `p`, a state `x` and, if it has an update, an input `u`."""
    has_input = int(update is not None)
    read = "p = block.DialogPrm(1).Data; x = block.Dwork(1).Data; t = block.CurrentTime;"
    write(
        f"{name}.m",
        f"""
        function {name}(block)
            block.NumDialogPrms = 1;
            block.DialogPrmsTunable = {{'{tunable}'}};
            block.NumInputPorts = {has_input};
            block.NumOutputPorts = 1;
            for i = 1:{has_input}
                block.InputPort(i).Dimensions = 1;
                block.InputPort(i).DirectFeedthrough = false;
            end
            block.OutputPort(1).Dimensions = 1;
            block.OutputPort(1).DatatypeID = 0;
            block.OutputPort(1).Complexity = 'Real';
            block.OutputPort(1).SamplingMode = 'Sample';
            block.SampleTimes = [{period} 0];
            block.RegBlockMethod('PostPropagationSetup', @declare);
            block.RegBlockMethod('InitializeConditions', @initialise);
            block.RegBlockMethod('Outputs', @output);
            if {has_input}, block.RegBlockMethod('Update', @update); end
        end
        function declare(block)
            block.NumDworks = 1;
            block.Dwork(1).Name = 'x';
            block.Dwork(1).Dimensions = 1;
            block.Dwork(1).DatatypeID = 0;
            block.Dwork(1).Complexity = 'Real';
            block.Dwork(1).UsedAsDiscState = true;
        end
        function initialise(block)
            block.Dwork(1).Data = 1;
        end
        function output(block)
            {read} {output}
            block.OutputPort(1).Data = double(y);
        end
        function update(block)
            {read} u = block.InputPort(1).Data; {update or ""}
            block.Dwork(1).Data = x;
        end
        """,
    )
    return name
